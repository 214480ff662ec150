"""A slab of a NetCDF-4 variable, put together from its deflated chunks.

The NetCDF library decodes on one thread at a time, with a slow zlib. Here it only says where the
chunks are, and each thread inflates its own. Any other storage takes the ordinary read.
"""

import sys
from collections.abc import Callable, Sequence
from itertools import product
from math import prod
from typing import NamedTuple

import numpy as np

from .types import Variable

SIZES = range(2**15, 2**26)  # bytes in a chunk: smaller ones cost more to find than to decode


class Chunk(NamedTuple):
    deflated: bytes  # of little-endian numbers
    shuffled: bool  # every number's first byte, then every second byte...


def from_chunks(
    variable: Variable,
    start: Sequence[int],
    count: Sequence[int],
    fetch: Callable[[tuple[int, ...]], Chunk | None],
    inflate: Callable[[bytes, int], bytes | bytearray | None],
) -> np.ndarray | None:
    """`fetch` takes a chunk's number along each axis. Either function gives None to give up."""
    shape, dtype = variable.chunks or (), np.dtype(variable.dtype)
    size = prod(shape) * dtype.itemsize
    if size not in SIZES or sys.byteorder != "little":
        return None
    axes = list(zip(start, count, shape, strict=True))
    needed = list(product(*(range(a // c, (a + n - 1) // c + 1) for a, n, c in axes)))
    slab = np.empty(count, dtype) if len(needed) > 1 else None
    for index in needed:
        chunk = fetch(index)
        data = chunk and inflate(chunk.deflated, size)
        if not (chunk and data and len(data) == size):
            return None
        values = _unshuffled(data, dtype) if chunk.shuffled else np.frombuffer(data, dtype).copy()
        shifts = [i * c - a for i, (a, _, c) in zip(index, axes, strict=True)]
        spans = [(s, max(s, 0), min(s + c, n)) for s, (_, n, c) in zip(shifts, axes, strict=True)]
        part = values.reshape(shape)[tuple(slice(low - s, high - s) for s, low, high in spans)]
        if slab is None:
            return part if part.size == values.size else part.copy()
        slab[tuple(slice(low, high) for _, low, high in spans)] = part
    return slab


def _unshuffled(data: bytes | bytearray, dtype: np.dtype) -> np.ndarray:
    """A plane of bytes at a time, which is faster than transposing."""
    result = np.empty((len(data) // dtype.itemsize, dtype.itemsize), np.uint8)
    for place, plane in enumerate(np.frombuffer(data, np.uint8).reshape(dtype.itemsize, -1)):
        result[:, place] = plane
    return result.view(dtype).ravel()
