"""Reads an agent's screen, as `tmux capture-pane -p -e` gives it."""

from __future__ import annotations

import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Literal

    ScreenState = Literal["empty", "draft", "dialog", "busy", "unknown"]
    """What an agent shows. `empty` and `draft` are its input box, while no turn runs."""

_ESCAPE_CODE = r"\x1b\[([0-9;:]*)m|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)|[\x0e\x0f]"
_BOX_EDGES = " \xa0│┃❯›>*"
# A program that draws its own cursor draws it on the first letter of a placeholder.
_CURSOR_BEFORE_DIM = r"\x1b\[7m(?:\x1b\[[0-9;]*m)*[^\x1b\n](?=\x1b\[(?:0;)?2m)"


def screen_rows(screen: str, *, without_dim: bool = False) -> list[str]:
    """Its rows as plain text. `without_dim` leaves out dim text, such as a placeholder."""
    kept, is_dim = [], False
    if without_dim:
        screen = re.sub(_CURSOR_BEFORE_DIM, "", screen)
    for index, piece in enumerate(re.split(_ESCAPE_CODE, screen)):
        if index % 2 == 0:
            kept.append("\n" * piece.count("\n") if is_dim and without_dim else piece)
        elif piece is not None:
            is_dim = _is_dim_after(piece, is_dim)
    return [row.rstrip() for row in "".join(kept).rstrip().split("\n")]


def without_text(screen: str, text: str) -> str:
    """Masks the rows that show all of `text`. Rows with only a part of it may be a dialog's."""
    rows, plain, wanted = screen.split("\n"), screen_rows(screen), _without_edges(text)
    start, end = "".join(map(_without_edges, plain)).rfind(wanted), 0
    for at, row in enumerate(plain if start >= 0 else ()):
        begin, end = end, end + len(_without_edges(row))
        if start <= begin < end <= start + len(wanted):
            rows[at] = row.replace(row.strip(_BOX_EDGES), "x", 1)
    return "\n".join(rows)


def last_row_matching(rows: list[str], pattern: str) -> int | None:
    return next((at for at in reversed(range(len(rows))) if re.match(pattern, rows[at])), None)


def any_row_matches(rows: list[str], pattern: str) -> bool:
    return last_row_matching(rows, pattern) is not None


def _without_edges(text: str) -> str:
    return re.sub(rf"[\s{_BOX_EDGES}]", "", text)


def _is_dim_after(codes: str, is_dim: bool) -> bool:
    for code in re.sub(r"[345]8;(5;\d+|2;\d+;\d+;\d+)", "colour", codes).split(";"):
        is_dim = code == "2" or (is_dim and code not in ("", "0", "22"))
    return is_dim
