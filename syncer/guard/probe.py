"""Asks an API server which revision of a guard it enforces.

A server loads admission policies about once a second, and reports that nowhere. So each guard
refuses one made-up request, a dry run that bears its own name, and quotes its revision. The part
that does so is written last and removed last, and so speaks for the whole guard.
"""

import asyncio
import re

from syncer.api.builtin import WEBHOOKS
from syncer.kube.client import Client
from syncer.kube.errors import ApiError, KubeError

PATIENCE_SECONDS = 30
# For a user who may not ask: twice the time that a server takes.
_BLIND_SECONDS = 2
_ANSWER = re.compile(r"guard revision (\w+)")


def answer(revision: str) -> str:
    return f"guard revision {revision}"


async def await_revision(client: Client, name: str, revision: str | None) -> None:
    """Returns once the server enforces that revision, or for None, no guard of that name."""
    clock = asyncio.get_running_loop().time
    deadline = clock() + PATIENCE_SECONDS
    try:
        while await _enforced(client, name) != revision:
            if clock() > deadline:
                raise KubeError(
                    client.name,
                    f"the API server has not acted on the change to {name} in {PATIENCE_SECONDS} s."
                    " Check that its ValidatingAdmissionPolicy plugin is on, and that nothing"
                    " holds or restores that object.",
                )
            await asyncio.sleep(0.1)
    except ApiError:
        await asyncio.sleep(_BLIND_SECONDS)


async def _enforced(client: Client, name: str) -> str | None:
    body = {"apiVersion": WEBHOOKS.api_version, "kind": WEBHOOKS.kind, "metadata": {"name": name}}
    try:
        await client.request("POST", WEBHOOKS.collection(), params={"dryRun": "All"}, body=body)
    except ApiError as error:
        if found := _ANSWER.search(error.message):
            return found[1]
        raise
    return None
