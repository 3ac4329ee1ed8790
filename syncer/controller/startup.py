"""Mistakes in flags that only the clusters can reveal. They end the run as bad usage."""

from syncer.controller.session import Session
from syncer.errors import AlreadyReported, InputError
from syncer.plan.policy import compile_policy
from syncer.sync.engine import Engine

_FATAL = ("MemberIsHost", "DuplicateMember")


def check_flag_policy(session: Session) -> None:
    """A policy in a file or on the host waits instead: its kinds may be installed later."""
    if policy := session.inputs.flag_policy:
        for problem in compile_policy(policy, session.host.catalog).problems:
            cause = problem.message.partition(": ")[2]
            cause = cause.replace('namespaces or namespaceSelector; all is ["*"]', "-n or -A")
            raise InputError(f"--kinds: {cause}")


async def refuse_flag_members(session: Session, engine: Engine) -> None:
    """Only at their first contact: a member that comes up later must not stop the others."""
    names = {member.metadata.name for member in session.inputs.flag_members}
    while names:
        await engine.changed.wait()
        for name in list(names):
            member = engine.members[name]
            if member.problem and member.problem.reason in _FATAL:
                raise AlreadyReported
            if member.problem or member.cluster.up:
                names.discard(name)
