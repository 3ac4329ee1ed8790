"""The rules of docs/development.md that an import contract cannot check."""

import ast
from collections import Counter
from dataclasses import fields

from syncer.sync.member.store import Record, Removal
from tests.support.process import ROOT

NODES = [
    (str(path.relative_to(ROOT / "syncer")), node)
    for path in (ROOT / "syncer").rglob("*.py")
    for node in ast.walk(ast.parse(path.read_text()))
]
ATTRIBUTES = [(path, node) for path, node in NODES if isinstance(node, ast.Attribute)]
OF_OTHERS = [(path, node) for path, node in ATTRIBUTES if ast.unparse(node.value) != "self"]


def test_only_the_store_assigns_to_a_record():
    names = {field.name for field in (*fields(Record), *fields(Removal))}
    assigning = {
        path
        for path, node in OF_OTHERS
        if isinstance(node.ctx, ast.Store) and node.attr in names and path.startswith("sync/")
    }
    assert assigning == {"sync/member/store.py"}


def test_one_function_deletes_a_copy_and_one_decides_on_it():
    def using(name):
        return {path for path, node in ATTRIBUTES if ast.unparse(node).endswith(name)}

    assert using("writer.delete") == {"sync/prune/remove.py"}
    assert using("delete_rules.weigh_delete") == {"sync/prune/checks.py"}


def test_the_reconciler_and_the_pruner_do_not_know_of_dry_runs():
    knowing = {path for path, node in ATTRIBUTES if node.attr == "dry_run"}
    assert {path for path in knowing if path.startswith("sync/member/")} == {
        "sync/member/member.py"
    }


def test_nothing_is_used_by_a_private_name_from_another_file():
    own = {
        (path, getattr(node, "name", None) or node.attr)
        for path, node in NODES
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
        or (isinstance(node, ast.Attribute) and ast.unparse(node.value) == "self")
    }
    # A named tuple's methods are public, underscore and all.
    private = {
        (path, node.attr)
        for path, node in OF_OTHERS
        if node.attr[0] == "_" and node.attr[1] != "_" and node.attr not in ("_asdict", "_replace")
    }
    assert private - own == {("api/states.py", "_name_"), ("api/states.py", "_value_")}


def test_no_two_classes_share_a_name():
    names = Counter(node.name for _, node in NODES if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []
