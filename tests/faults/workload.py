"""Random changes to sources and to copies. The seed fixes their order, though not their timing."""

import base64

from syncer.sandbox.user import ApiError
from tests.faults.oracle import PREFIX
from tests.support.objects import configmap, deployment, secret

BUILDERS = {"configmaps": configmap, "secrets": secret, "deployments": deployment}


class Workload:
    """The number of sources stays at `size`, so that any growth in the syncer is a leak."""

    def __init__(self, rig, random, size):
        self.changes = 0
        self._rig, self._random, self._size = rig, random, size
        self._serial = 0
        self._sources = []
        for _ in range(size):
            self._create()
        self.allow_deletes()

    def allow_deletes(self):
        """After a check. More deletes than this, if missed in an outage, would rightly be held."""
        self._deletes_left = self._size // 6

    def change(self, unreachable=None):
        """Try one change, on any cluster but `unreachable`."""
        rig, random = self._rig, self._random
        self._serial += 1
        key, member = random.choice(self._sources), random.choice(rig.members)
        steps = {
            (rig.host, self._edit): 50,
            (rig.host, self._edit_and_undo): 4,
            (rig.host, self._delete_and_recreate): 4,
            (rig.host, self._replace_by_another): 8,
            (member, self._edit): 15,
            (member, self._add_label): 5,
            (member, self._strip_owner_label): 4,
            (member, self._delete): 10,
        }
        site, step = random.choices(list(steps), list(steps.values()))[0]
        if site is unreachable:
            return
        try:
            step(site, *key)
        except ApiError as error:
            # The copy has not arrived yet, or has not come back.
            if site is rig.host or error.code != 404:
                raise

    def _create(self):
        self._serial += 1
        kind, name = self._random.choice(self._rig.oracle.kinds), f"object-{self._serial}"
        self._rig.host.create(_build(kind, name))
        self._sources.append((kind, name))
        self.changes += 1

    def _patch(self, site, kind, name, patch):
        site.patch(kind, name, patch)
        self.changes += 1

    def _edit(self, site, kind, name):
        value = base64.b64encode(str(self._serial).encode()).decode()
        patch = {"data": {"key": value}}
        if kind == "deployments":
            patch = {"spec": {"revisionHistoryLimit": self._serial}}
        self._patch(site, kind, name, patch)

    def _edit_and_undo(self, site, kind, name):
        for value in ("yes", None):
            self._patch(site, kind, name, {"metadata": {"labels": {"passing": value}}})

    def _add_label(self, site, kind, name):
        self._patch(site, kind, name, {"metadata": {"labels": {"added": str(self._serial)}}})

    def _strip_owner_label(self, site, kind, name):
        self._patch(site, kind, name, {"metadata": {"labels": {f"{PREFIX}owner": None}}})

    def _delete(self, site, kind, name):
        site.delete(kind, name)
        self.changes += 1

    def _delete_and_recreate(self, site, kind, name):
        self._delete(site, kind, name)
        site.create(_build(kind, name))
        self.changes += 1

    def _replace_by_another(self, site, kind, name):
        if self._deletes_left:
            self._deletes_left -= 1
            self._sources.remove((kind, name))
            self._delete(site, kind, name)
            self._create()


def _build(kind, name):
    return deployment(name, replicas=0) if kind == "deployments" else BUILDERS[kind](name)
