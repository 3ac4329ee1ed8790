"""One test's lines in a cluster's audit log, handed out once each, so long runs stay small."""

import json
from contextlib import suppress

from syncer.sandbox.audit import Request
from tests.support.objects import unique
from tests.support.waiting import eventually


class Trail:
    def __init__(self, site):
        self._site = site
        self._path = site.cluster.folder / "audit.log"
        self._offset = self._path.stat().st_size

    def take(self):
        """The requests since the last call, oldest first."""
        # A request is logged just after its effect shows, so one of our own follows them through.
        marker, found = unique("flush"), []
        self._site.find("ConfigMap", marker)

        def caught_up():
            found.extend(self._read())
            return any(request.name == marker for request in found)

        eventually(caught_up)
        return sorted(found, key=lambda request: request.received)

    def _read(self):
        words = self._site.namespace.encode(), self._site.syncer_user.encode()
        with self._path.open("rb") as log:
            log.seek(self._offset)
            for line in log:
                if not line.endswith(b"\n"):
                    return
                self._offset += len(line)
                if any(word in line for word in words):
                    with suppress(ValueError):  # A killed server leaves half a line.
                        yield Request.parse(json.loads(line))


def is_stored(request):
    return request.is_write and request.code < 300 and not request.dry_run


def by_a_person(request):
    """Or by a syncer: by anyone but the control plane."""
    return not request.user.startswith("system:")


def ends_a_job(request):
    """With no kubelet, only a person's write to its status can."""
    of_status = (request.resource, request.subresource) == ("jobs", "status")
    return of_status and is_stored(request) and by_a_person(request)
