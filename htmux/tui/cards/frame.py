"""What every card shows, and its size: a heading, a scrolling body, comments and a message."""

import functools
from collections import Counter
from collections.abc import Iterable

from textual import events
from textual.containers import Vertical
from textual.content import Content
from textual.widget import Widget

from htmux.model.request import Request
from htmux.model.text import plural, shorten
from htmux.present.question import Description, describe_comments
from htmux.tui.body import Body
from htmux.tui.cards import heading
from htmux.tui.cards.key_list import KeyList
from htmux.tui.cards.scroll import CardScroll
from htmux.tui.guard import Guard
from htmux.tui.long_widgets import LongGroup
from htmux.tui.widgets import TextView, safe_text

_TITLE_IN_HEADING = 100
_CRAMPED_BELOW = 48
_RULE_FROM_ROWS = 16


class CardArea(LongGroup):
    """A card's head, body or foot. The card is as high as these three together."""

    def on_resize(self) -> None:
        self.query_ancestor(CardFrame).fit()


class CardFrame(Vertical):
    request: Request
    description: Description

    def __init__(self, guard: Guard) -> None:
        super().__init__()
        self._title, self._status_line = TextView(), TextView()
        self._head = CardArea(self._title, self._status_line, classes="head bare")
        self._body_area = CardArea()
        self._scroll = CardScroll(self._body_area, guard, self.show_overflow)
        self._problem = TextView(classes="problem")
        self._overflow = ""
        self._comments: list[str] = []
        self.key_list: KeyList | None = None

    def on_resize(self, event: events.Resize) -> None:
        self.set_class(self.outer_size.width < _CRAMPED_BELOW, "cramped")

    def refuse(self, message: str, problems: dict[str, str] | None = None) -> None:
        self.show_message(safe_text(message[:1].upper() + message[1:], "$error", lines=True))
        for step, offset in enumerate((2, -2, 1, -1, 0), 1):
            self.set_timer(
                step * 0.05, functools.partial(setattr, self.styles, "offset", (offset, 0))
            )

    def show_message(self, content: Content | None) -> None:
        self._problem.show(content)

    def fit(self) -> None:
        heights = (max(area.outer_size.height, 1) for area in self.query(CardArea))
        needed = sum(heights) + self.gutter.height
        room = self.screen.query_one("QuestionView").size.height
        is_short = any(it.has_class("short") for it in self.ancestors)
        blank_row = 0 if is_short else 1  # under the body
        self.set_class(needed - blank_row > room >= _RULE_FROM_ROWS, "overflowing")
        self.styles.height = max(needed, self.key_list.rows + 4 if self.key_list else 0)
        self.show_overflow()

    def show_overflow(self) -> None:
        overflow = ""
        last = self._body_area.children[-1:]
        blank = sum(it.gutter.bottom + it.styles.margin.bottom for it in last)
        if (below := int(self._scroll.max_scroll_y - self._scroll.scroll_y) - blank) > 0:
            overflow = f"▼ {plural(below, 'more line')} · PgDn"
        elif above := int(self._scroll.scroll_y):
            overflow = f"▲ {above:,} above"
        if overflow != self._overflow:
            self._overflow = overflow
            self.border_subtitle = Content.styled(overflow, "bold $warning") if overflow else None

    def _new_comments(self) -> list[Body]:
        drawn, self._comments = self._comments, describe_comments(self.request)
        new = Counter(self._comments) - Counter(drawn)
        return [Body(it, classes="posted") for it in new.elements()]

    def _announce_comment(self) -> None:
        if self._scroll.max_scroll_y - self._scroll.scroll_y > 1:
            latest = " ".join(self._comments[-1][:200].split())
            self.show_message(safe_text(f"▼ {shorten(latest, 100)}", "$secondary"))

    async def _draw(self, body: Iterable[Widget]) -> None:
        request, description, title = self.request, self.description, self.description.title
        self.border_title = heading.tag(description, request.priority)
        self.set_class(description.is_unsafe, "unsafe")
        self._title.show(safe_text(shorten(title, _TITLE_IN_HEADING), "bold"))
        is_long = len(title) > _TITLE_IN_HEADING
        reading = [*([TextView(safe_text(title, "bold"))] if is_long else []), *body]
        self._head.set_class(not reading, "bare")
        self.set_class(request.body_format == "diff", "with-diff")
        to_read = (it for it in reading if isinstance(it, Body) and it.has_class("to-read"))
        self._scroll.to_read = next(to_read, None)
        await self._body_area.mount_all([*reading, *self._new_comments()])

    def _show_status(self, position: int, count: int) -> None:
        deadline = self.request.deadline
        self._status_line.show(heading.status_line(self.description, deadline, position, count))

    def _show_new_comments(self) -> bool:
        """False if there are none."""
        if comments := self._new_comments():
            self._body_area.mount_all(comments)
            self.call_after_refresh(self._announce_comment)
        return bool(comments)
