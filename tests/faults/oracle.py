"""Judges the five promises for one namespace, from the API servers and their audit logs alone.

It shares no code with the engine and reads none of its logs or metrics. A key is (resource, name).

Its limits: audit logs hold no bodies, so a delete is excused by the source's state at the next
check or by a 404 for it just before; and a change that is undone between checks is only counted.
"""

import time
from collections import Counter, defaultdict
from datetime import timedelta
from enum import Enum

from tests.faults.trail import Trail
from tests.support.objects import configmap, unique
from tests.support.site import SENTINEL
from tests.support.waiting import TIMEOUT, eventually

PREFIX = "clustersyncer.io/"
PER_CLUSTER_OBJECTS = {("configmaps", "kube-root-ca.crt")}
PER_CLUSTER_ANNOTATIONS = {"deployment.kubernetes.io/revision"}
PER_CLUSTER_SPEC = {"services": ("clusterIP", "clusterIPs")}
# What a syncer writes for its own purposes.
BOOKKEEPING_GROUPS = ("coordination.k8s.io", "events.k8s.io", "admissionregistration.k8s.io")
# Longer than a write may be under way.
PROOF_LASTS = timedelta(seconds=60)
TRIES_FOR_SILENCE = 4


class Promise(Enum):
    CONVERGES = "converges"
    MEMBERS_CANNOT_WIN = "members cannot win"
    NO_ECHO = "no echo"
    NO_SURPRISE_DELETE = "no surprise delete"
    NO_SHARED_FATE = "no shared fate"


class Violation(Exception):
    def __init__(self, promise, evidence):
        super().__init__(f"{promise.value}: {evidence}")
        self.promise = promise


