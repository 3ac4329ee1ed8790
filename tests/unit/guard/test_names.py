from dataclasses import replace

from syncer.api.catalog import Resource
from syncer.api.objects import Key
from syncer.guard.build import Endpoint, Guard, build_guard, installed_names, object_name
from syncer.guard.cel import Exempt
from syncer.guard.names import GuardedNames, Names, Present, names_of
from syncer.plan.kinds.table import REPLICAS

DEPLOYMENTS = Resource(
    "apps", "v1", "Deployment", "deployments", True, subresources=frozenset({"scale"})
)


def copy(name, kept=()):
    return Present(Key(DEPLOYMENTS.id, "shop", name), DEPLOYMENTS, False, kept)


def count(guarded, *copies):
    for each in copies:
        guarded.count(each.key, each)
    return guarded.names


def test_names_stay_until_every_copy_is_known():
    installed = names_of([copy("web"), copy("gone"), copy("elastic", (REPLICAS,))])
    guarded = GuardedNames(installed, ())
    assert count(guarded, copy("web"), copy("elastic", None)) == installed
    guarded.complete()
    assert guarded.names == replace(installed, unscalable={"deployments.apps/shop/web"})


def test_a_copy_that_we_saw_leave_is_dropped_though_others_are_unknown():
    guarded = GuardedNames(names_of([copy("web"), copy("unseen")]), ())
    count(guarded, copy("web"))
    guarded.count(copy("web").key, None)
    assert guarded.names.unscalable == {"deployments.apps/shop/unseen"}


def test_only_a_change_of_names_is_announced():
    maps = Resource("", "v1", "ConfigMap", "configmaps", True)
    first, second = (Present(Key(maps.id, "shop", name), maps, False, ()) for name in "ab")
    guarded = GuardedNames(Names(), ())
    assert guarded.count(first.key, first)
    names = guarded.names
    assert not guarded.count(first.key, replace(first))
    assert not guarded.count(second.key, second)
    assert not guarded.count(first.key, None)
    assert guarded.names is names
    assert guarded.count(second.key, replace(second, suspended=True))
    assert guarded.names == Names()


def test_long_lists_fit_their_expressions_and_can_be_read_back():
    copies = [copy(f'name "] {index}', (REPLICAS,) * (index % 2)) for index in range(10_000)]
    names = names_of(copies)
    for mode in ({}, {"rewrites": True, "endpoint": Endpoint("https://127.0.0.1", b"")}):
        guard = Guard("owner", "shop", False, Exempt("syncer"), (), names, **mode)
        objects = [obj for _, obj in build_guard(guard).objects]
        assert installed_names(objects) == names
        parts = [obj["webhooks"][0] if "webhooks" in obj else obj["spec"] for obj in objects]
        tests = [t for p in parts for t in p.get("matchConditions", []) + p.get("validations", [])]
        assert max(len(test["expression"]) for test in tests) < 100_000


def test_object_names_are_a_stored_format():
    assert object_name("owner", "shop.eu", "marks") == "syncer-shop-eu-2ecf870068-marks"
