import pytest

from syncer.telemetry.text import printable, shorten


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("a\nb\r\tc", r"a\nb\r\tc"),
        ("\x1b[2J\x9b\x7f", r"\x1b[2J\x9b\x7f"),
        ("\u202eexe\u2066\u2028", r"\u202eexe\u2066\u2028"),
        ("\udc80", r"\udc80"),
        ("größe\u00a0日本 [red]", "größe\u00a0日本 [red]"),
    ],
)
def test_only_characters_that_steer_a_terminal_are_escaped(text, shown):
    assert printable(text) == shown


@pytest.mark.parametrize(("limit", "shown"), [(6, "abcdef"), (5, "ab..."), (2, ".."), (0, "")])
def test_shortened_text_keeps_to_its_limit(limit, shown):
    assert shorten("abcdef", limit) == shown
