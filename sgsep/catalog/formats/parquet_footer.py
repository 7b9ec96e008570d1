"""A Parquet file's footer as Thrift's compact protocol stores it, which pyarrow cannot edit.

Only the outer structs and lists are opened. Everything else stays as its bytes, so fields that a
later version of the format adds are carried through.
"""

import io
from typing import Any, BinaryIO

from sgsep.errors import CatalogError

_TRUE, _FALSE, _BYTE, _I16, _I32, _I64, _DOUBLE, _BINARY, _LIST, _SET, _MAP, _STRUCT = range(1, 13)
_LONG_LIST = 15
_MAGIC, _TAIL_BYTES = b"PAR1", 8

# A struct is {number: [type, value]}, and a list is (type, [value, ...]).
Struct = dict[int, list[Any]]


def read_footer(file: BinaryIO, depth: int) -> tuple[int, Struct]:
    """Where the footer begins, and its content, opened to so many levels."""
    file.seek(-_TAIL_BYTES, io.SEEK_END)
    size = int.from_bytes(file.read(4), "little")
    start = file.seek(-_TAIL_BYTES - size, io.SEEK_END)
    return start, _Reader(file.read(size)).value(_STRUCT, depth)


def write_footer(file: BinaryIO, footer: Struct) -> None:
    size = file.write(_encoded(footer))
    file.write(size.to_bytes(4, "little") + _MAGIC)


def items(struct: Struct, number: int) -> list[Any]:
    """Those of a field that is a list. It may be changed in place."""
    return struct[number][1][1]


def integer(struct: Struct, number: int) -> int:
    """A field that is not negative, or 0 if it is absent."""
    return _Reader(struct[number][1]).varint() >> 1 if number in struct else 0


def add_to(struct: Struct, number: int, amount: int) -> None:
    """Add to a field, unless it is absent or 0, which means unknown."""
    if value := integer(struct, number):
        struct[number][1] = _varint((value + amount) << 1)


class _Reader:
    def __init__(self, content: bytes) -> None:
        self._content, self._place = content, 0

    def value(self, kind: int, depth: int) -> Any:
        start = self._place
        if _I16 <= kind <= _I64:
            self.varint()
        elif kind == _BINARY:
            size = self.varint()
            self._place += size
        elif kind <= _DOUBLE:
            self._place += 8 if kind == _DOUBLE else 1
        else:
            found = self._struct(depth - 1) if kind == _STRUCT else self._list(kind, depth - 1)
            if depth > 0:
                return found
        return self._content[start : self._place]

    def varint(self) -> int:
        value = shift = 0
        while (byte := self._byte()) > 127:
            value, shift = value | (byte & 127) << shift, shift + 7
        return value | byte << shift

    def _struct(self, depth: int) -> Struct:
        fields, number = {}, 0
        while header := self._byte():
            step, kind = divmod(header, 16)
            number = number + step if step else self.varint() >> 1
            # The type of a field that is true or false is also its value.
            fields[number] = [kind, b"" if kind <= _FALSE else self.value(kind, depth)]
        return fields

    def _list(self, kind: int, depth: int) -> tuple[int, list[Any]]:
        if kind not in (_LIST, _SET):
            raise CatalogError(f"A Parquet footer has a field of the unknown type {kind}.")
        count, item = divmod(self._byte(), 16)
        count = self.varint() if count == _LONG_LIST else count
        return item, [self.value(item, depth) for _ in range(count)]

    def _byte(self) -> int:
        self._place += 1
        return self._content[self._place - 1]


def _encoded(value: Any) -> bytes:
    if isinstance(value, bytes):
        return value
    if isinstance(value, tuple):
        kind, values = value
        count = _varint(len(values)) if len(values) >= _LONG_LIST else b""
        head = bytes([min(len(values), _LONG_LIST) << 4 | kind]) + count
        return b"".join([head, *map(_encoded, values)])
    parts, last = [], 0
    for number, (kind, content) in sorted(value.items()):
        step, last = number - last, number
        head = bytes([step << 4 | kind]) if step < 16 else bytes([kind]) + _varint(number << 1)
        parts += [head, _encoded(content)]
    return b"".join([*parts, b"\0"])


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + _varint(value >> 7)
