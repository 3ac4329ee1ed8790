"""The cache of fetched programs. The download itself is exercised by every test with a cluster."""

import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from syncer.errors import SyncerError
from syncer.sandbox import binaries, require_extra


@pytest.fixture
def installs(tmp_path, monkeypatch):
    """Stands in for the download, and fails if it finds another's files in its way."""
    calls = []

    async def install(specs, prefix):
        calls.append(specs)
        (prefix / "bin").mkdir(parents=True)
        if specs == ["flaky==1"] and len(calls) == 1:
            raise SyncerError("cut off")
        (prefix / "bin" / "tool").write_bytes(bytes(1 << 20))

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(binaries, "_install", install)
    return calls


def test_concurrent_callers_share_one_fetch(installs):
    with ThreadPoolExecutor(8) as pool:
        found = pool.map(lambda _: (binaries.fetch("1", "tool") / "tool").exists(), range(8))
    assert all(found)
    assert installs == [["tool==1"]]


def test_an_interrupted_fetch_starts_again(installs):
    with pytest.raises(SyncerError, match="cut off"):
        binaries.fetch("1", "flaky")
    assert (binaries.fetch("1", "flaky") / "tool").exists()


async def test_fetching_works_inside_a_running_event_loop(installs):
    assert (binaries.fetch("1", "tool") / "tool").exists()


@pytest.mark.parametrize("spelling", ["1.31", "v1.31", "1.31.4"])
def test_a_version_may_be_spelled_short(spelling):
    assert binaries.pinned_version(spelling) == "1.31.4"


def test_a_missing_extra_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "rattler", None)
    with pytest.raises(SyncerError, match=r"missing: rattler.*pip install .*\[sandbox\]"):
        require_extra()
