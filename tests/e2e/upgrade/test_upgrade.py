"""Today's syncer takes over what each captured release left: copies, guards and joined members.

The tests of a release share one syncer and run in order. No controller manager runs, so whatever
changes on a member was changed by the syncer or by the test.
"""

import pytest

from syncer.api import marks
from syncer.api.crds import crds
from tests.e2e.upgrade import fleet, snapshot
from tests.support.guards import guard_objects, refusal, refuses_edit, refuses_scale, wait_guarded
from tests.support.installation import POLICY, SYSTEM
from tests.support.kubeconfigs import b64
from tests.support.waiting import eventually
from tests.support.world import open_world

# So that a failure shows the syncer's log.
pytestmark = pytest.mark.usefixtures("module_cli")

RELEASES = sorted(folder.name for folder in snapshot.RELEASES.iterdir())
SUSPENDED = "ConfigMap", "hotfix"
RELEASED = {("PersistentVolumeClaim", "orders"), ("PersistentVolume", "shop-orders")}


class Upgrade:
    """`before` has each member's copies as the release left them."""

    def __init__(self, release, world, webhooks, sites):
        self.world = world
        self.host, *self.members = sites
        self.edge = self.members[0]
        for definition in crds():
            self.host.install(definition)
        for site in sites:
            snapshot.restore(release, site)
        fleet.add_load_balancer_class(webhooks, self.edge)
        for member in self.members:
            self._log_in(member)
            wait_guarded(member, "cm", "menu")
        self.owner = self.host.get("Namespace", "kube-system")["metadata"]["uid"]
        self.before = {member: fleet.copies(member) for member in self.members}
        self.run = world.start(host=self.host, members=[], owner=None)

    def settle(self):
        self.world.settle(self.run, host=self.host, members=self.members)

    def _log_in(self, member):
        """A new token for the old account, whose requests `member.writes()` then shows."""
        (account,) = member.list("ServiceAccount", "", marks.JOINED)
        home, name = account["metadata"]["namespace"], account["metadata"]["name"]
        member.syncer_user = f"system:serviceaccount:{home}:{name}"
        login = {
            "server": member.cluster.url,
            "authority": b64(member.cluster.authority.cert.decode()),
            "token": member.token(name, home),
        }
        secret = f"member-{member.name}"
        self.host.edit("Secret", secret, lambda obj: snapshot.set_login(obj, **login), SYSTEM)


@pytest.fixture(scope="module", params=RELEASES)
def upgrade(request, module_private, module_cli, module_webhooks):
    with (
        module_private.sandbox(*fleet.specs(controllers=False)) as sandbox,
        fleet.open_sites(sandbox, module_cli.folder) as sites,
        open_world(sandbox, module_cli) as world,
    ):
        yield Upgrade(request.param, world, module_webhooks, sites)


def uid(obj):
    return obj["metadata"]["uid"]


def test_every_copy_is_taken_over_with_no_write(upgrade):
    for member, copies in upgrade.before.items():
        upgrade.run.wait_copies(member=member.name, Synced=len(copies) - 1, Suspended=1)
    upgrade.settle()

    for member in upgrade.members:
        # A release may word its guard differently.
        assert [w for w in member.writes() if w.group != "admissionregistration.k8s.io"] == []


def test_a_host_change_reaches_every_copy_in_place(upgrade):
    for key in upgrade.before[upgrade.edge]:
        upgrade.host.patch(*key, {"metadata": {"labels": {"upgraded": "yes"}}})

    for member, copies in upgrade.before.items():
        for key in copies.keys() - {SUSPENDED}:
            eventually(lambda m=member, key=key: m.get(*key)["metadata"]["labels"]["upgraded"])
            old, new = copies[key], member.get(*key)
            assert uid(new) == uid(old), key
            # Overrides, kept fields, autoscaled replicas, addresses and bindings are all in here.
            assert (new.get("spec"), new.get("data")) == (old.get("spec"), old.get("data")), key
        assert member.get(*SUSPENDED) == copies[SUSPENDED]


def test_the_guard_still_refuses(upgrade):
    for member in upgrade.members:
        assert refuses_edit(member, "cm", "menu") and refuses_scale(member, "web")
        assert refusal(member.delete, "svc", "web", dryRun="All")
    assert not refuses_scale(upgrade.edge, "elastic")


def test_the_guard_is_ours_to_lift(upgrade):
    for member in upgrade.members:
        assert guard_objects(member, upgrade.owner)
        upgrade.host.patch(POLICY, member.name, {"spec": {"guard": "None"}})
        eventually(lambda member=member: member.list("ValidatingAdmissionPolicy"), equals=[])
        eventually(lambda member=member: guard_objects(member, upgrade.owner), equals=[])
        wait_guarded(member, "cm", "menu", guarded=False)


def test_the_old_rights_are_enough_to_repair(upgrade):
    for member, copies in upgrade.before.items():
        member.patch("cm", "menu", {"data": {"tea": "9"}})
        member.delete("secret", "password")
        for key in (("ConfigMap", "menu"), ("Secret", "password")):
            eventually(lambda m=member, key=key: m.get(*key)["data"], equals=copies[key]["data"])


def test_the_old_rights_are_enough_to_remove(upgrade):
    staying = {SUSPENDED, ("Namespace", "shop"), ("CustomResourceDefinition", fleet.WIDGETS)}
    for key in upgrade.before[upgrade.edge].keys() - staying:
        for site in (upgrade.host, upgrade.edge):
            site.patch(*key, {"metadata": {"finalizers": None}})  # No controller would end them.
        upgrade.host.delete(*key, propagationPolicy="Background")

    staying.add(("ConfigMap", "sentinel"))
    for member, copies in upgrade.before.items():
        eventually(lambda member=member: fleet.copies(member).keys() - staying, equals=set())
        left = {key for key in copies.keys() - staying if member.find(*key)}
        assert left == RELEASED & copies.keys()
