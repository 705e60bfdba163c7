"""Words for the answers that cover more than one permission prompt, for every medium."""

from collections import Counter

from htmux.model.request import Request
from htmux.model.text import attribution

_MINUTE_MS = 60_000
ALLOWANCE_LENGTHS = {
    "5m": 5 * _MINUTE_MS,
    "30m": 30 * _MINUTE_MS,
    "2h": 120 * _MINUTE_MS,
    "8h": 480 * _MINUTE_MS,
    "24h": 1440 * _MINUTE_MS,
}
"""What a person can choose from, in milliseconds."""
ALLOWANCE_REACH = "An allowance covers its folder in every worktree of the same repository."
"""For a list of allowances, which names only the folder in which each was made."""


def describe_places(requests: list[Request]) -> str:
    """Where these prompts wait, ready to show: `api · pane 2 · AGENT (3), web · main`."""
    counts = Counter(attribution(it.workspace, it.surface_name, it.agent_id) for it in requests)
    return ", ".join(
        place + (f" ({count})" if count > 1 else "") for place, count in counts.items()
    )


def describe_allowance(request: Request, revoke: str = "`ht allowance revoke`") -> str:
    """What an allowance made from this prompt would grant."""
    where = "in this folder of every worktree of the repository"
    if not request.branch:  # it may still be a repository, whose branch cannot be read
        where = "in this folder, and in every worktree if it is a repository"
    return (
        f"Allow this now, and let any agent do exactly this without asking, {where}. "
        f"{revoke} ends it early."
    )
