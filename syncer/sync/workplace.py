"""What every step of a member's work needs at hand."""

from dataclasses import dataclass

from syncer.api.catalog import Resource
from syncer.kube.cluster import Cluster
from syncer.kube.queue import WorkQueue
from syncer.plan.planner import shared_version
from syncer.sync.copies import Copies
from syncer.sync.history import History
from syncer.sync.host import Host
from syncer.sync.journal import Journal
from syncer.sync.ledger import Ledger
from syncer.sync.settings import EngineSettings


@dataclass(frozen=True)
class Workplace:
    settings: EngineSettings
    host: Host
    cluster: Cluster
    ledger: Ledger
    queue: WorkQueue
    copies: Copies
    journal: Journal
    history: History

    def resource(self, kind: str) -> Resource | None:
        """The version of a kind that we use on this member."""
        served = self.cluster.catalog
        return shared_version(kind, self.host.cluster.catalog, served) or served.preferred(kind)
