"""Whether a batch of removals looks like an accident."""

from dataclasses import dataclass

from syncer.plan.policy import Policy
from syncer.plan.states import Problem

FEW = 5
DELETE_LIMIT = "DeleteLimit"


@dataclass(frozen=True)
class Batch:
    """The removals that one policy has gathered for one member."""

    size: int
    # Removals of the last ten minutes: made, on their way, or still held by the limit. Without
    # the last, the tail of a mass delete would pass as a small batch of its own.
    recent: int
    # Removals whose cause we did not see happen. Those held earlier count too, so that
    # an accident cannot get through in instalments.
    unseen: int
    # Of those, the ones whose source is still on the host.
    standing: int
    # All of the policy's copies on the member.
    copies: int


def hold(batch: Batch, policy: Policy) -> Problem | None:
    limit = policy.spec.delete_limit
    if batch.size + batch.recent > limit:
        return Problem(
            DELETE_LIMIT,
            f"{batch.size + batch.recent} removals in 10 minutes would pass deleteLimit ({limit}).",
        )
    if not batch.unseen:
        return None
    if any(problem.reason == "UnknownKind" for problem in policy.problems):
        return Problem("UnknownKind", "the policy names a kind that the host does not serve.")
    many = batch.unseen > FEW and batch.unseen * 4 > batch.copies
    if many or (batch.unseen >= batch.copies and batch.standing):
        return Problem(
            "UnseenRemoval",
            f"{batch.unseen} of the policy's {batch.copies} copies would go, and we did not see"
            " their sources being deleted or relabelled.",
        )
    return None
