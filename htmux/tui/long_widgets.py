"""Widgets that may be hundreds of thousands of rows high. This module uses Textual's internals."""

from functools import partial
from typing import Any

from textual import layout
from textual._spatial_map import SpatialMap
from textual._styles_cache import StylesCache
from textual.containers import VerticalGroup
from textual.geometry import Region
from textual.widget import Widget

_MOST_ROWS = 500
# Every layout indexes a widget once for each 20 of its rows. Larger cells give the same result.
layout.SpatialMap = partial(SpatialMap, grid_height=_MOST_ROWS)  # type: ignore[attr-defined,assignment]


class _RowCache(StylesCache):
    def set_dirty(self, *regions: Region) -> None:
        """Textual would store the number of each changed row: 16 MB for one long body."""
        if any(region.height > _MOST_ROWS for region in regions):
            self.clear()
        else:
            super().set_dirty(*regions)


class LongWidget(Widget):
    def __init__(self, *children: Widget, **options: Any) -> None:
        super().__init__(*children, **options)
        self._styles_cache = _RowCache()


class LongGroup(VerticalGroup, LongWidget):  # Textual takes the styles of the first base only
    pass
