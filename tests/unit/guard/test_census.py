from dataclasses import replace

from syncer.api.catalog import Resource
from syncer.api.objects import Key
from syncer.guard.blueprint import Endpoint, Guard, blueprint, installed_names
from syncer.guard.census import Census, Names, Present, names_of
from syncer.guard.exempt import Exempt
from syncer.guard.objects import object_name
from syncer.plan.kinds.table import REPLICAS

DEPLOYMENTS = Resource(
    "apps", "v1", "Deployment", "deployments", True, subresources=frozenset({"scale"})
)


def copy(name, kept=()):
    return Present(Key(DEPLOYMENTS.id, "shop", name), DEPLOYMENTS, False, kept)


def count(census, *copies):
    for each in copies:
        census.count(each.key, each)
    return census.names


def test_names_stay_until_every_copy_is_known():
    installed = names_of([copy("web"), copy("gone"), copy("elastic", (REPLICAS,))])
    census = Census(installed, ())
    assert count(census, copy("web"), copy("elastic", None)) == installed
    census.complete()
    assert census.names == replace(installed, unscalable={"deployments.apps/shop/web"})


def test_a_copy_that_we_saw_leave_is_dropped_though_others_are_unknown():
    census = Census(names_of([copy("web"), copy("unseen")]), ())
    count(census, copy("web"))
    census.count(copy("web").key, None)
    assert census.names.unscalable == {"deployments.apps/shop/unseen"}


def test_only_a_change_of_names_is_announced():
    maps = Resource("", "v1", "ConfigMap", "configmaps", True)
    first, second = (Present(Key(maps.id, "shop", name), maps, False, ()) for name in "ab")
    census = Census(Names(), ())
    assert census.count(first.key, first)
    names = census.names
    assert not census.count(first.key, replace(first))
    assert not census.count(second.key, second)
    assert not census.count(first.key, None)
    assert census.names is names
    assert census.count(second.key, replace(second, suspended=True))
    assert census.names == Names()


def test_long_lists_fit_their_expressions_and_can_be_read_back():
    copies = [copy(f'name "] {index}', (REPLICAS,) * (index % 2)) for index in range(10_000)]
    names = names_of(copies)
    for mode in ({}, {"rewrites": True, "endpoint": Endpoint("https://127.0.0.1", b"")}):
        guard = Guard("owner", "shop", False, Exempt("syncer"), (), names, **mode)
        objects = [obj for _, obj in blueprint(guard).objects]
        assert installed_names(objects) == names
        parts = [obj["webhooks"][0] if "webhooks" in obj else obj["spec"] for obj in objects]
        tests = [t for p in parts for t in p.get("matchConditions", []) + p.get("validations", [])]
        assert max(len(test["expression"]) for test in tests) < 100_000


def test_object_names_are_a_stored_format():
    assert object_name("owner", "shop.eu", "marks") == "syncer-shop-eu-2ecf870068-marks"
