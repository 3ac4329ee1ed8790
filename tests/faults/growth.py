"""Whether a long-lived process grows. Load comes and goes, but a leak raises the floor."""

from contextlib import suppress
from pathlib import Path

FEWEST_SAMPLES = 9
# A factor and an amount. Idle pooled connections, up to 20 a member, come and go.
ALLOWED = {"MiB": (1.1, 0), "tasks": (1, 5), "sockets": (1, 15)}


def sample(process):
    return {
        "MiB": round(process.metric("process_resident_memory_bytes") / 2**20, 1),
        "tasks": int(process.metric("syncer_tasks")),
        "sockets": _sockets(process.popen.pid),
    }


def floors(samples):
    """By name, the lowest value in the first and the last third, after two samples' warm-up."""
    warm = samples[2:]
    third = max(1, len(warm) // 3)
    return {
        name: (min(each[name] for each in warm[:third]), min(each[name] for each in warm[-third:]))
        for name in ALLOWED
    }


def problems(samples):
    found = []
    for name, (early, late) in floors(samples).items():
        factor, amount = ALLOWED[name]
        if not early:
            found.append(f"{name} could not be measured")
        elif late > early * factor + amount:
            found.append(f"{name} grew from {early} to {late}")
    return found


def _sockets(pid):
    count = 0
    for descriptor in Path(f"/proc/{pid}/fd").glob("*"):
        with suppress(OSError):
            count += str(descriptor.readlink()).startswith("socket:")
    return count
