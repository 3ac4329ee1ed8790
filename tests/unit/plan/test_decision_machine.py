"""Whatever order things happen in, `decide` leads to an equal copy, and then to silence.

Rendering, hashing and the decision are the real ones. The member is a model of one object, and
`Worker` does what each step asks, as the engine does.
"""

import copy
from itertools import count

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from syncer.api.catalog import Resource
from syncer.api.objects import Key
from syncer.plan.content import changed_paths
from syncer.plan.copy import read_copy
from syncer.plan.decision import Receipt, Step, decide
from syncer.plan.render import Recipe, render
from syncer.plan.source import read_source

RESOURCE = Resource("", "v1", "ConfigMap", "configmaps", namespaced=True)
KEY = Key(RESOURCE.id, "shop", "menu")
MOST_STEPS = 6
# Few, so that states come back.
values = st.sampled_from("abc")


def desire(value):
    source = read_source(KEY, "v1", {"metadata": {}, "data": {"key": value}})
    return render(source, None, Recipe(RESOURCE, "owner", "policy"))


class Member:
    def __init__(self, webhook):
        self.obj = None
        self.history = [None]
        self._webhook = webhook
        self._serial = count(1)

    def admit(self, body):
        body = copy.deepcopy(body)
        if self._webhook:
            stamp = str(next(self._serial)) if self._webhook == "stamps the time" else "fixed"
            body["metadata"]["annotations"]["stamp"] = stamp
        return body

    def store(self, body):
        """A write that changes nothing gets no new version and no event."""
        if body != self.obj:
            if body:
                body["metadata"].setdefault("uid", f"uid-{next(self._serial)}")
                body["metadata"]["resourceVersion"] = str(next(self._serial))
            self.obj = body
            self.history.append(body)

    def accepts(self, body):
        return _preconditions(body) == (_preconditions(self.obj) if self.obj else (None, None))


def _preconditions(obj):
    return obj["metadata"].get("uid"), obj["metadata"].get("resourceVersion")


class Worker:
    """All that a restart forgets."""

    def __init__(self, member):
        self.member = member
        self.cached = member.obj
        self.receipt = None

    def work(self, desired, *, hears=True):
        """One pass. Returns how many writes the member took."""
        obj, live = self.cached, False
        for _ in range(MOST_STEPS):
            seen = obj and read_copy(obj, RESOURCE, desired.local)
            step = decide(desired, seen, self.receipt, live=live)
            if step is Step.ECHO:
                return 0
            if step is Step.UNCHANGED or (step is Step.PROBE and self._explained(desired, seen)):
                self.receipt = Receipt(desired.hash, seen)
                return 0
            if step is not Step.GET:
                creates = step in (Step.CREATE, Step.RESTORE)
                body = desired.to_create() if creates else desired.to_replace(seen)
                if self.member.accepts(body):
                    self.member.store(self.member.admit(body))
                    if hears:
                        written = read_copy(self.member.obj, RESOURCE, desired.local)
                        self.receipt = Receipt(desired.hash, written)
                    return 1
            obj, live = self.member.obj, True
        raise AssertionError("the pass does not end")

    def _explained(self, desired, seen):
        first, second = (self.member.admit(desired.to_replace(seen)) for _ in range(2))
        unstable = changed_paths(first, second, desired.local)
        return set(changed_paths(self.member.obj, first, desired.local)) <= set(unstable)


class Syncing(RuleBasedStateMachine):
    member = None

    @initialize(webhook=st.sampled_from([None, "adds a default", "stamps the time"]))
    def begin(self, webhook):
        self.member = Member(webhook)
        self.worker = Worker(self.member)
        self.value, self.desired = "a", desire("a")
        self.changes, self.writes = 1, 0

    @rule(value=values)
    def the_host_changes(self, value):
        self.changes += value != self.value
        self.value, self.desired = value, desire(value)

    @precondition(lambda self: self.member.obj)
    @rule(field=st.sampled_from(["key", "extra"]), value=values)
    def the_copy_is_edited(self, field, value):
        edited = copy.deepcopy(self.member.obj)
        edited["data"][field] = value
        self.changes += edited != self.member.obj
        self.member.store(edited)

    @precondition(lambda self: self.member.obj)
    @rule()
    def the_copy_is_deleted(self):
        self.changes += 1
        self.member.store(None)

    @precondition(lambda self: self.member.obj)
    @rule(value=values)
    def its_status_moves(self, value):
        self.member.store(copy.deepcopy(self.member.obj) | {"status": {"phase": value}})

    @rule(age=st.integers(0, 6))
    def an_event_arrives_late_or_again_or_out_of_order(self, age):
        self.worker.cached = self.member.history[max(-1 - age, -len(self.member.history))]
        self.the_worker_passes()

    @rule()
    def the_worker_passes(self):
        self.writes += self.worker.work(self.desired)

    @rule()
    def a_response_is_lost(self):
        lost = self.worker.work(self.desired, hears=False)
        self.writes += lost
        # With no receipt for it, what a webhook added to that write passes for one change.
        self.changes += lost and "stamp" in self.member.obj["metadata"]["annotations"]

    @rule()
    def we_restart(self):
        self.worker = Worker(self.member)

    @invariant()
    def each_write_answers_a_change(self):
        assert self.writes <= self.changes

    def teardown(self):
        """The watch catches up: the newest event is the last."""
        if self.member is None:
            return
        self.an_event_arrives_late_or_again_or_out_of_order(age=0)
        assert self.member.obj["data"] == {"key": self.value}
        settled = self.writes
        for age in (0, 2, 1, 0):
            self.an_event_arrives_late_or_again_or_out_of_order(age)
        self.we_restart()
        self.the_worker_passes()
        assert self.writes == settled


TestSyncing = Syncing.TestCase
TestSyncing.settings = settings(
    max_examples=100, stateful_step_count=25, derandomize=True, deadline=None, database=None
)
