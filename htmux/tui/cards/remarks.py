"""The boxes for what a person adds to a question: a note, files, and a comment."""

from collections.abc import Callable

from textual.containers import VerticalGroup
from textual.widget import Widget
from textual.widgets import Input

from htmux.model import fields
from htmux.model.draft import WHOLE_ANSWER, Draft
from htmux.tui.controls.paths import PathPicker
from htmux.tui.widgets import line_box

VALUE = "value"
"""The id of the one field of a question that is not a form."""


class CommentBox(VerticalGroup):
    """The card does not hear its Enter, which must not answer."""

    def __init__(self, on_enter: Callable[[str], None]) -> None:
        self.box = line_box(placeholder="a comment; enter posts it and answers nothing")
        super().__init__(self.box)
        self._post = on_enter

    def on_input_submitted(self, event: Input.Submitted) -> None:
        event.stop()
        self._post(self.box.value)


class Remarks:
    """Each box is made only when it is wanted, to keep a new card quick to draw."""

    def __init__(self, card: Widget, before: Widget, on_comment: Callable[[str], None]) -> None:
        self.note: Input | None = None
        self.files: PathPicker | None = None
        self.comment: CommentBox | None = None
        self._card, self._before, self._on_comment = card, before, on_comment

    def holds(self, widget: Widget) -> bool:
        return any(it in widget.ancestors_with_self for it in (self.note, self.files, self.comment))

    def add_to(self, draft: Draft) -> Draft:
        if self.note and self.note.value:
            draft.notes[VALUE] = self.note.value
        if self.files and (files := self.files.get()):
            draft.files[WHOLE_ANSWER] = files
        if self.comment and self.comment.box.value:  # not posted, so it goes with the answer
            draft.comment = " ".join(filter(None, (draft.comment, self.comment.box.value)))
        return draft

    async def restore(self, draft: Draft, *, is_form: bool) -> None:
        """A form has boxes of its own for notes and for a comment."""
        if not is_form and (note := draft.notes.get(VALUE)):
            _put(await self.open_note(), note)
        if not is_form and draft.comment:
            _put(await self.open_comment(), draft.comment)
        if files := draft.files.get(WHOLE_ANSWER):
            await self.open_files()
            assert self.files
            self.files.put(files)

    async def open_note(self) -> Input:
        if not self.note:
            self.note = line_box(placeholder="a note to go with the answer", classes="note")
            await self._card.mount(self.note, before=self._before)
        return self.note

    async def open_files(self) -> Input:
        if not self.files:
            self.files = PathPicker(fields.File(id="files", prompt="Files"))
            self._card.add_class("attaching")
            await self._card.mount(self.files, before=self._before)
        return self.files.query(Input).first()

    async def open_comment(self) -> Input:
        if not self.comment:
            self.comment = CommentBox(self._on_comment)
            await self._card.mount(self.comment, before=self._before)
        self.comment.display = True
        return self.comment.box

    def clear_comment(self, posted: str) -> None:
        if self.comment and self.comment.box.value == posted:
            # If it has the focus, the person has opened it again and is about to type.
            self.comment.box.value, self.comment.display = "", self.comment.has_focus_within


def _put(box: Input, text: str) -> None:
    box.value, box.cursor_position = text, len(text)
