"""A list of choices to move through, pick from and, when it is long, filter by typing."""

from collections.abc import Callable, Iterator

from textual import events
from textual.binding import Binding
from textual.content import Content
from textual.widgets import OptionList

from htmux.model.fields import Choice
from htmux.model.text import fold, visible
from htmux.tui.body import Body
from htmux.tui.widgets import RECOMMENDED, safe_text

LONGEST_UNFILTERED = 9
_DESCRIPTION_CHARACTERS, _DESCRIPTION_LINES = 600, 12
_CUT = Content.styled("… (all of it is above)", "$warning")
PickerState = tuple[str, Choice | None]
"""The filter that was typed, and the marked choice."""


def _description(choice: Choice) -> tuple[list[str], bool]:
    """The lines that a list has room for, and whether there is more."""
    start = (choice.description or "")[: 2 * _DESCRIPTION_CHARACTERS + 2].replace("\r\n", "\n")
    text = visible(start, lines=True)
    lines = text.split("\n", _DESCRIPTION_LINES) if text else []
    if len(text) > _DESCRIPTION_CHARACTERS or len(lines) > _DESCRIPTION_LINES:
        return [lines[0][:60]], True
    return lines, False


def long_choices(choices: list[Choice]) -> Iterator[Body]:
    """The descriptions that are too long for a list, to be shown above it."""
    if texts := [f"{it.label}:\n{it.description}" for it in choices if _description(it)[1]]:
        yield Body("\n\n".join(texts), classes="body")


def choice_label(choice: Choice, mark: Content, is_recommended: bool) -> Content:
    label = mark + safe_text(choice.label)
    if is_recommended:
        label += Content("  ") + RECOMMENDED
    lines, is_cut = _description(choice)
    for line in lines:
        label += Content("\n" + " " * mark.cell_length) + safe_text(line, "$muted")
    return label + _CUT if is_cut else label


class Picker(OptionList):
    BINDINGS = [Binding("backspace", "erase")]

    def __init__(
        self,
        choices: list[Choice],
        label: Callable[[Choice], Content],
        on_pick: Callable[[Choice], object],
        *,
        space_picks: bool = True,
        longest_unfiltered: int = LONGEST_UNFILTERED,
    ) -> None:
        self.choices = choices
        self._label, self._on_pick, self._space_picks = label, on_pick, space_picks
        self._filters = len(choices) > longest_unfiltered
        self._typed = ""
        self._listed: list[Choice] = []
        super().__init__(markup=False, compact=not self._filters, classes="filters" * self._filters)

    def on_mount(self) -> None:
        self.redraw()

    @property
    def current(self) -> Choice | None:
        return None if self.highlighted is None else self._listed[self.highlighted]

    @property
    def state(self) -> PickerState:
        return self._typed, self.current

    @state.setter
    def state(self, state: PickerState) -> None:
        self._typed, marked = state
        self.redraw(marked)

    def redraw(self, highlight: Choice | None = None) -> None:
        kept, scroll_y = highlight or self.current, self.scroll_y
        wanted = fold(self._typed)
        self.highlighted = None
        self._listed = [it for it in self.choices if wanted in fold(f"{it.label}\0{it.id}")]
        self.set_options([self._label(choice) for choice in self._listed])
        self.scroll_y = scroll_y
        if self._listed:
            self.highlighted = self._listed.index(kept) if kept in self._listed else 0
        if self._filters:
            found = f"{visible(self._typed)}▏ {len(self._listed)} of {len(self.choices)}"
            self.border_title = Content(found if self._typed else "type to filter")

    def check_consume_key(self, key: str, character: str | None) -> bool:
        if key == "space":
            return self._space_picks or bool(self._typed)
        if self._filters:
            return character is not None and character.isprintable()
        return key in tuple("123456789"[: len(self.choices)])

    def on_key(self, event: events.Key) -> None:
        if not self.check_consume_key(event.key, event.character):
            return
        event.stop()
        if event.key == "space" and self._space_picks:
            self.action_select()
        elif self._filters:
            self._filter(self._typed + (event.character or ""))
        else:
            self.highlighted = int(event.key) - 1
            self.action_select()

    def on_paste(self, event: events.Paste) -> None:
        if self._filters:
            event.stop()
            self._filter(self._typed + " ".join(event.text.split()))

    def action_erase(self) -> None:
        self._filter(self._typed[:-1])

    def action_select(self) -> None:
        # At once, not by a message: by then the list could have been filtered again.
        if self.current:
            self._on_pick(self.current)

    def _filter(self, typed: str) -> None:
        self._typed, self.highlighted = typed, None
        self.redraw()