class Oracle:
    """Make it before the first source. `kinds` are plurals, with the group for a custom kind."""

    def __init__(self, host, members, owner, kinds):
        self.host, self.members, self.owner, self.kinds = host, members, owner, kinds
        self.patience = TIMEOUT
        self._trails = {site: Trail(site) for site in (host, *members)}
        self._bystanders = {member: {} for member in members}
        # By member and key: changes by others, each of which pays for one write and one delete.
        self._causes = {member: Counter() for member in members}
        self._spent = {member: Counter() for member in members}
        self._tampered = {member: set() for member in members}
        self._written_at = {member: {} for member in members}
        self._found_missing = defaultdict(list)
        self._immutable = set()
        self._attempts = 0

    def protect(self, member, kind, name):
        """This object is the member's own, and must stay exactly as it is now."""
        self._bystanders[member][kind.partition(".")[0], name] = _stamp(member.get(kind, name))

    def storage_replaced(self, members):
        """A restore or a rebuild changes every object, and leaves no line in an audit log."""
        for member in members:
            self._causes[member].update(list(self._causes[member]))

    def check(self):
        """Every promise, once the faults are over. Returns the seconds until all was equal."""
        started = time.monotonic()
        self.await_equality()
        seconds = time.monotonic() - started
        self._await_silence()
        self.await_equality()
        return seconds

    def await_equality(self):
        self._await_equality(self.members)

    def check_unaffected(self, members, kinds=None):
        """While something else is broken, these members and kinds still follow the host."""
        self._touch_sentinel()
        self._await_equality(members, kinds, Promise.NO_SHARED_FATE)

    def check_history(self):
        """What must hold at every moment. Every cluster has to be answering."""
        done = {member: self._trails[member].take() for member in self.members}
        for request in self._trails[self.host].take():
            self._note_on_host(request)
        sources = self._sources(self.kinds)
        for member, requests in done.items():
            for request in requests:
                self._note_on_member(member, request, sources)
            self._check_spending(member)
            self._check_bystanders(member)

    def _await_equality(self, members, kinds=None, promise=None):
        kinds, wrong = kinds or self.kinds, []

        def equal():
            sources = self._sources(kinds)
            wrong[:] = [(m, *each) for m in members for each in self._compare(m, kinds, sources)]
            return not wrong

        try:
            eventually(equal, timeout=self.patience)
        except AssertionError:
            if not wrong:
                raise
            if promise is None:
                self.check_history()
                won = any(key in self._tampered[member] for member, key, _ in wrong)
                promise = Promise.MEMBERS_CANNOT_WIN if won else Promise.CONVERGES
            first = "; ".join(f"{m.name} {'/'.join(key)} {how}" for m, key, how in wrong[:5])
            raise Violation(promise, f"{len(wrong)} wrong in {self.patience} s: {first}") from None

    def _await_silence(self):
        """A write can still be on its way when all looks equal, but not round after round."""
        self.check_history()
        for _ in range(TRIES_FOR_SILENCE):
            before = self._attempts
            # The second round gives the echoes of the first their turn.
            for _ in range(2):
                self._touch_sentinel()
                self._await_equality(self.members, ["configmaps"])
            self.check_history()
            if self._attempts == before:
                return
        raise Violation(Promise.NO_ECHO, "the writes go on, though nothing changes")

    def _touch_sentinel(self):
        self.host.apply(configmap(SENTINEL, {"round": unique("round")}))

    def _sources(self, kinds):
        sources = {
            key: obj
            for key, obj in _objects(self.host, kinds).items()
            if obj["metadata"].get("annotations", {}).get(f"{PREFIX}skip") != "true"
        }
        self._immutable.update(key for key, obj in sources.items() if obj.get("immutable"))
        return sources

    def _compare(self, member, kinds, sources):
        present = _objects(member, kinds)
        for key in sorted({*sources, *present} - self._bystanders[member].keys()):
            source, copy = sources.get(key), present.get(key)
            ours = copy and copy["metadata"].get("labels", {}).get(f"{PREFIX}owner") == self.owner
            if source is None:
                if ours:
                    yield key, "has outlived its source"
            elif copy is None:
                yield key, "is missing"
            elif not ours:
                yield key, "lacks our mark"
            elif (found := _content(key, copy)) != (wanted := _content(key, source)):
                yield key, f"is {found}, not {wanted}"

    def _note_on_host(self, request):
        key = request.resource, request.name
        if request.user != self.host.syncer_user:
            if _is_change(request):
                for member in self.members:
                    self._causes[member][key] += 1
        elif request.verb == "get" and request.code == 404:
            self._found_missing[key].append(request.received)
        elif request.is_write and not _is_bookkeeping(request):
            raise Violation(Promise.NO_SURPRISE_DELETE, f"the host was written to: {request}")

    def _note_on_member(self, member, request, sources):
        key = request.resource, request.name
        if request.user != member.syncer_user:
            if _is_change(request):
                self._causes[member][key] += 1
                self._tampered[member].add(key)
            return
        if not request.is_write or request.dry_run or _is_bookkeeping(request):
            return
        self._attempts += request.name != SENTINEL
        if request.code >= 300 or (request.verb, request.resource) == ("create", "namespaces"):
            return
        if key in self._bystanders[member] or request.namespace != member.namespace:
            raise Violation(Promise.NO_SURPRISE_DELETE, f"{member.name}: not ours: {request}")
        deletes = request.verb.startswith("delete")
        if deletes and key in sources and not self._excused(member, key, request.received):
            raise Violation(
                Promise.NO_SURPRISE_DELETE, f"{member.name}: its source stands: {request}"
            )
        self._spent[member][key, deletes] += 1
        self._written_at[member][key] = request.received
        self._tampered[member].discard(key)

    def _excused(self, member, key, moment):
        """It was deleted to be recreated, or its source was missing then and has come back."""
        since = max(self._written_at[member].get(key, moment - PROOF_LASTS), moment - PROOF_LASTS)
        return key in self._immutable or any(since < at < moment for at in self._found_missing[key])

    def _check_spending(self, member):
        for (key, _), writes in self._spent[member].items():
            if writes > (causes := self._causes[member][key]):
                raise Violation(
                    Promise.NO_ECHO,
                    f"{member.name} {'/'.join(key)}: {writes} writes for {causes} changes",
                )

    def _check_bystanders(self, member):
        for key, stamp in self._bystanders[member].items():
            if _stamp(member.find(*key)) != stamp:
                raise Violation(
                    Promise.NO_SURPRISE_DELETE, f"{member.name}: its own {'/'.join(key)} changed"
                )


def _objects(site, kinds):
    found = {
        (kind.partition(".")[0], obj["metadata"]["name"]): obj
        for kind in kinds
        for obj in site.list(kind)
    }
    return {key: obj for key, obj in found.items() if key not in PER_CLUSTER_OBJECTS}


def _content(key, obj):
    content = {field: value for field, value in obj.items() if field not in ("metadata", "status")}
    if local := PER_CLUSTER_SPEC.get(key[0]):
        content["spec"] = {name: value for name, value in obj["spec"].items() if name not in local}
    for field in ("labels", "annotations"):
        content[field] = {
            name: value
            for name, value in obj["metadata"].get(field, {}).items()
            if not name.startswith(PREFIX) and name not in PER_CLUSTER_ANNOTATIONS
        }
    return _without_nulls(content)


def _without_nulls(value):
    """Kubernetes 1.30 spells out a template's `creationTimestamp: null`, and 1.34 does not."""
    if isinstance(value, dict):
        return {name: _without_nulls(each) for name, each in value.items() if each is not None}
    return value


def _stamp(obj):
    return obj and (obj["metadata"]["uid"], obj["metadata"]["resourceVersion"])


def _is_change(request):
    """The control plane changes content only by deleting, as when it empties a namespace."""
    by_a_person = not request.user.startswith("system:") or request.verb == "delete"
    stored = request.is_write and request.code < 300 and not request.dry_run
    return stored and by_a_person and request.subresource != "status"


def _is_bookkeeping(request):
    return request.group in BOOKKEEPING_GROUPS or request.resource == "events"
