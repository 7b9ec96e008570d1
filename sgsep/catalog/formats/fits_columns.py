"""How the columns of a FITS table lie in its records, and what their bytes mean."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sgsep.catalog.arrays import plain, to_arrow
from sgsep.catalog.cells import parse_numbers

ReadHeap = Callable[[np.ndarray, np.ndarray], bytes]  # the bytes between starts and stops, joined

STORED_TYPES = {"B": "u1", "I": ">i2", "J": ">i4", "K": ">i8", "E": ">f4", "D": ">f8"}
_ITEM_TYPES = STORED_TYPES | {"L": "S1", "A": "S1", "X": "u1", "P": ">u4", "Q": ">u8"}
_COMPLEX_PARTS = {"C": "E", "M": "D"}
_ASTROPY_NULL = 999999


@dataclass(frozen=True)
class FitsColumn:
    """`repeat` items of type `code`, from byte `offset` of each record."""

    offset: int
    repeat: int
    code: str
    heap_code: str
    keywords: Mapping[str, Any]  # TUNIT, TNULL and the like, without their number

    @classmethod
    def from_keywords(cls, keywords: Mapping[str, Any], offset: int) -> "FitsColumn":
        form = re.match(r"\s*(\d*)([LXBIJKAEDCM]|[PQ](?=([LXBIJKAEDCM])))", keywords["TFORM"])
        if not form:
            raise ValueError(f"unknown column format {keywords['TFORM']!r}")
        repeat, code = int(form[1] or 1), form[2]
        if code in "CMPQ":  # pairs: real and imaginary, or length and offset
            repeat *= 2
        return cls(offset, repeat, _COMPLEX_PARTS.get(code, code), form[3] or "", keywords)

    @property
    def size(self) -> int:
        if self.code == "X":
            return math.ceil(self.repeat / 8)
        return self.repeat * np.dtype(_ITEM_TYPES[self.code]).itemsize

    @property
    def dimensions(self) -> list[int]:
        """TDIM's lengths, the fastest-varying first."""
        lengths = [int(length) for length in re.findall(r"\d+", str(self.keywords.get("TDIM")))]
        return lengths if lengths and math.prod(lengths) == self.repeat else [self.repeat]

    def decode(self, records: np.ndarray, heap: ReadHeap) -> pa.Array:
        """This column of some records, which are rows of bytes."""
        if not self.size:
            return pa.nulls(len(records))
        raw = records[:, self.offset : self.offset + self.size]
        if self.heap_code:
            return self._from_heap(records, heap)
        if self.code == "X":
            items = np.unpackbits(raw, axis=1, count=self.repeat).view(bool)
        else:
            items = raw.view(
                f"S{self.dimensions[0]}" if self.code == "A" else _ITEM_TYPES[self.code]
            )
        values = self._values(items.reshape(-1))
        count = items.shape[1]
        return values if count == 1 else pa.FixedSizeListArray.from_arrays(values, count)

    def _values(self, stored: np.ndarray) -> pa.Array:
        if self.code == "A":
            stored = np.ascontiguousarray(stored)
            has_spaces = (stored.view(np.uint8) == ord(" ")).any()
            return pc.ascii_rtrim(to_arrow(stored), " ") if has_spaces else to_arrow(stored)
        if stored.dtype.kind == "S":
            return pa.array(stored == b"T", mask=(stored != b"T") & (stored != b"F"))
        values = stored = stored.astype(stored.dtype.newbyteorder("="))
        scale, zero = self.keywords.get("TSCAL", 1), self.keywords.get("TZERO", 0)
        null = self.keywords.get("TNULL") if stored.dtype.kind in "iu" else None
        if scale == 1 and stored.dtype.kind in "iu" and zero == sign_offset(stored.dtype):
            values = flip_sign(stored)
            # The standard gives TNULL as stored, but astropy writes it as read.
            fits_stored = isinstance(null, int) and null in _range(stored.dtype)
            if not fits_stored or null == _ASTROPY_NULL % 256**stored.itemsize:
                stored = values
        elif (scale, zero) != (1, 0):
            values = stored.astype(np.float64) * scale + zero
        return pa.array(values, mask=stored == null if isinstance(null, int) else None)

    def heap_spans(self, records: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where each row's array starts and stops in the heap."""
        raw = records[:, self.offset : self.offset + self.size]
        counts, starts = raw.view(_ITEM_TYPES[self.code]).astype(np.int64).T[:2]
        if self.heap_code == "X":
            counts = (counts + 7) // 8
        return starts, starts + counts * self._heap_item.itemsize * (1 + (self.heap_code in "CM"))

    @property
    def _heap_item(self) -> np.dtype:
        return np.dtype(_ITEM_TYPES[_COMPLEX_PARTS.get(self.heap_code, self.heap_code)])

    def _from_heap(self, records: np.ndarray, heap: ReadHeap) -> pa.Array:
        starts, stops = self.heap_spans(records)
        content = heap(starts, stops) if len(records) else b""
        ends = np.append(0, np.cumsum(stops - starts))
        if self.heap_code == "A":
            cells = [content[start:stop].rstrip(b"\0 ") for start, stop in pairwise(ends)]
            return plain(pa.array(cells, pa.binary()))
        values = self._values(np.frombuffer(content, self._heap_item))
        return pa.ListArray.from_arrays(ends // self._heap_item.itemsize, values)


class AsciiColumn(FitsColumn):
    """A column of an ASCII table: `repeat` characters. A blank cell is null, as VizieR means it."""

    @classmethod
    def from_keywords(cls, keywords: Mapping[str, Any], offset: int) -> "AsciiColumn":
        form = re.match(r"\s*[AIFED](\d+)", keywords["TFORM"])
        if not form:
            raise ValueError(f"unknown column format {keywords['TFORM']!r}")
        return cls(keywords["TBCOL"] - 1, int(form[1]), "A", "", keywords)

    def decode(self, records: np.ndarray, heap: ReadHeap) -> pa.Array:
        text, form = super().decode(records, heap), self.keywords["TFORM"].strip()
        cells = pc.ascii_ltrim(text, " ")
        nulls = pa.array(["", str(self.keywords.get("TNULL", "")).strip()])
        cells = pc.if_else(pc.is_in(cells, nulls), None, text if form[0] == "A" else cells)
        scale, zero = self.keywords.get("TSCAL", 1), self.keywords.get("TZERO", 0)
        if form[0] == "A":
            return cells
        if form[0] == "I" and (scale, zero) == (1, 0):
            return pc.ascii_ltrim(cells, "+").cast(pa.int64())
        numbers, first_bad = parse_numbers(cells)
        if first_bad is not None:
            raise ValueError(f"column {self.keywords.get('TTYPE')!r} holds {cells[first_bad]}")
        implied = 10.0 ** int(form.partition(".")[2] or 0)  # Fortran's rule for a missing point
        numbers = pc.if_else(pc.match_substring(cells, "."), numbers, pc.divide(numbers, implied))
        return pc.add(pc.multiply(numbers, float(scale)), float(zero))


def sign_offset(stored: np.dtype) -> int:
    """The TZERO by which FITS turns this stored type into its twin of the other signedness."""
    return -128 if stored.itemsize == 1 else 2 ** (8 * stored.itemsize - 1)


def flip_sign(values: np.ndarray) -> np.ndarray:
    """Add or remove that offset exactly, never passing through a float."""
    unsigned = values.view(f"u{values.itemsize}")
    flipped = unsigned ^ unsigned.dtype.type(2 ** (8 * values.itemsize - 1))
    return flipped if values.dtype.kind == "i" else flipped.view(f"i{values.itemsize}")


def _range(dtype: np.dtype) -> range:
    return range(np.iinfo(dtype).min, np.iinfo(dtype).max + 1)
