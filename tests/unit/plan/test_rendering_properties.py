"""Rendering depends on an object's content alone, and a copy read back is what was asked for."""

import copy

from hypothesis import given, seed, settings
from hypothesis import strategies as st

from syncer.api import marks
from syncer.plan.content import digest
from syncer.plan.copy import read_copy
from tests.support.objects import build
from tests.support.planning import Plan, shop_policy

names = st.sampled_from(["a", "b", "c", "name", "containers", "image", "ü", "x/y"])
scalars = st.none() | st.booleans() | st.integers(-9, 2**53) | st.text("aü<\n", max_size=3)
values = st.recursive(
    scalars,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(names, inner, max_size=3),
    max_leaves=8,
)
specs = st.dictionaries(names, values, max_size=4)
entries = st.dictionaries(names, st.text("ab", max_size=2), max_size=3)


def shuffled(value, random):
    if isinstance(value, list):
        return [shuffled(item, random) for item in value]
    if isinstance(value, dict):
        return {key: shuffled(value[key], random) for key in random.sample(list(value), len(value))}
    return value


def rendered(obj, patch):
    policy = shop_policy(
        ["Widget"],
        overrides=[{"mergePatch": {"spec": patch}}],
        keepOnMember=[{"resources": [{"kinds": ["*"]}], "paths": ["/spec/a", "/spec/b/*/c"]}],
    )
    return Plan([obj], policy).intent(obj)


@seed(1)
@settings(max_examples=150, deadline=None, database=None)
@given(specs, specs, entries, st.randoms(use_true_random=False))
def test_rendering_is_idempotent_and_ignores_key_order(spec, patch, labels, random):
    source = build("example.com/v1", "Widget", "w", {"labels": labels}, spec=spec)
    untouched = copy.deepcopy(source)
    desired = rendered(source, patch)
    body = desired.to_create()
    assert source == untouched
    assert digest(shuffled(body, random), desired.local) == desired.hash

    reordered = rendered(shuffled(source, random), shuffled(patch, random))
    assert (reordered.hash, reordered.to_create()) == (desired.hash, body)

    released = copy.deepcopy(body)
    for field in ("labels", "annotations"):
        released["metadata"][field] = marks.without_marks(body["metadata"][field])
    assert rendered(released, patch).to_create() == body

    body["metadata"] |= {"uid": "u", "resourceVersion": "1"}
    live = read_copy(body, desired.recipe.resource, desired.local)
    assert digest(desired.to_replace(live), desired.local) == live.view == desired.hash
