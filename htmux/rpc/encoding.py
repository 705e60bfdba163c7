"""Turns a message into JSON in pieces, so that other calls can run while a long list is sent."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Generic, TypeVar

import msgspec
from msgspec.structs import astuple, replace

_T = TypeVar("_T")
_MOST_ITEMS_AT_ONCE = 4
_PIECE_BYTES = 32 * 1024
_GAP = b"\0"  # which JSON never holds
_IN_PLACE_OF_A_LIST = msgspec.Raw(_GAP)


class LazyList(Sequence[_T], Generic[_T]):
    """A list in a result, whose items are converted only as they are sent."""

    def __init__(self, convert: Callable[[Any], _T], items: list[Any]) -> None:
        self._convert, self._items = convert, items

    def __len__(self) -> int:
        return len(self._items)

    def __getitem__(self, index: Any) -> Any:
        return self._convert(self._items[index])


encode = msgspec.json.Encoder(enc_hook=list).encode


def is_short(message: Any) -> bool:
    """Whether it can be encoded at once: it is no batch, and its result holds no long list."""
    if isinstance(message, list):
        return False
    result = message.get("result")
    members: Iterable[Any] = [result]
    if isinstance(result, msgspec.Struct):
        members = astuple(result)
    elif isinstance(result, dict):
        members = result.values()
    return not any(map(_is_long_list, filter(None, members)))


def encode_in_pieces(message: Any) -> Iterator[bytes]:
    piece = bytearray()
    for part in _parts(message):
        piece += part
        if len(piece) >= _PIECE_BYTES:
            yield bytes(piece)
            piece.clear()
    yield bytes(piece)


def _is_long_list(value: Any) -> bool:
    return type(value) in (list, LazyList) and len(value) > _MOST_ITEMS_AT_ONCE


def _parts(message: Any) -> Iterator[bytes]:
    if isinstance(message, list):
        yield from _list_parts(message, _parts)
        return
    lists = []

    def take_out(value: Any) -> Any:
        if _is_long_list(value):
            lists.append(value)
            return _IN_PLACE_OF_A_LIST
        return value

    result = message.get("result")
    if isinstance(result, msgspec.Struct):
        members = zip(result.__struct_fields__, astuple(result), strict=True)
        result = replace(result, **{name: take_out(value) for name, value in members})
    elif isinstance(result, dict):
        result = {name: take_out(value) for name, value in result.items()}
    else:
        result = take_out(result)
    first, *rest = encode(message | {"result": result} if lists else message).split(_GAP)
    yield first
    for items, following in zip(lists, rest, strict=True):
        yield from _list_parts(items, lambda item: iter([encode(item)]))
        yield following


def _list_parts(
    items: Sequence[Any], parts_of: Callable[[Any], Iterator[bytes]]
) -> Iterator[bytes]:
    for index, item in enumerate(items):
        yield b"," if index else b"["
        yield from parts_of(item)
    yield b"]"
