"""Sets the tmux options that hold the pills' counts, wherever the snapshot has another value."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from htmux.channels.tmux.commands import Command
from htmux.channels.tmux.pill_formats import agent_pills
from htmux.channels.tmux.snapshot import Client, Pane, Snapshot
from htmux.channels.tmux.unseen_tasks import Need
from htmux.model.request import Request

_NARROWEST = 5


def why_no_pills(client: Client) -> str:
    """A key of `status_line.FAULTS`, or empty if the client draws the total."""
    if not client.height:
        return "control"
    return "small" if client.height < 2 or client.width < _NARROWEST else client.status_fault


def changes(
    snapshot: Snapshot,
    placed: list[tuple[list[Request], Pane | None]],
    held: set[str],
    agents: list[tuple[Need, Pane]],
) -> Iterator[Command]:
    """`placed` has each surface's questions and notices, with its pane if that is on this server.

    `held` has the windows in which an answer waits for the send key. `agents` has what each
    unseen task needs, with its pane.
    """
    questions: Counter[str | None] = Counter()
    notices: Counter[str | None] = Counter()
    asking: defaultdict[str, set[int]] = defaultdict(set)
    urgent: Counter[str | None] = Counter()
    for requests, pane in placed:
        priorities = [it.priority for it in requests if it.rules.takes_answer]
        window = pane.window if pane else None
        questions[window] += len(priorities)
        notices[window] += len(requests) - len(priorities)
        urgent[window] += priorities.count("xhigh")
        if pane and priorities and pane.window_panes > 1:
            asking[pane.window].add(pane.index)
    windows: defaultdict[str, set[str]] = defaultdict(set)
    for pane in snapshot.rows:
        windows[pane.session].add(pane.window)

    for window, pane in {pane.window: pane for pane in snapshot.rows}.items():
        scope = ("-w", "-t", window)
        yield from _set(scope, "@ht_pending", pane.pending, questions[window])
        yield from _set(scope, "@ht_notices", pane.notices, notices[window])
        yield from _set(scope, "@ht_held", pane.held, int(window in held))
        yield from _set(scope, "@ht_urgent", pane.urgent, urgent[window])
        needs = Counter(need for need, its_pane in agents if its_pane.window == window)
        yield from _set(scope, "@ht_agents", pane.agents, agent_pills(needs))
        indexes = ",".join(map(str, sorted(asking[window])))
        yield from _set(scope, "@ht_panes", pane.asking, indexes and f"pane {indexes}")
    for session, pane in {pane.session: pane for pane in snapshot.rows}.items():
        for option, current, counts in (
            ("@ht_elsewhere", pane.elsewhere, questions),
            ("@ht_notices_elsewhere", pane.notices_elsewhere, notices),
            ("@ht_urgent_elsewhere", pane.urgent_elsewhere, urgent),
        ):
            here = sum(counts[window] for window in windows[session])
            yield from _set(("-t", session), option, current, counts.total() - here)
        for option, current, left_out in (
            ("@ht_agents_elsewhere", pane.agents_elsewhere, windows[session]),
            ("@ht_agents_waiting", pane.agents_waiting, set[str]()),
        ):
            needs = Counter(need for need, its_pane in agents if its_pane.window not in left_out)
            yield from _set(("-t", session), option, current, agent_pills(needs, is_total=True))
        yield from _set(("-t", session), "@ht_urgent_waiting", pane.urgent_waiting, urgent.total())
        yield from _set(("-t", session), "@ht_waiting", pane.waiting, questions.total())
        yield from _set(
            ("-t", session), "@ht_notices_waiting", pane.notices_waiting, notices.total()
        )


def _set(scope: tuple[str, ...], option: str, current: str, wanted: int | str) -> Iterator[Command]:
    if not wanted and current:
        yield ("set-option", "-qu", *scope, option)
    elif wanted and str(wanted) != current:
        yield ("set-option", "-q", *scope, option, wanted)
