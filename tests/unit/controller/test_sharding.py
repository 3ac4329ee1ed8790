"""How members are divided between shards, and who keeps a cluster that has two names."""

from types import SimpleNamespace

import pytest

from syncer.controller.sharding import ClusterClaims, assigned_to
from syncer.kube.cluster import Identity
from syncer.sync.identity import Refused

MEMBERS = frozenset(f"member-{number}" for number in range(900))
CLUSTER = Identity("https://127.0.0.1:1", "uid")


def division(*replicas):
    return {replica: assigned_to(replica, frozenset(replicas), MEMBERS) for replica in replicas}


def test_each_member_has_one_replica_and_shares_are_about_even():
    shares = division("a", "b", "c").values()
    assert sorted(name for share in shares for name in share) == sorted(MEMBERS)
    assert all(250 < len(share) < 350 for share in shares)


def test_a_new_replica_takes_members_and_no_others_move():
    before, after = division("a", "b", "c"), division("a", "b", "c", "d")
    assert after["d"]
    assert all(after[replica] == before[replica] - after["d"] for replica in before)


@pytest.fixture
def members():
    created = {"elder": "2026-01-01T00:00:00Z", "cadet": "2026-01-02T00:00:00Z"}
    objects = {name: {"metadata": {"creationTimestamp": at}} for name, at in created.items()}
    return SimpleNamespace(objects=objects, events=0)


def claim(members, name, uid="uid"):
    members.objects[name]["status"] = {"clusterUID": uid}
    members.events += 1


def test_the_first_claim_keeps_the_cluster_even_from_an_older_member(members):
    claims = ClusterClaims(members)
    claims.vet("cadet", CLUSTER)
    assert not claims.confirmed("cadet")
    claim(members, "cadet")
    assert claims.confirmed("cadet")
    with pytest.raises(Refused, match="same cluster as member cadet"):
        claims.vet("elder", CLUSTER)


def test_two_claims_at_once_stop_both_until_the_younger_is_withdrawn(members):
    claims = ClusterClaims(members)
    for name in members.objects:
        claims.vet(name, CLUSTER)
    for name in members.objects:
        claim(members, name)
    assert not any(map(claims.confirmed, members.objects))
    claims.vet("elder", CLUSTER)
    with pytest.raises(Refused):
        claims.vet("cadet", CLUSTER)
    claim(members, "cadet", "")
    assert claims.confirmed("elder")
    assert not claims.confirmed("cadet")
