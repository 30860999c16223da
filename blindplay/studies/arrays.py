"""To and from Arrow's arrays. Its own ways import pandas, which takes longer than to play a small study."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray


def from_numpy(values: NDArray[Any], gaps: bool = True) -> pa.Array:
    """Of numbers or flags. With `gaps`, NaN becomes null."""
    present = _bits(~np.isnan(values)) if gaps and values.dtype.kind == "f" else None
    data = _bits(values) if values.dtype == bool else pa.py_buffer(np.ascontiguousarray(values))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [present, data])


def from_list(values: Sequence[Any], kind: pa.DataType) -> pa.Array:
    """Of numbers, flags, text or lists. None becomes null."""
    present = _bits([value is not None for value in values])
    if pa.types.is_list(kind):
        entries = from_list([entry for value in values for entry in value or ()], kind.value_type)
        return pa.Array.from_buffers(kind, len(values), [present, _offsets(values)], children=[entries])
    if pa.types.is_string(kind):
        texts = [(value or "").encode() for value in values]
        return pa.Array.from_buffers(kind, len(values), [present, _offsets(texts), pa.py_buffer(b"".join(texts))])
    dtype = {pa.bool_(): bool, pa.int64(): np.int64, pa.float64(): np.float64}[kind]
    data = from_numpy(np.array([0 if value is None else value for value in values], dtype)).buffers()[1]
    return pa.Array.from_buffers(kind, len(values), [present, data])


def floats(column: pa.ChunkedArray) -> NDArray[np.float64]:
    """[row, entry], with NaN for null."""
    array = column.combine_chunks()
    flat = (array.flatten() if pa.types.is_list(array.type) else array).cast(pa.float64(), safe=False)
    return pa.record_batch([flat], ["x"]).to_tensor(null_to_nan=True).to_numpy().reshape(len(array), -1)


def _bits(flags: Any) -> pa.Buffer:
    return pa.py_buffer(np.packbits(np.asarray(flags, bool), bitorder="little"))


def _offsets(values: Sequence[Any]) -> pa.Buffer:
    return pa.py_buffer(np.cumsum([0, *(len(value or ()) for value in values)], dtype=np.int32))
