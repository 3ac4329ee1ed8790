import copy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from syncer.plan.paths import Unless, differences, excepted, graft, lookup, only, where, without

# Two clusters' objects agree on each field's type, so both are drawn from one schema.
leaves = st.sampled_from([0, 1, "", "x", False])
maps = st.dictionaries(st.sampled_from(["a", "ab", "b"]), leaves, min_size=1)
named = st.dictionaries(st.sampled_from(["a", "ab", "b"]), maps, min_size=1).map(
    lambda items: [{"name": name, "map": fields} for name, fields in items.items()]
)
objects = st.fixed_dictionaries({}, optional={"leaf": leaves, "map": maps, "list": named})
globs = st.sampled_from(["a", "a*", "b", "*"])
items = globs | st.just(where(name="b"))
paths = st.lists(
    st.sampled_from([("leaf",), ("map",), ("list",), (Unless("leaf", "x"),)])
    | st.tuples(st.just("map"), globs)
    | st.tuples(st.just("list"), items)
    | st.tuples(st.just("list"), items, st.just("map"), globs),
    min_size=1,
    max_size=3,
)
law = settings(deadline=None, derandomize=True, database=None)


@law
@given(objects, objects, paths)
def test_a_graft_changes_nothing_that_is_compared(source, live, paths):
    desired = without(source, paths)
    assert without(graft(desired, live, paths), paths) == desired


@law
@given(objects, objects, paths)
def test_only_keeps_all_that_a_graft_needs(desired, live, paths):
    assert graft(desired, only(live, paths), paths) == graft(desired, live, paths)


@law
@given(objects, paths)
def test_what_without_takes_a_graft_puts_back(live, paths):
    assert graft(without(live, paths), only(live, paths), paths) == live


@law
@given(objects, objects, paths)
def test_no_argument_is_changed(desired, live, paths):
    before = copy.deepcopy((desired, live))
    without(desired, paths), only(live, paths), graft(desired, live, paths)
    assert (desired, live) == before


@law
@given(objects, objects)
def test_differences_lead_to_values_that_differ(one, other):
    found = list(differences(one, other))
    assert bool(found) == (one != other)
    assert all(lookup(one, path) != lookup(other, path) for path in found)


def test_a_graft_takes_the_members_value_and_its_absence():
    desired = {"spec": {"replicas": 1, "paused": True, "image": "new"}}
    live = {"spec": {"replicas": 5, "image": "old"}}
    kept = [("spec", "replicas"), ("spec", "paused")]
    assert graft(desired, live, kept) == {"spec": {"replicas": 5, "image": "new"}}


def test_list_items_match_by_name_and_a_new_one_keeps_the_hosts_value():
    desired = [{"name": "new", "v": "host"}, {"name": "b", "v": "host"}, {"name": "a"}]
    live = [{"name": "a", "v": 1}, {"name": "b", "v": 2}]
    assert [item["v"] for item in graft(desired, live, [("*", "v")])] == ["host", 2, 1]


def test_items_without_names_match_by_condition_or_else_by_position():
    desired, live = [{"port": 2}, {"port": 1}], [{"port": 1, "v": "a"}, {"port": 2, "v": "b"}]
    by_port = [(where(port=1), "v")]
    assert graft(desired, only(live, by_port), by_port) == [{"port": 2}, {"port": 1, "v": "a"}]
    assert graft(desired, live, [("0", "v")]) == [{"port": 2, "v": "a"}, {"port": 1}]


def test_a_container_that_held_only_a_removed_field_goes_too():
    assert without({"a": {"b": {"c": 1}}, "empty": {}}, [("a", "b", "c")]) == {"empty": {}}


@pytest.mark.parametrize(
    ("address", "more", "field"),
    [("None", [], "spec.ip"), ("10.0.0.1", [], ""), ("None", [("spec", "i*")], "")],
)
def test_an_excepted_value_is_found_unless_another_path_covers_it(address, more, field):
    assert excepted({"spec": {"ip": address}}, [("spec", Unless("ip", "None")), *more]) == field
