"""Copies the engine's state into its gauges, at the moment of a scrape."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from syncer.plan.states import State
from syncer.sync.engine import Engine
from syncer.sync.report import PolicyReport, report
from syncer.telemetry.metrics import Metrics

Readiness = Callable[[Mapping[str, PolicyReport]], Mapping[str, bool]]


@contextmanager
def exported(engine: Engine, readiness: Readiness) -> Iterator[None]:
    """`readiness` also knows of the members and policies that this engine does not have."""
    metrics = engine.metrics
    metrics.before_scrape.append(refresh := lambda: _refresh(engine, readiness))
    try:
        yield
    finally:
        metrics.before_scrape.remove(refresh)
        _clear(metrics)


def _clear(metrics: Metrics) -> None:
    for gauge in (
        metrics.copies,
        metrics.unhealthy,
        metrics.unguarded,
        metrics.policy_ready,
        metrics.member_up,
    ):
        gauge.clear()


def _refresh(engine: Engine, readiness: Readiness) -> None:
    metrics = engine.metrics
    _clear(metrics)
    for name in engine.setups:
        metrics.member_up.labels(name).set(
            name in engine.members and engine.members[name].cluster.up
        )
    reports = report(engine, most_problems=0)
    for name, ready in readiness(reports).items():
        metrics.policy_ready.labels(name).set(ready)
    for policy in reports.values():
        for member, share in policy.members.items():
            metrics.unhealthy.labels(member, policy.name).set(share.unhealthy)
            metrics.unguarded.labels(member, policy.name).set(share.unguarded is not None)
            for state in State:
                metrics.copies.labels(member, policy.name, state).set(share.states[state])
