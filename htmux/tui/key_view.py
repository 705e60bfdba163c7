"""The list of the inbox's own keys."""

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import VerticalScroll
from textual.content import Content

from htmux.tui.widgets import TextView

_KEYS = {
    "In the list": [
        ("j k", "move"),
        ("enter", "open"),
        ("r", "reply"),
        ("/", "search"),
        ("f s", "filter by state, sort"),
        ("p P", "pin the task, its project"),
        ("c d", "complete, delete"),
        ("a", "allowances"),
    ],
    "On a task": [
        ("enter", "send the reply, or queue it"),
        ("F5", "interrupt, and send now"),
        ("F7 F4", "send what is held, unqueue"),
        ("^x ^r", "interrupt, resume"),
        ("^t", "output or conversation"),
    ],
    "Anywhere": [
        ("^l", "go to the list, and back"),
        ("^k", "go to a question's task, and back"),
        ("^o", "go to the tmux pane"),
        ("F2 F3", "history, theme"),
        ("F6", "filter by agent"),
        ("^q", "quit"),
    ],
}


class KeyView(VerticalScroll):
    BINDINGS = [Binding("j", "scroll_down"), Binding("k", "scroll_up")]

    def __init__(self) -> None:
        super().__init__()
        self.display = False
        self.border_title = Content("Keys")

    def compose(self) -> ComposeResult:
        lines = []
        for heading, keys in _KEYS.items():
            lines.append(Content.styled(heading, "bold"))
            lines += [Content.assemble((f"{key:7}", "$primary"), label) for key, label in keys]
            lines.append(Content())
        yield TextView(Content("\n").join(lines[:-1]))
