"""Each reason that the source can give has a row in the manual."""

import ast
import re

from syncer.plan.states import State
from tests.support.process import ROOT

# Where the reason is among the arguments of each.
REASON_AT = {
    "Status": 1,
    "pending": 0,
    "Problem": 0,
    "Finding": 0,
    "Refused": 1,
    "Verdict": 2,
    "report": 1,
}
WORD = re.compile(r"([A-Z]+[a-z]+)+")


def words_in(node, constants):
    for each in ast.walk(node):
        value = constants.get(each.id) if isinstance(each, ast.Name) else getattr(each, "value", 0)
        if isinstance(value, str) and WORD.fullmatch(value):
            yield value


def reasons_in(tree):
    assignments = [node for node in ast.walk(tree) if isinstance(node, ast.Assign)]
    constants = {
        ast.unparse(node.targets[0]): node.value.value
        for node in assignments
        if isinstance(node.value, ast.Constant)
    }
    for node in assignments:
        if ast.unparse(node.targets[0]) == "reason":
            yield from words_in(node.value, constants)
    for call in (node for node in ast.walk(tree) if isinstance(node, ast.Call)):
        at = REASON_AT.get(ast.unparse(call.func).rpartition(".")[2])
        given = [] if at is None else call.args[at : at + 1]
        for argument in given + [word.value for word in call.keywords if word.arg == "reason"]:
            yield from words_in(argument, constants)


def test_every_state_and_reason_has_a_row():
    trees = (ast.parse(path.read_text()) for path in (ROOT / "syncer").rglob("*.py"))
    reasons = {reason for tree in trees for reason in reasons_in(tree)}
    assert {"NotOurs", "WaitingForHost", "QuotaExceeded", "MemberIsHost"} <= reasons

    lines = (ROOT / "docs/troubleshooting.md").read_text().splitlines()
    first_cells = " ".join(line.split("|")[1] for line in lines if line.startswith("|"))
    assert sorted({*reasons, *map(str, State)} - set(re.findall(r"`(\w+)`", first_cells))) == []
