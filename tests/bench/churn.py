"""2,000 Deployments with Services and overrides, while the member's controllers are at work."""

import asyncio

from tests.bench.bare import CONNECTIONS, encoded
from tests.bench.figures import Figure, Samples
from tests.bench.lab import USER, until
from tests.support.objects import deployment, policy, service

COUNT = 2000
NAMESPACE = "bench"
DEPLOYMENTS = f"/apis/apps/v1/namespaces/{NAMESPACE}/deployments"
DROPPED = "syncer_events_dropped_total"
OVERRIDE = {
    "resources": [{"kinds": ["Deployment"]}],
    "images": [{"from": "example.com/", "to": "${member.name}.example.com/"}],
    "mergePatch": {"metadata": {"labels": {"cluster": "${member.name}"}}},
}


async def deployments(lab):
    lab.start(members=1, controllers=True)
    [member], samples, names = lab.members, Samples(), [f"app-{n}" for n in range(COUNT)]
    await lab.fill(NAMESPACE, [deployment(name, 0) for name in names], lambda _: DEPLOYMENTS)
    services = encoded(map(service, names))
    await lab.host.post_all(f"/api/v1/namespaces/{NAMESPACE}/services", services)
    config = lab.config(policy(NAMESPACE, ["Deployment", "Service"], overrides=[OVERRIDE]))
    audit = member.cluster.audit_log()

    async def report_status(remaining, count):
        for name in remaining:
            patch = {"status": {"collisionCount": count}}
            await member.send("PATCH", f"{DEPLOYMENTS}/{name}/status", patch)

    async with lab.syncer("--config", config) as run:
        await run.synced(2 * COUNT)
        await until(lambda: run.metric("syncer_copies_unhealthy") == 0, pause=1)
        for number in lab.rounds:
            cpu, events, remaining = run.cpu, run.metric(DROPPED), iter(names)
            await asyncio.gather(
                *(report_status(remaining, number + 1) for _ in range(CONNECTIONS))
            )
            await until(lambda events=events: run.metric(DROPPED) >= events + COUNT, pause=1)
            samples.add(cpu=(run.cpu - cpu) / (run.metric(DROPPED) - events))
        dropped = run.metric(DROPPED, reason="hash")
    # One create for each copy, and one for the namespace.
    extra = len(audit.writes(user=USER)) - 2 * COUNT - 1
    return [
        Figure("status events dropped", dropped, ""),
        Figure("writes beyond the creates", extra, "", 0),
        Figure("CPU per event", samples["cpu"] * 1000, "ms"),
    ]
