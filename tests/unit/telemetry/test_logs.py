import io
import json
import logging
import os
import subprocess
import sys
import warnings
from datetime import datetime

import pytest
import structlog

from syncer.api.objects import Key
from syncer.errors import InputError
from syncer.telemetry.logs import configure

FOREIGN = "one\ntwo \x1b[2J \x9b \x7f \u202e é"


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture
def start(monkeypatch):
    """Configures logging onto a stream, and gives a logger and that stream."""
    before = structlog.get_config()
    monkeypatch.setattr(logging.root, "handlers", [])
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.setenv("TERM", "xterm")

    def start(level="info", format="auto", stream=io.StringIO):
        monkeypatch.setattr(sys, "stderr", stream())
        configure(level, format)
        return structlog.get_logger(), sys.stderr

    yield start
    logging.captureWarnings(False)
    structlog.configure(**before)


def entries(stream):
    return [json.loads(line) for line in stream.getvalue().splitlines()]


def test_a_pipe_gets_one_json_object_a_line(start):
    log, stream = start()
    log.debug("hidden")
    log.info("wrote", object=Key("Pod", "shop", "a"), paths=["/a"], by=FOREIGN)
    [entry] = entries(stream)
    assert datetime.fromisoformat(entry.pop("timestamp")).tzinfo
    assert entry == {
        "event": "wrote",
        "level": "info",
        "object": "Pod/shop/a",
        "paths": ["/a"],
        "by": FOREIGN,
    }
    assert stream.getvalue().rstrip("\n").isprintable()


def test_values_that_json_cannot_hold_are_logged_as_text(start):
    log, stream = start()
    log.info("odd", text="\udc80", number=2**70)
    assert entries(stream)[0]["number"] == str(2**70)


@pytest.mark.parametrize("no_color", ["", "1"])
def test_a_terminal_gets_columns_with_foreign_text_escaped(start, monkeypatch, no_color):
    monkeypatch.setenv("NO_COLOR", no_color)
    log, stream = start(stream=Terminal)
    log.info(FOREIGN, by=FOREIGN)
    [line] = stream.getvalue().splitlines()
    assert line.count(r"one\ntwo \x1b[2J \x9b \x7f \u202e é") == 2
    assert ("\x1b" in line) == (not no_color)


@pytest.mark.parametrize("format", ["json", "console"])
def test_a_traceback_shows_no_locals_and_forges_no_line(start, format):
    log, stream = start(format=format)
    token = "hunter" + "2"
    try:
        raise ValueError(FOREIGN)
    except ValueError:
        log.exception("failed")
    text = stream.getvalue()
    assert "ValueError" in text
    assert token not in text
    assert "\x1b" not in text
    assert all(line.startswith("    ") for line in text.splitlines()[1:])


def test_libraries_are_heard_from_warning_up_even_at_debug(start):
    _, stream = start("debug")
    library = logging.getLogger("talkative")
    library.setLevel(logging.DEBUG)
    library.debug("Bearer hunter2")
    library.info("Bearer hunter2")
    library.warning("%d%% full", 90)
    with warnings.catch_warnings():
        warnings.simplefilter("always")
        warnings.warn("old api", stacklevel=1)
    full, old = entries(stream)
    assert (full["event"], full["library"]) == ("90% full", "talkative")
    assert "old api" in old["event"]


def test_lines_follow_stderr_when_it_is_replaced_or_closed(start, monkeypatch):
    log, first = start()
    first.close()
    log.info("lost")
    monkeypatch.setattr(sys, "stderr", None)
    log.info("lost")
    monkeypatch.setattr(sys, "stderr", second := io.StringIO())
    log.info("kept")
    assert [entry["event"] for entry in entries(second)] == ["kept"]


def test_a_pipe_with_no_reader_leaves_the_exit_code_alone():
    reader, writer = os.pipe()
    os.close(reader)
    script = (
        "from syncer.telemetry.logs import configure; import structlog;"
        "configure('info', 'json'); structlog.get_logger().info('unread')"
    )
    buffered = os.environ | {"PYTHONUNBUFFERED": ""}
    with open(writer) as stderr:
        assert subprocess.call([sys.executable, "-c", script], stderr=stderr, env=buffered) == 0


def test_an_unknown_level_lists_the_known_ones():
    with pytest.raises(InputError, match="debug, info, warning, error"):
        configure("loud", "json")
