from types import SimpleNamespace

import pytest

from syncer.api.objects import Key
from syncer.kube.errors import ApiError
from syncer.sync.prune.checks import inside
from tests.support.engine_parts import refusal
from tests.support.planning import CATALOG


async def test_a_namespace_is_not_empty_just_because_a_kind_is_no_longer_served_as_we_knew_it():
    async def fetch(path, **options):
        raise refusal(404)

    member = SimpleNamespace(client=SimpleNamespace(fetch=fetch), catalog=CATALOG)
    with pytest.raises(ApiError, match="404"):
        await inside(member, Key("Namespace", "", "shop"), {})
