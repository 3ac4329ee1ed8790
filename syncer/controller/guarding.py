"""Connects the guard to a run: the webhook for its whole life, and the keepers to each engine."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from syncer.controller.options import RunOptions
from syncer.controller.session import Session
from syncer.sync.engine import Engine


class Guarding:
    def __init__(self, session: Session) -> None:
        self._session = session

    async def keep(self, engine: Engine) -> None:
        """Keeps the guards on the engine's members, until cancelled."""

    async def settle(self, timeout: float) -> None:
        """Returns once each guard is enforced, or its member says why not."""


@asynccontextmanager
async def open_guarding(session: Session, run: RunOptions) -> AsyncIterator[Guarding]:
    yield Guarding(session)
