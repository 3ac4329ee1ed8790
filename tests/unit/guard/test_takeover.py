"""The scan for another owner's copies meets a kind that has gone since discovery was read."""

from types import SimpleNamespace

import pytest

from syncer.api.catalog import Catalog
from syncer.guard.takeover import _copies_of
from syncer.kube.errors import ApiError
from tests.support.planning import CATALOG

WIDGETS = Catalog({"Widget.example.com": CATALOG.kinds["Widget.example.com"]})


def member_that_now_serves(catalog):
    async def fetch(path, **options):
        raise ApiError("edge", {"code": 404}, is_status=False)

    async def recheck():
        cluster.catalog = catalog
        return True

    cluster = SimpleNamespace(catalog=WIDGETS, client=SimpleNamespace(fetch=fetch), recheck=recheck)
    return SimpleNamespace(cluster=cluster)


async def test_a_kind_that_has_been_removed_has_no_copies():
    assert await _copies_of(member_that_now_serves(Catalog()), "laptop") == ({}, None)


async def test_a_kind_that_discovery_still_shows_is_not_taken_for_empty():
    with pytest.raises(ApiError):
        await _copies_of(member_that_now_serves(WIDGETS), "laptop")
