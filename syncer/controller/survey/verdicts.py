"""Why a policy does or does not select a source. The selector answers; this finds the words."""

from dataclasses import dataclass, replace

from syncer.api.catalog import Resource
from syncer.api.names import matches_pattern
from syncer.plan.kinds import table
from syncer.plan.policy import Matcher, Policy, home
from syncer.plan.selection import NOT_SELECTED, Selected, Target, Unclear, Undecided
from syncer.plan.source import Source
from syncer.sync.engine import Engine


@dataclass(frozen=True)
class Verdict:
    name: str
    selects: bool
    why: str


def rule_against(engine: Engine, resource: Resource, source: Source) -> str:
    """The rule, if any, that no policy can get past."""
    if table.row(resource.id).never or not resource.syncable:
        return "objects of this kind are never copied"
    if source.skip and source.skip.outright:
        return source.skip.rule
    in_ours = home(source.key) == engine.settings.system_namespace
    return "it is in syncer's own namespace" if in_ours else ""


def verdicts(engine: Engine, source: Source) -> list[Verdict]:
    snapshot = engine.snapshot
    return [_verdict(engine, policy, source) for policy in engine.policies.values()] + [
        Verdict(
            name, False, f"it is refused: {snapshot.refused_policies[name].problems[0].message}"
        )
        for name in sorted(snapshot.stopped_policies)
    ]


def _verdict(engine: Engine, policy: Policy, source: Source) -> Verdict:
    selector, key = engine.planner.selector, source.key
    targets = [_target(engine, name) for name in engine.setups]
    targets = [target for target in targets if policy.name in target.policies]
    if not targets:
        return Verdict(policy.name, False, "no member matches its spec.members")
    try:
        misses = [_miss(engine, rule, source) for rule in policy.rules]
        reachable = policy.may_select(key.kind, key.namespace)
        answers = [selector.ask(policy, source, each) for each in targets if reachable]
    except Unclear as unclear:
        return Verdict(policy.name, False, str(unclear))
    except Undecided as missing:
        return Verdict(policy.name, False, f"not known yet: {missing}")
    if any(isinstance(answer, Selected) for answer in answers):
        if "" in misses:
            return Verdict(policy.name, True, f"spec.resources[{misses.index('')}] matches")
        return Verdict(policy.name, True, "spec.followReferences: a selected object refers to it")
    answer = answers[0] if answers else NOT_SELECTED
    if answer is not NOT_SELECTED and not isinstance(answer, Selected):
        advice = "; give its name in full to copy it" if answer.unless_named else ""
        return Verdict(policy.name, False, answer.rule + advice)
    whys = (f"spec.resources[{index}]: {miss}" for index, miss in enumerate(misses) if miss)
    return Verdict(policy.name, False, "; ".join(whys) or NOT_SELECTED.rule)


def _target(engine: Engine, name: str) -> Target:
    target = engine.planner.selector.target(name, engine.setups[name].resource.metadata.labels)
    member = engine.members.get(name)
    return replace(target, catalog=member.catalog) if member else target


def _miss(engine: Engine, rule: Matcher, source: Source) -> str:
    """The first of a rule's fields that the source does not meet."""
    key, spec = source.key, rule.spec
    if key.kind not in (rule.kinds or ()):
        return f"its kinds do not include {key.kind}"
    named = key.kind == table.NAMESPACE and key.name in spec.names
    if not named and not rule.reaches(home(key)):
        return f"it does not cover namespace {home(key)}"
    if spec.names and not any(matches_pattern(pattern, key.name) for pattern in spec.names):
        return "its names do not match"
    if spec.label_selector and not spec.label_selector.matches(source.labels):
        return f"the labels do not match {spec.label_selector}"
    if not engine.planner.selector.matches((rule,), source):
        return f"the namespace's labels do not match {spec.namespace_selector}"
    return ""
