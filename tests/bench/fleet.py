"""How our cost grows with members, with policies and with watches."""

import asyncio

from tests.bench.bare import configmaps
from tests.bench.figures import MIB, Figure, Samples
from tests.bench.lab import USER, last_of, sources, until
from tests.bench.latency import seen_after
from tests.support.objects import policy

SOURCES = 500
POLICIES = 200
SOURCES_PER_POLICY = 10
CHANGES = 200
WATCHED_NAMESPACES = 8


async def members(lab):
    lab.start(members=10)
    samples = Samples()
    for number in lab.rounds:
        for count in (2, 10):
            chosen, namespace = lab.members[:count], f"round-{number}-{count}"
            path = configmaps(namespace)
            await lab.fill(namespace, sources(1, "first"))
            async with lab.syncer("-n", namespace, "--owner-id", namespace, members=chosen) as run:
                await run.synced(count)
                await asyncio.sleep(2)  # The sweep is start-up work, not a cost per copy.
                samples.add(**{f"memory_{count}": run.memory})
                async with lab.watching(path, chosen) as watches:
                    done, cpu = [watch.counted(SOURCES) for watch in watches], run.cpu
                    await lab.host.post_all(path, sources(SOURCES))
                    await last_of(done)
                samples.add(**{f"cpu_{count}": (run.cpu - cpu) / (SOURCES * count)})
    return [
        Figure("CPU per copy, 2 members", samples["cpu_2"] * 1000, "ms"),
        Figure("CPU per copy, 10 members", samples["cpu_10"] * 1000, "ms"),
        Figure("10 members / 2 members", samples["cpu_10"] / samples["cpu_2"], "x", 1.2),
        Figure("memory per member", (samples["memory_10"] - samples["memory_2"]) / 8 / MIB, "MiB"),
    ]


async def policies(lab):
    lab.start(members=1)
    samples, teams = Samples(), [f"team-{n}" for n in range(POLICIES)]
    for team in teams:
        await lab.fill(team, sources(SOURCES_PER_POLICY))
    path = configmaps(teams[0])
    for _ in lab.rounds:
        for count in (1, POLICIES):
            config = lab.config(*(policy(team, name=team) for team in teams[:count]))
            async with lab.syncer("--config", config) as run, lab.watching(path) as watches:
                await run.synced(count * SOURCES_PER_POLICY)
                await asyncio.sleep(1)
                cpu = run.cpu
                for _ in range(CHANGES):
                    await seen_after(lab.host, "item-0", watches, path=path)
                samples.add(**{f"cpu_{count}": (run.cpu - cpu) / CHANGES})
    one, many = samples["cpu_1"], samples[f"cpu_{POLICIES}"]
    return [
        Figure("CPU per host change, 1 policy", one * 1000, "ms"),
        Figure(f"CPU per host change, {POLICIES} policies", many * 1000, "ms"),
        Figure(f"{POLICIES} policies / 1 policy", many / one, "x", 1.5),
    ]


async def watches(lab):
    """The host has a watch per kind and namespace, up to a few namespaces."""
    lab.start(members=1)
    samples, teams = Samples(), [f"team-{n}" for n in range(WATCHED_NAMESPACES)]
    await lab.fill(teams[0], sources(1))
    for _ in lab.rounds:
        for name, namespaces in (("few", teams[:1]), ("many", teams)):
            audit = lab.host.cluster.audit_log()
            async with lab.syncer("-n", ",".join(namespaces)) as run:
                await run.synced(1)
                await until(lambda run=run: run.metric("syncer_policy_ready"))
                await asyncio.sleep(1)
                count = len(audit.reads(user=USER, verb="watch"))
                samples.add(**{name: count, f"{name}_rss": run.memory, f"{name}_cpu": run.cpu})

    def per_watch(what):
        return (samples[f"many_{what}"] - samples[f"few_{what}"]) / (
            samples["many"] - samples["few"]
        )

    return [
        Figure("memory per watch", per_watch("rss") / 1024, "KiB"),
        Figure("CPU to list a kind and open its watch", per_watch("cpu") * 1000, "ms"),
    ]
