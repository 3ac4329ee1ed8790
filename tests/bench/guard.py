"""What each guard mode adds to a member's write: to a copy, and to any other object."""

import asyncio
import time

from syncer.sandbox.serving import free_port
from tests.bench.bare import configmaps
from tests.bench.figures import Figure, Samples
from tests.bench.lab import sources
from tests.support.objects import unique

NAMESPACE = "bench"
PATH = configmaps(NAMESPACE)
WRITES = 300
MODES = ("None", "Deny", "Rewrite")


async def overhead(lab):
    lab.start(members=1)
    [member], samples = lab.members, Samples()
    await lab.fill(NAMESPACE, sources(1))
    await member.make_namespace(NAMESPACE)
    await member.send("POST", PATH, sources(1, "own")[0])

    async def mode_in_force():
        edit = {"data": {"blob": "edited"}}
        answer = await member.send("PATCH", f"{PATH}/item-0?dryRun=All", edit, expect=(200, 403))
        return "Deny" if b'"Forbidden"' in answer else "None" if b"edited" in answer else "Rewrite"

    for _ in lab.rounds:
        for mode in MODES:
            address = f"127.0.0.1:{free_port()}"
            webhook = "--webhook-bind-address", address, "--webhook-url", f"https://{address}"
            async with lab.syncer("-n", NAMESPACE, "--guard", mode, *webhook) as run:
                await run.synced(1)
                async with asyncio.timeout(60):
                    while await mode_in_force() != mode:
                        await asyncio.sleep(0.2)
                for _ in range(WRITES):
                    # Finalizers are permitted under every mode, so each write is stored.
                    for what, name in (("copy", "item-0"), ("other", "own-0")):
                        patch = {"metadata": {"finalizers": [f"example.com/{unique('f')}"]}}
                        started = time.perf_counter()
                        await member.send("PATCH", f"{PATH}/{name}", patch)
                        samples.add(**{f"{what}_{mode}": time.perf_counter() - started})

    def added(what, mode):
        return (samples[f"{what}_{mode}"] - samples[f"{what}_None"]) * 1000

    return [Figure("unguarded write to a copy", samples["copy_None"] * 1000, "ms")] + [
        Figure(f"{mode} adds, to a write to {whose}", added(what, mode), "ms")
        for mode in MODES[1:]
        for what, whose in (("copy", "a copy"), ("other", "another object"))
    ]
