"""What a member may ask about the host, under the policies in force."""

from syncer.api.objects import Key
from syncer.inputs.snapshot import Snapshot
from syncer.kube.tasks import Signal
from syncer.plan.planner import Intent, Planner
from syncer.plan.selection import HostView, Selector, Target
from syncer.sync.host.cache import HostCache
from syncer.sync.host.index import DependencyIndex
from syncer.sync.settings import EngineSettings


class HostReader:
    def __init__(self, cache: HostCache, index: DependencyIndex, settings: EngineSettings) -> None:
        self.cluster = cache.cluster
        self.cache = cache
        self.sources: HostView = index
        # Notified when a watch has listed, failed or recovered, and dispatch has caught up.
        self.caught_up = Signal()
        self._index = index
        self._settings = settings
        self._planned: set[str] = set()
        self.use(Snapshot(cache.cluster.catalog))

    def intent(self, key: Key, member: Target) -> Intent:
        return self._index.decide(key, lambda: self.planner.intent(key, member))

    def is_planned(self, policy: str) -> bool:
        """Whether each member has been told of every copy that the policy wants."""
        return policy in self._planned

    # The rest is for the engine alone.

    def use(self, snapshot: Snapshot) -> None:
        settings, policies = self._settings, list(snapshot.policies.values())
        selector = Selector(policies, self._index, settings.system_namespace)
        self.planner = Planner(selector, snapshot.catalog, settings.owner)
        self.snapshot = snapshot
        self.stopped_policies = snapshot.stopped_policies

    def plan_again(self, policies: set[str]) -> None:
        self._planned -= policies

    def catch_up(self) -> None:
        """Every change that has been seen is decided, so only a list can still be awaited."""
        policies, candidates = self.snapshot.policies, self.planner.selector.candidates
        for name in policies.keys() - self._planned:
            policy = policies[name]
            undecided = (each for key in self._index.awaiting_lists() for each in candidates(key))
            if not self.cache.unlisted(policy) and all(each is not policy for each in undecided):
                self._planned.add(name)
                self.cache.warn_of_left_out(policy)
        self.caught_up.notify()
