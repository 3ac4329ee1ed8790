"""What the engine's parts need around them in a unit test: a virtual clock, and scripted answers.

A script is no API server: it stores nothing, and a test spells out each answer. What real servers
answer is for tests/e2e to show.
"""

import asyncio
from datetime import UTC, datetime, timedelta

from syncer.kube.errors import ApiError
from syncer.sync.settings import Clock


def virtual_clock():
    """For a test that is marked `looptime`."""
    seconds = asyncio.get_running_loop().time
    return Clock(seconds, lambda: datetime(2026, 1, 1, tzinfo=UTC) + timedelta(seconds=seconds()))


def stored(body, version, uid="first"):
    """`body` as a server would give it back."""
    return body | {"metadata": body["metadata"] | {"uid": uid, "resourceVersion": str(version)}}


def refusal(code, reason="", **details):
    return ApiError("edge", {"code": code, "reason": reason, "details": details})


class Script:
    """Stands in for a Client. An answer is an object, None, an error, or a function of the body."""

    name = "edge"

    def __init__(self):
        self.steps, self.bodies = [], []

    async def find(self, path):
        return await self.request("GET", path)

    async def request(self, method, path, *, params=None, body=None, timeout=None):
        asked = f"try {method}" if "dryRun" in (params or {}) else method
        assert self.steps, f"{asked} was not expected"
        expected, answer = self.steps.pop(0)
        assert asked == expected
        self.bodies.append(body)
        if isinstance(answer, Exception):
            raise answer
        return answer(body) if callable(answer) else answer
