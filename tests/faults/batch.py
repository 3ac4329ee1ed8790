"""So many sources that their copies must be held, if they go while the syncer is not looking."""

from tests.faults.promises import Promise, Violation
from tests.support.objects import configmap


class Batch:
    def __init__(self, rig, others):
        self._rig = rig
        # Well over a quarter of the policy's copies, with room for others that are held.
        self._names = [f"batch-{number}" for number in range(others * 2 // 3)]
        self.bring_back()

    def bring_back(self):
        for name in self._names:
            self._rig.host.apply(configmap(name))

    def delete(self):
        self._rig.oracle.expected_holds.add("UnseenRemoval")
        for name in self._names:
            self._rig.host.delete("configmaps", name)

    def await_holds(self):
        """From then on the oracle requires them to last."""
        oracle = self._rig.oracle
        oracle.await_equality()
        oracle.check_history()
        for member, holds in oracle.holds.items():
            if lost := [name for name in self._names if ("configmaps", name) not in holds.copies]:
                raise Violation(Promise.NO_SURPRISE_DELETE, f"{member.name} did not hold {lost}")
