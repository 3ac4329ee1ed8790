import json
import traceback
from contextlib import suppress

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from syncer.api.load.text import MAX_BYTES, DocumentError
from syncer.api.load.yaml import MAX_DEPTH, read_documents
from syncer.api.scalars import dump_yaml
from tests.support.resource_samples import EVERY_FIELD

quick = settings(max_examples=100, derandomize=True, deadline=None, database=None)
CLEAN = yaml.safe_load(EVERY_FIELD)
WINDOWS = EVERY_FIELD.replace("\n", "\r\n")
SAVED = {
    "CRLF": WINDOWS.encode(),
    "CR": EVERY_FIELD.replace("\n", "\r").encode(),
    **{
        encoding: WINDOWS.encode(encoding)
        for encoding in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
    },
    "JSON with tabs and surrogate pairs": json.dumps(CLEAN, indent="\t").encode(),
    "JSON from PowerShell": json.dumps(CLEAN, ensure_ascii=False).encode("utf-16"),
    "empty documents": f"---\n# a note\n---\n{EVERY_FIELD}...\n---\n".encode(),
}


def read(text):
    data = text if isinstance(text, bytes) else text.encode()
    return [document.value for document in read_documents(data, "file")]


@pytest.mark.parametrize("data", SAVED.values(), ids=SAVED)
def test_how_a_file_was_saved_makes_no_difference(data):
    assert read(data) == [CLEAN]


@pytest.mark.parametrize("text", ["\ufeffa: 1\n---\n\ufeffa: 2", '{"a": 1}\n\ufeff{"a": 2}'])
def test_files_joined_with_cat_are_read_in_turn(text):
    assert read(text) == [{"a": 1}, {"a": 2}]


def test_a_blank_file_has_no_document():
    assert read("\n\t\n") == []


def test_scalars_mean_what_they_do_to_kubectl():
    text = "[no, y, 'no', 2024-01-01, 12:30, 010, 08, 1e3, 1_0, ~, None, =, !!str 1, !!binary YQ==]"
    expected = [False, True, "no", "2024-01-01", "12:30", 8, 8.0, 1000.0, 10, None, "None", "="]
    assert read(text) == [[*expected, "1", "a"]]


def test_keys_and_spellings_are_kept_as_typed():
    (document,) = read_documents(b"on:\n  1.10: [x, 1.10]", "file")
    assert document.value == {"on": {"1.10": ["x", 1.1]}}
    assert document.as_typed() == {"on": {"1.10": ["x", "1.10"]}}


def test_own_keys_beat_merged_ones_and_aliases_are_copies():
    (value,) = read("a: &a {x: 1, l: []}\nb: &b {x: 2, z: 3}\nc: {z: 4, <<: [*a, *b]}")
    assert value["c"] == {"x": 1, "l": [], "z": 4}
    assert value["c"]["l"] is not value["a"]["l"]


@pytest.mark.parametrize("text", ["# note\na:\n  - 1\n  - b: 2", '{\n"a": [\n1,\n{"b": 2}]}'])
def test_a_field_has_its_line_and_a_missing_one_its_parent_s(text):
    (document,) = read_documents(text.encode(), "file")
    paths = (["a"], ["a", 0], ["a", 1, "b"], ["a", 9, "b"])
    assert [document.line_of(path) for path in paths] == [2, 3, 4, 2]


@pytest.mark.parametrize(
    ("text", "line", "advice"),
    [
        ("s3cret: 1\nb: 2\ns3cret: 3", 3, "duplicate key, first given on line 1"),
        ('{"a": "s3cret",\n"a": 2}', 2, "duplicate key"),
        ("a:\n\ttoken: s3cret", 2, "not tabs"),
        ("a:\n\u00a0\u00a0token: s3cret", 2, "no-break"),
        ("a:\u00a0s3cret\nb: 1", 1, "no-break"),
        ('a: 1\ntoken: "s3cret\n', 2, "quotes"),
        ("a: 1\ntoken: *s3cret", 2, "put quotes around it"),
        ("token: !s3cret", 1, "tag"),
        ("selector: ! s3cret", 1, "tag"),
        ("a: \u0a0a\nb: s3cret".encode("utf-16") + b"\0\xd8a\0", 2, "save the file as UTF-8"),
        ("a: !!python/object/apply:s3cret []", 1, "tag"),
        ("a: &s3cret [*s3cret]", 1, "no anchor"),
        ("a: [*]", 1, "starts with '*'"),
        ("a: {b: ${s3cret}}", 1, "holds '${'"),
        ("a: {{ s3cret }}", 1, "template"),
        ("a: {<<: s3cret}", 1, "takes a map"),
        ('a: "C:\\s3cret"', 1, "single quotes"),
        ("```yaml\na: s3cret\n```", 1, "Markdown"),
        ('// s3cret\n{\n"a": 1}', 1, "comments start with '#'"),
        ('{\n// s3cret\n"a": 1}', 2, "comments start with '#'"),
        ('{"a":\n"s3cret\\ud83d"}', 2, "surrogate"),
        ('{"s3cret": NaN}', 1, "Kubernetes can hold"),
        ("a: 1\nb: s3cret\x1b", 2, "U+001B"),
        (b"a: 1\nb: s3cret\xe9", 2, "save the file as UTF-8"),
    ],
)
def test_an_error_gives_the_line_and_the_fix_but_never_the_text(text, line, advice):
    with pytest.raises(DocumentError, match=f"^file:{line}: ") as caught:
        read(text)
    assert advice in str(caught.value)
    assert "s3cret" not in "".join(traceback.format_exception(caught.value))


def chain(links, width):
    rows = [f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * width)}]" for n in range(links)]
    return "\n".join(["a0: &a0 x", *rows])


@pytest.mark.parametrize(
    ("make", "limit"),
    [
        (lambda: b"#" * (MAX_BYTES + 1), "16 MiB"),
        (lambda: "[" * 100_000, "100 levels"),
        (lambda: "[" * (MAX_DEPTH + 1) + "]" * (MAX_DEPTH + 1), "100 levels"),
        (lambda: chain(links=MAX_DEPTH, width=1), "100 levels"),
        (lambda: chain(links=30, width=9), "500,000 values"),
        (lambda: f"a: &a {'x' * 20_000}\nb: [{'*a,' * 1000}]", "16 MiB"),
    ],
)
def test_a_file_past_a_limit_is_refused(make, limit):
    with pytest.raises(DocumentError, match=f"over the limit of .*{limit}"):
        read(make())


def test_a_file_at_the_nesting_limit_is_read():
    text = "[" * MAX_DEPTH + "]" * MAX_DEPTH
    assert read(text) == [json.loads(text)]


@quick
@given(st.binary() | st.text("a1:-[]{},&*!<|>?'\"\\#% \n\t\x85\u2028").map(str.encode))
def test_any_bytes_are_a_document_error_or_json_data(data):
    with suppress(DocumentError):
        values = read(data)
        assert json.loads(json.dumps(values, allow_nan=False)) == values


@quick
@given(st.lists(st.text() | st.sampled_from(["y", "1e3", "08", "0o7", "<<", "\x85"]), min_size=1))
def test_any_text_survives_being_written_as_yaml_or_json(texts):
    value = {text: [text] for text in texts}
    assert read(dump_yaml(value)) == read(json.dumps(value, ensure_ascii=False)) == [value]
