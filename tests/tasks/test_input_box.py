"""Whether an agent's input box holds one text and nothing else."""

from types import SimpleNamespace

import pytest

from htmux.agents import load_agent
from htmux.agents.screen import without_text
from htmux.tasks.pane_writer import _box_holds_only
from htmux.tasks.screens import PaneLook, Screen

CURSOR = "\x1b[7m \x1b[0m"
BOXES = {
    "claude": f"{'─' * 40}\n❯\xa0{{}}{CURSOR}\n{'─' * 40}\n  ? for shortcuts",
    "gemini": f"{'▄' * 40}\n \x1b[35m> \x1b[39m{{}}{CURSOR}\n{'▀' * 40}\n workspace",
    "qwen": f"{'─' * 40}\n\x1b[35m> \x1b[39m{{}}{CURSOR}\u200b\n{'─' * 40}\n  project",
}


@pytest.mark.parametrize("agent", BOXES)
@pytest.mark.parametrize(
    ("draft", "expected"),
    [
        ("Run ls > out ❯ ", True),
        ("Run ls\n   out", True),
        ("Run ls > out now", False),
        ("\n   my own words", False),
    ],
)
def test_other_words_in_the_box_are_noticed(agent, draft, expected):
    screen = BOXES[agent].format(draft)
    assert load_agent(agent).read_screen(screen) == "draft"
    run, look = SimpleNamespace(agent=agent), PaneLook(None, Screen("draft", screen))
    assert _box_holds_only(run, look, "Run ls > out ❯", True) == expected


@pytest.mark.parametrize(("agent", "mark"), [("copilot", "❯ "), ("pi", "")])
def test_a_pasted_reply_does_not_pass_for_a_dialog(agent, mark):
    reply, rule = "Let the user\npress Enter to select it", "─" * 40
    read = load_agent(agent).read_screen
    pasted = f"~/shop\n{rule}\n{mark}Let the user\n  press Enter to select it\n{rule}\nfooter"
    menu = f"~/shop\n{rule}\n1. Yes\n↑↓ move · enter to select\n{rule}\nfooter"
    assert read(pasted) == "dialog"
    assert read(without_text(pasted, reply)) == "draft"
    assert read(without_text(menu, reply)) == "dialog"
