from syncer.api.catalog import Resource
from syncer.api.objects import Key
from syncer.guard.blueprint import Endpoint, Guard, blueprint, installed_names
from syncer.guard.census import Census, Names, Present
from syncer.guard.exempt import Exempt
from syncer.guard.objects import object_name
from syncer.plan.kinds.table import REPLICAS

DEPLOYMENTS = Resource(
    "apps", "v1", "Deployment", "deployments", True, subresources=frozenset({"scale"})
)


def copy(name, kept=()):
    return Present(Key(DEPLOYMENTS.id, "shop", name), DEPLOYMENTS, False, kept)


def count(census, *copies, complete=True):
    return census.take(copies, (), complete=complete)


def test_names_stay_until_every_copy_is_known():
    installed = count(Census(Names()), copy("web"), copy("gone"), copy("elastic", (REPLICAS,)))
    census = Census(installed)
    assert count(census, complete=False) == installed
    assert count(census, copy("web"), copy("elastic", None), complete=False) == installed
    settled = count(census, copy("web"), copy("elastic", None))
    assert settled.unscalable == {"deployments.apps/shop/web"}
    assert settled.lenient == installed.lenient


def test_a_copy_that_we_saw_leave_is_dropped_though_others_are_unknown():
    census = Census(count(Census(Names()), copy("web"), copy("unseen")))
    count(census, copy("web"), complete=False)
    assert count(census, complete=False).unscalable == {"deployments.apps/shop/unseen"}


def test_long_lists_fit_their_expressions_and_can_be_read_back():
    copies = [copy(f'name "] {index}', (REPLICAS,) * (index % 2)) for index in range(10_000)]
    names = count(Census(Names()), *copies)
    for mode in ({}, {"rewrites": True, "endpoint": Endpoint("https://127.0.0.1", b"")}):
        guard = Guard("owner", "shop", False, Exempt("syncer"), (), names, **mode)
        objects = [obj for _, obj in blueprint(guard).objects]
        assert installed_names(objects) == names
        parts = [obj["webhooks"][0] if "webhooks" in obj else obj["spec"] for obj in objects]
        tests = [t for p in parts for t in p.get("matchConditions", []) + p.get("validations", [])]
        assert max(len(test["expression"]) for test in tests) < 100_000


def test_object_names_are_a_stored_format():
    assert object_name("owner", "shop.eu", "marks") == "syncer-shop-eu-2ecf870068-marks"
