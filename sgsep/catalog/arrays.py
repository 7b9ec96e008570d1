"""Between NumPy's arrays and Arrow's, which carry columns from every reader to every writer.

Text is carried as its bytes, in Arrow's `string`, even where an old file's are not UTF-8.
"""

import math
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_BYTE_TYPES = (pa.binary(), pa.large_binary(), pa.binary_view())
_TEXT_TYPES = (pa.string(), pa.large_string(), pa.string_view())


def is_vector(kind: pa.DataType) -> bool:
    return isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def is_bytes(kind: pa.DataType) -> bool:
    return kind in _BYTE_TYPES or pa.types.is_fixed_size_binary(kind)


def is_text(kind: pa.DataType) -> bool:
    return kind in _TEXT_TYPES or is_bytes(kind)


def stored_type(kind: pa.DataType) -> pa.DataType:
    """The type of the values behind an extension type or a dictionary's codes."""
    kind = getattr(kind, "storage_type", kind)
    return kind.value_type if pa.types.is_dictionary(kind) else kind


def item_type(kind: pa.DataType) -> pa.DataType:
    """The type of a vector's elements. A scalar is its own."""
    return kind.value_type if is_vector(kind) else kind


def vector_type(like: pa.DataType, item: pa.DataType) -> pa.DataType:
    return pa.list_(item, getattr(like, "list_size", -1))


def plain(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """One contiguous array, with each of Arrow's ways to hold text turned into `string`."""
    if isinstance(column, pa.ChunkedArray):
        column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    if isinstance(column, pa.ExtensionArray):
        column = column.storage
    if isinstance(column, pa.DictionaryArray):
        column = column.dictionary_decode()
    kind = column.type
    if pa.types.is_primitive(kind) and not pa.types.is_null(kind):
        return column.cast(pa.float32()) if pa.types.is_float16(kind) else column
    if is_bytes(kind):
        return column.cast(pa.binary()).view(pa.string())
    return column.cast(pa.string()) if is_text(kind) or pa.types.is_null(kind) else column


def is_utf8(column: pa.Array | pa.ChunkedArray) -> bool:
    try:
        column.validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True


def readable(text: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """The text with an escape, such as \\xe9, for each byte that is not UTF-8."""
    if is_utf8(text):
        return text
    cells = text.cast(pa.binary()).to_pylist()
    return pa.array([c if c is None else c.decode(errors="backslashreplace") for c in cells])


def to_arrow(values: np.ndarray) -> pa.Array:
    """An array, masked or not, in native byte order. Further dimensions become one vector."""
    if values.ndim > 1:
        size = math.prod(values.shape[1:])
        return pa.FixedSizeListArray.from_arrays(to_arrow(values.reshape(-1)), size)
    mask = np.ma.getmaskarray(values) if hasattr(values, "mask") else None
    data = np.asarray(values)
    if data.dtype.kind == "c":
        return to_arrow(np.stack([data.real, data.imag], axis=1))
    if data.dtype.kind in "OT":
        return _from_objects(data.astype(object), mask)
    if data.dtype.kind == "V":
        return pa.array(data.tolist(), pa.binary(), mask)
    data = np.asarray(data, data.dtype.newbyteorder("="))
    if data.dtype.kind == "U" and data.itemsize:
        points = np.ascontiguousarray(data).view(np.uint32)
        if points.max(initial=0) < 128:  # Arrow encodes cell by cell, ten times slower
            data = points.astype(np.uint8).view(f"S{data.itemsize // 4}")
    if data.dtype.kind == "S" and data.itemsize and mask is None:
        content = np.ascontiguousarray(data).view(np.uint8)
        if content.min(initial=1):  # no cell is padded, so their bytes stand as Arrow wants them
            kind, buffers = pa.binary(data.itemsize), [None, pa.py_buffer(content)]
            return plain(pa.Array.from_buffers(kind, len(data), buffers))
    try:
        return plain(pa.array(data, mask=mask))
    except UnicodeError:
        return plain(pa.array(np.strings.encode(data, "utf-8", "surrogateescape"), mask=mask))


def to_numpy(column: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """The inverse of `to_arrow`: a masked array if there are nulls."""
    if pa.types.is_dictionary(column.type) and len(column) and not column.null_count:
        coded = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
        return to_numpy(coded.dictionary)[coded.indices.to_numpy()]
    column = plain(column)
    kind = column.type
    if pa.types.is_fixed_size_list(kind) and not pa.types.is_nested(kind.value_type):
        return to_numpy(elements(column)).reshape(len(column), kind.list_size)
    if pa.types.is_string(kind) and not is_utf8(column):
        values = np.fromiter(column.view(pa.binary()).to_pylist(), object, len(column))
    elif pa.types.is_nested(kind):
        values = np.fromiter(column.to_pylist(), object, len(column))
    elif pa.types.is_timestamp(kind) or pa.types.is_duration(kind):
        values = column.to_numpy(zero_copy_only=False)
    elif pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind):
        filler = np.nan if pa.types.is_floating(kind) else pa.scalar(0).cast(kind)
        filled = column.fill_null(filler) if column.null_count else column
        values = filled.to_numpy(zero_copy_only=False)
    else:
        values = column.cast(pa.string()).fill_null("").to_numpy(zero_copy_only=False).astype(str)
    if column.null_count:
        return np.ma.MaskedArray(values, column.is_null().to_numpy(zero_copy_only=False))
    return values


def elements(vectors: pa.FixedSizeListArray) -> pa.Array:
    """All the elements, row after row. A null row gives null elements."""
    size = vectors.type.list_size
    values = vectors.values.slice(vectors.offset * size, len(vectors) * size)
    if not vectors.null_count:
        return values
    present = np.repeat(vectors.is_valid().to_numpy(zero_copy_only=False), size)
    return pc.if_else(present, values, None)


def with_elements(vectors: pa.Array, change: Callable[[pa.Array], pa.Array]) -> pa.Array:
    """Vectors of the same lengths, whose elements are `change` of these ones'."""
    if pa.types.is_fixed_size_list(vectors.type):
        size = vectors.type.list_size
        return pa.FixedSizeListArray.from_arrays(change(elements(vectors)), size)
    ends = np.cumsum(pc.list_value_length(vectors).fill_null(0))
    values = change(vectors.flatten())
    return pa.ListArray.from_arrays(np.append(0, ends), values, mask=vectors.is_null())


def masked(column: pa.Array | pa.ChunkedArray, mask: pa.Array | pa.ChunkedArray) -> pa.Array:
    """The column with null wherever the mask, of the same shape, is true."""
    column, mask = plain(column), plain(mask)
    if is_vector(column.type):
        return with_elements(column, lambda values: masked(values, mask.flatten()))
    return pc.if_else(mask, None, column)


def _from_objects(data: np.ndarray, mask: np.ndarray | None) -> pa.Array:
    items = [item.tolist() if isinstance(item, np.ndarray) else item for item in data]
    for row in () if mask is None else np.flatnonzero(mask):
        items[row] = None
    sample = next((item for item in data if isinstance(item, np.ndarray) and item.size), None)
    is_numbers = sample is not None and sample.ndim == 1 and sample.dtype.kind in "iuf"
    kind = pa.list_(to_arrow(np.asarray(sample)[:0]).type) if is_numbers else None
    try:
        return plain(pa.array(items, kind, from_pandas=True))
    except (pa.ArrowException, OverflowError):  # mixed types, or integers beyond 64 bits
        return pa.array([None if item is None else str(item) for item in items])
