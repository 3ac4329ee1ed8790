"""Answers the one question that every command shares: what should this member hold at this key?"""

from dataclasses import dataclass

import orjson

from syncer.api.catalog import Catalog, Resource
from syncer.api.objects import Key
from syncer.plan import overrides
from syncer.plan.kinds import table
from syncer.plan.kinds.skips import Skip
from syncer.plan.overrides import RenderError, Resolved
from syncer.plan.paths import Path
from syncer.plan.policy import Policy
from syncer.plan.render import Desired, Recipe, render
from syncer.plan.selection import Selected, Selector, Target, Undecided
from syncer.plan.states import State, Status, pending


@dataclass(frozen=True, slots=True)
class Blocked:
    """The member's object stays as it is: we cannot say what it should be."""

    status: Status
    # None when we cannot even tell whether it is selected.
    policy: str | None = None


Want = Desired | Skip | Blocked
WAITING_FOR_HOST = "WaitingForHost"


def shared_version(kind: str, host: Catalog, member: Catalog) -> Resource | None:
    """The member's resource, in the best version that the host serves too."""
    for resource in host.kinds.get(kind, ()):
        if served := member.find(kind, resource.version):
            return served
    return None


class Planner:
    def __init__(self, selector: Selector, catalog: Catalog, owner: str) -> None:
        self.selector = selector
        self._catalog = catalog
        self._owner = owner
        # Members are asked about a key one after another, so one key's renderings are enough.
        self._rendered: dict[Recipe, Desired] = {}
        self._resolved: dict[tuple[str, str], tuple[Target, tuple[Resolved, ...]]] = {}

    def want(self, key: Key, member: Target, served: Catalog | None) -> Want:
        """`served` is the member's catalog, or None before it has first connected."""
        policy = None
        try:
            selected = self.selector.select(key, member)
            if isinstance(selected, Skip):
                return selected
            policy = selected.policy.name
            resource = shared_version(key.kind, self._catalog, served or self._catalog)
            if resource is None:
                return Blocked(self._not_served(key.kind, served or Catalog()), policy)
            return self._render(selected, resource, member)
        except Undecided as missing:
            return Blocked(pending(WAITING_FOR_HOST, str(missing)), policy or missing.policy)
        except RenderError as error:
            return Blocked(Status(State.FAILED, "CannotRender", str(error)), policy)

    def _render(self, selected: Selected, resource: Resource, member: Target) -> Desired:
        policy, source = selected.policy, selected.source
        recipe = Recipe(
            resource,
            self._owner,
            policy.name,
            self._edits(selected, member),
            self._kept(selected, resource, member),
            selected.creates,
        )
        if source.version != resource.version:
            # Only the host can convert: a body is never relabelled as another version.
            if not (converted := self.selector.host.source(source.key, resource.version)):
                raise Undecided(f"the host has not shown it as {resource.api_version} yet")
            source = converted
        desired = self._rendered.get(recipe)
        if desired is None or desired.source is not source:
            if self._rendered and next(iter(self._rendered.values())).source.key != source.key:
                self._rendered.clear()
            desired = self._rendered[recipe] = render(source, policy, recipe)
        return desired

    def _edits(self, selected: Selected, member: Target) -> tuple[bytes, ...]:
        return tuple(
            override.edit()
            for override in self._overrides(selected.policy, member)
            if not override.limit or self.selector.matches(override.limit, selected.source)
        )

    def _overrides(self, policy: Policy, member: Target) -> tuple[Resolved, ...]:
        known = self._resolved.get((policy.name, member.name))
        if known is None or known[0] is not member:
            known = member, overrides.resolve(policy, member)
            self._resolved[policy.name, member.name] = known
        return known[1]

    def _kept(self, selected: Selected, resource: Resource, member: Target) -> tuple[Path, ...]:
        source = selected.source
        kept = [
            path
            for filters, paths in selected.policy.kept
            if self.selector.matches(filters, source)
            for path in paths
        ]
        if "scale" in resource.subresources and self.selector.is_autoscaled(source.key, member):
            kept.append(self._replicas_path(resource))
        return tuple(kept)

    def _replicas_path(self, resource: Resource) -> Path:
        if table.row(resource.id).workload:
            return table.REPLICAS
        name = f"{resource.plural}.{resource.group}"
        definition = self.selector.host.relative(table.DEFINITION, "", name)
        if not definition or not definition.body:
            return table.REPLICAS
        return table.replicas_path(orjson.loads(definition.body), resource.version)

    def _not_served(self, kind: str, served: Catalog) -> Status:
        def versions(catalog: Catalog) -> str:
            return ", ".join(resource.version for resource in catalog.kinds.get(kind, ()))

        if not versions(served):
            return pending(
                "KindNotServed",
                f"the member does not serve {kind}, only the host ({versions(self._catalog)})."
                " Install its CRD there, or select the CRD too.",
            )
        return pending(
            "NoSharedVersion",
            f"the host serves {kind} as {versions(self._catalog)} and the member as"
            f" {versions(served)}. Make one side serve a version of the other's.",
        )
