"""Finds out what no hook reports: that a dialog has closed, or that a turn was stopped.

It looks at a run only while one of those may happen unreported.
"""

import anyio

from htmux.broker.broker import Broker
from htmux.tasks.run import DIALOG_PHASES, AgentRun, ToolCall
from htmux.tasks.run_jobs import RunJobs
from htmux.tasks.screens import Screen, ScreenReader, agent_of
from htmux.tasks.store import TaskStore
from htmux.tasks.tracker import TaskTracker

_LOOK_S = 0.7
_SLOW_LOOK_S = 2
_QUICK_LOOKS = 30
_UNSURE_MS = 15_000
_LOOKS_WITHOUT_PROOF = 4
"""How many looks must agree when the screen is all that speaks for a change."""


class ScreenWatcher:
    def __init__(
        self, broker: Broker, store: TaskStore, tracker: TaskTracker, screens: ScreenReader
    ) -> None:
        self._broker = broker
        self._store = store
        self._tracker = tracker
        self._screens = screens
        self.jobs = RunJobs(store, self._needs_watching, self._watch)

    def _needs_watching(self, run: AgentRun) -> bool:
        if run.is_over or not run.process or not (agent := agent_of(run)):
            return False
        if run.has_dialog or run.interrupted_at:
            return True
        if run.is_unknown_since("dialog_closed"):
            return self._broker.now() - run.unknown_since < _UNSURE_MS
        is_readable = run.has_pane or bool(run.transcript)
        return run.phase == "running" and is_readable and not agent.reports_every_stop

    async def _watch(self, run: AgentRun) -> None:
        def what_is_known() -> object:
            return self._store.memory(run).reports, [call.state for call in run.calls]

        shown: list[ToolCall] = []
        was_own_shown = False
        before, looks, agreeing, known = Screen(), 0, 0, what_is_known()
        while self.jobs.is_needed(run):
            looks += 1
            is_quick = looks <= _QUICK_LOOKS or run.interrupted_at
            if looks > 1 or not run.has_dialog:  # a dialog must be seen before a quick Yes ends it
                await anyio.sleep(_LOOK_S if is_quick else _SLOW_LOOK_S)
            if self._follow_transcript(run):
                continue
            calls = [call for call in run.calls if call.has_dialog]
            screen = await self._screens.read_state(run)
            if not self.jobs.is_needed(run):
                return
            is_same = screen.state == "busy" == before.state or screen == before
            agreeing = agreeing + 1 if is_same and what_is_known() == known else 1
            before, known = screen, what_is_known()
            was_own_shown &= run.phase in DIALOG_PHASES
            if screen.state == "dialog":
                shown, was_own_shown = calls, run.phase in DIALOG_PHASES
            elif agreeing > 1:
                self._conclude(run, screen, agreeing, shown, was_own_shown)

    def _follow_transcript(self, run: AgentRun) -> bool:
        """True if the transcript tells enough, so that the screen need not be read."""
        agent = agent_of(run)
        if not agent or not run.transcript or run.phase != "running":
            return False
        if self._store.has(run) and (ending := agent.read_transcript(run.transcript)):
            self._tracker.note_stopped(run, ending["happened"], ending.get("message"))
        return not run.has_dialog and not run.interrupted_at

    def _conclude(
        self,
        run: AgentRun,
        screen: Screen,
        agreeing: int,
        shown: list[ToolCall],
        was_own_shown: bool,
    ) -> None:
        """A working agent's screen moves, so one that is not `busy` and stands still is at rest."""
        agent = agent_of(run)
        is_long_still = agreeing >= _LOOKS_WITHOUT_PROOF
        if screen.state == "unknown":
            if run.interrupted_at and is_long_still and not run.has_dialog:
                self._tracker.note_stopped(run)
            return
        is_silent_stop = is_long_still and agent is not None and not agent.reports_every_stop
        # A dialog that was never seen may not have been drawn yet.
        closed = [it for it in run.calls if it.has_dialog and any(it is each for each in shown)]
        if is_long_still and screen.state == "empty":  # it came and went between two looks
            closed += [it for it in run.calls if it.state == "left_to_agent" and not it.subagent]
        has_own_closed = run.phase in DIALOG_PHASES and (was_own_shown or is_silent_stop)
        has_closed = bool(closed) or has_own_closed or run.is_unknown_since("dialog_closed")
        if has_closed:
            self._tracker.note_dialogs_closed(run, closed, has_own_closed)
        if screen.state == "busy" or run.has_dialog or run.is_at_rest:
            return
        if has_closed or run.interrupted_at or is_silent_stop:
            self._tracker.note_stopped(run)
