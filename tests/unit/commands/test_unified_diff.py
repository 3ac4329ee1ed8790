"""How `diff` shows one object."""

import pytest

from syncer.api import marks
from syncer.commands.diff import unified


def content(annotations=(), **fields):
    return {"metadata": {"annotations": dict(annotations)}, **fields}


def hunk(kind, before, after):
    return unified(kind, before, after).split("\n")[1:]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("1", 1),
        ("true", True),
        ("a\n", "a"),
        ("a\nb\n", "a\nb"),
        ("", None),
        ("{}", {}),
        ("a ", "a"),
    ],
)
def test_values_that_look_alike_still_differ(old, new):
    assert unified("Widget", content(spec=old), content(spec=new))


def test_a_default_shows_only_where_it_changes():
    old = content(spec={"dnsPolicy": "ClusterFirst", "restartPolicy": "Always"})
    new = content(spec={"dnsPolicy": "None", "restartPolicy": "Always"})
    assert hunk("Pod", old, new) == [" spec:", "-  dnsPolicy: ClusterFirst", "+  dnsPolicy: None"]


def test_a_mark_shows_only_where_it_changes():
    old, new = (content({marks.OWNER: "me", marks.POLICY: name}) for name in "ab")
    assert hunk("ConfigMap", old, new)[2:] == [f"-    {marks.POLICY}: a", f"+    {marks.POLICY}: b"]


@pytest.mark.parametrize(
    "place",
    [
        lambda value: content(data={"key": value}),
        lambda value: content(stringData={"key": value}),
        lambda value: content(data=[value]),
        lambda value: content({"kapp.k14s.io/original": value}),
        lambda value: content({f"{marks.PREFIX}note": value}),
    ],
)
def test_a_secrets_change_shows_and_its_value_does_not(place):
    old, new = place("sesame-1"), place("sesame-2")
    assert "(hidden, new value)" in unified("Secret", old, new)
    for sides in ((old, new), (None, new), (old, None)):
        assert "sesame" not in unified("Secret", *sides)


def test_text_is_compared_by_line_whatever_is_in_it():
    key = "example.com/" + "k" * 130
    old, new = (content(data={key: f"\tall: \n  {word}\n\n"}) for word in ("old", "new"))
    shown = hunk("ConfigMap", old, new)
    assert shown[1:] == [f"   {key}: |", "     \tall: ", "-      old", "+      new", " "]
