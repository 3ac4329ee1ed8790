"""The first sync of 2,000 ConfigMaps to 2 members, against a bare client and against kubectl."""

import asyncio
import json
import time

from tests.bench.bare import configmaps, encoded
from tests.bench.figures import MIB, Figure, Samples
from tests.bench.lab import last_of, sources

COUNT = 2000
NAMESPACE = "bench"
ROUND_TRIP = 0.05


async def timed(lab, work, count=COUNT, namespace=NAMESPACE):
    """Seconds until a watch on each member has seen every object."""
    async with lab.watching(configmaps(namespace)) as watches:
        done, started = [watch.counted(count) for watch in watches], time.perf_counter()
        await work()
        return await last_of(done) - started


async def bare(lab, members, bodies):
    async def post(member):
        await member.make_namespace(NAMESPACE)
        await member.post_all(configmaps(NAMESPACE), bodies)

    await lab.empty()
    # Syncer's own watch costs the servers something, so the baselines get one too.
    async with lab.watching(configmaps(NAMESPACE), members):
        return await timed(lab, lambda: asyncio.gather(*map(post, members)))


async def kubectl(lab, manifest):
    async def apply(member):
        await member.make_namespace(NAMESPACE)
        cluster = member.cluster
        process = await asyncio.create_subprocess_exec(
            *(cluster.kubectl, "--kubeconfig", cluster.kubeconfig, "-n", NAMESPACE),
            *("--cache-dir", cluster.folder / "cache", "apply", "--server-side", "-f", manifest),
            stdout=asyncio.subprocess.DEVNULL,
        )
        assert await process.wait() == 0

    await lab.empty()
    async with lab.watching(configmaps(NAMESPACE)):
        return await timed(lab, lambda: asyncio.gather(*map(apply, lab.members)))


async def product(lab, members, samples, count=COUNT, namespace=NAMESPACE):
    await lab.empty()
    async with lab.watching(configmaps(namespace)) as watches:
        done = [watch.counted(count) for watch in watches]
        async with lab.syncer("-n", namespace, members=members) as run:
            samples.add(syncer=await last_of(done) - run.started, memory=run.memory, cpu=run.cpu)


async def near(lab):
    lab.start()
    objects, samples = sources(COUNT), Samples()
    await lab.fill(NAMESPACE, objects)
    manifest = lab.folder / "all.json"
    manifest.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}))
    for _ in lab.rounds:
        samples.add(bare=await bare(lab, lab.members, encoded(objects)))
        await product(lab, lab.members, samples)
        samples.add(kubectl=await kubectl(lab, manifest))
    return [
        *_against_bare(samples, 1.5),
        Figure("kubectl apply --server-side", samples["kubectl"], "s"),
        Figure("syncer / kubectl", samples["syncer"] / samples["kubectl"], "x", 0.75),
        Figure("memory", samples["memory"] / MIB, "MiB", 125),
        Figure("CPU, process start included", samples["cpu"], "s"),
    ]


async def far(lab):
    lab.start()
    objects, samples = sources(COUNT), Samples()
    await lab.fill(NAMESPACE, objects)
    members = [await lab.delayed(member, ROUND_TRIP) for member in lab.members]
    for _ in lab.rounds:
        samples.add(bare=await bare(lab, members, encoded(objects)))
        await product(lab, members, samples)
    return _against_bare(samples, 2)


def _against_bare(samples, at_most):
    return [
        Figure("bare client", samples["bare"], "s"),
        Figure("syncer, process start included", samples["syncer"], "s"),
        Figure("syncer / bare client", samples["syncer"] / samples["bare"], "x", at_most),
    ]
