"""Which policy sends a source to a member: yes, no, or not known yet.

"Not known" is the exception `Undecided`, so it cannot be taken for a no. Only a no can delete.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, Protocol

from syncer.api.objects import Key
from syncer.plan.kinds import skips, table
from syncer.plan.kinds.skips import Skip
from syncer.plan.policy import Filter, Matcher, Policy, home
from syncer.plan.source import Source

GONE = Skip("the host has no such object")
NOT_SELECTED = Skip("no policy selects it for this member")


class Undecided(Exception):
    """The answer depends on something that we have not been able to read from the host."""

    # Set when a policy matches the source, and only its owner is in doubt.
    policy: str | None = None


class HostView(Protocol):
    """What we know of the host. Each method raises Undecided where we do not know."""

    def source(self, key: Key, version: str | None = None) -> Source | None: ...

    def relative(self, kind: str, namespace: str, name: str) -> Source | Literal[False] | None:
        """Another object that a decision depends on. False if its kind cannot be read at all."""

    def namespace_labels(self, name: str) -> Mapping[str, str]: ...

    def referrers(self, key: Key) -> Iterable[Source]:
        """Those seen so far. `require` says whether that is all."""

    def require(self, kind: str, namespace: str, *, unless_forbidden: bool = False) -> None: ...


@dataclass(frozen=True)
class Target:
    """A member, as far as selecting and rendering go."""

    name: str
    labels: Mapping[str, str]
    # The policies whose `members` match it.
    policies: frozenset[str]


@dataclass(frozen=True, slots=True)
class Selected:
    policy: Policy
    source: Source
    # False when an existing copy is kept in sync but no new one is made.
    creates: bool = True


class Selector:
    def __init__(self, policies: Sequence[Policy], host: HostView, system_namespace: str) -> None:
        self.policies = {
            p.name: p for p in sorted(policies, key=lambda p: (-p.spec.priority, p.name))
        }
        self.host = host
        self._system_namespace = system_namespace
        # Bounded, since namespaces come and go.
        self._candidates = lru_cache(maxsize=32768)(self._may_select)

    def target(self, name: str, labels: Mapping[str, str]) -> Target:
        chosen = (p.name for p in self.policies.values() if p.spec.members.matches(name, labels))
        return Target(name, labels, frozenset(chosen))

    def candidates(self, key: Key) -> tuple[Policy, ...]:
        """The policies that might select a key, best first."""
        return self._candidates(key.kind, key.namespace)

    def select(self, key: Key, member: Target, chain: tuple[Key, ...] = ()) -> Selected | Skip:
        """`chain` holds the objects that asked about this one, since owners can form a ring."""
        source = self.host.source(key)
        if source is None:
            return GONE
        if source.skip and not source.skip.unless_named:
            return source.skip
        if home(key) == self._system_namespace:
            return Skip("it is in syncer's own namespace")
        answer = NOT_SELECTED
        for policy in self.candidates(key):
            if policy.name in member.policies:
                found = self.ask(policy, source, member, chain)
                if isinstance(found, Selected):
                    return found
                answer = found if answer is NOT_SELECTED else answer
        return answer

    def ask(
        self, policy: Policy, source: Source, member: Target, chain: tuple[Key, ...] = ()
    ) -> Selected | Skip:
        """One policy's answer, for a source that is not skipped outright."""
        key = source.key
        rules = [rule for rule in policy.rules if self._selects(rule, source)]
        if not rules and not self._is_referred_to(policy, source, member, chain):
            return NOT_SELECTED
        if self.matches(policy.excluded, source):
            return Skip(f"policy {policy.name} excludes it")
        skip = None if any(key.name in rule.spec.names for rule in rules) else source.skip
        if skip and not skip.keeps_copy:
            return skip
        try:
            made = self._made_by_member(source, member, chain)
        except Undecided as missing:
            missing.policy = policy.name
            raise
        return made or Selected(policy, source, not skip)

    def matches(self, filters: Filter, source: Source) -> bool:
        labels = self.host.namespace_labels
        return any(matcher.matches(source.key, source.labels, labels) for matcher in filters)

    def is_autoscaled(self, key: Key, member: Target) -> bool:
        for kind in table.AUTOSCALERS:
            if any(p.name in member.policies for p in self.candidates(key._replace(kind=kind))):
                self.host.require(kind, key.namespace, unless_forbidden=True)
        return any(
            other.key.kind in table.AUTOSCALERS
            and isinstance(self.select(other.key, member), Selected)
            for other in self.host.referrers(key)
        )

    def _may_select(self, kind: str, namespace: str) -> tuple[Policy, ...]:
        return tuple(each for each in self.policies.values() if each.may_select(kind, namespace))

    def _selects(self, rule: Matcher, source: Source) -> bool:
        key = source.key
        named = key.kind == table.NAMESPACE and key.name in rule.spec.names
        return (named or rule.reaches(home(key))) and rule.matches(
            key, source.labels, self.host.namespace_labels
        )

    def _is_referred_to(
        self, policy: Policy, source: Source, member: Target, chain: tuple[Key, ...]
    ) -> bool:
        key = source.key
        if key.kind not in policy.followed:
            return False
        doubt = None
        for other in self.host.referrers(key):
            if other.key.kind in table.REFERRERS and other.key not in chain:
                try:
                    answer = self.ask(policy, other, member, (*chain, key))
                except Undecided as missing:
                    doubt = missing  # Another referrer may settle it.
                    continue
                if isinstance(answer, Selected) and answer.creates:
                    return True
        if doubt:
            raise doubt
        for kind in table.REFERRERS:
            if policy.may_select(kind, key.namespace):
                self.host.require(kind, key.namespace)
        return False

    def _made_by_member(
        self, source: Source, member: Target, chain: tuple[Key, ...]
    ) -> Skip | None:
        key = source.key
        if makers := table.row(key.kind).makers:
            for candidate in makers(key):
                maker = self.host.relative(*candidate)
                if isinstance(maker, Source) and re.fullmatch(maker.makes or "", key.name):
                    return skips.MADE_FOR_ANOTHER
        if source.owner is None or key in chain:
            return None
        kind, name = source.owner
        owner = self.host.relative(kind, key.namespace, name)
        if owner is None:
            # Either its event is still on the way, or the garbage collector is.
            raise Undecided(f"its owner {kind}/{name} is not on the host")
        if not isinstance(owner, Source):
            return None
        chain = (*chain, key)
        made = (
            owner.skip is skips.OWNED
            or isinstance(self.select(owner.key, member, chain), Selected)
            or self._made_by_member(owner, member, chain)
        )
        return skips.OWNED if made else None
