import json

from syncer.sandbox.audit import AuditLog


def line(verb, name, stage="ResponseComplete", group=""):
    event = {
        "verb": verb,
        "stage": stage,
        "user": {"username": "ann"},
        "objectRef": {"name": name, "apiGroup": group},
        "requestURI": "/",
        "requestReceivedTimestamp": "2025-01-01T00:00:00.000001Z",
    }
    return json.dumps(event) + "\n"


def test_a_half_written_line_is_counted_once_it_is_whole(tmp_path):
    path, text = tmp_path / "audit.log", line("create", "old") + line("create", "new")
    path.write_text(text[:20])
    log = AuditLog(path)
    path.write_text(text[:-20])
    assert log.writes() == []
    path.write_text(text)
    assert [write.name for write in log.writes()] == ["new"]
    assert len(log.writes()) == 1


def test_a_watch_counts_once_and_a_review_is_no_write(tmp_path):
    path = tmp_path / "audit.log"
    review = line("create", "review", group="authorization.k8s.io")
    path.write_text(line("watch", "w", "ResponseStarted") + line("watch", "w") + review)
    log = AuditLog(path, from_start=True)
    assert [read.name for read in log.reads()] == ["w", "review"]
    assert log.writes() == []
