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
BATCH = 2**22  # bytes inflated in one call
RUN = 1024  # numbers that are found to be all zero together


class Chunks(NamedTuple):
    deflated: list[bytes]  # of little-endian numbers
    shuffled: bool  # every number's first byte, then every second byte...


def from_chunks(
    variable: Variable,
    start: Sequence[int],
    count: Sequence[int],
    fetch: Callable[[list[tuple[int, ...]]], Chunks | None],
    inflate: Callable[[list[bytes], int], bytearray | None],
) -> np.ndarray | None:
    """`fetch` takes chunks' numbers along each axis. Either function gives None to give up."""
    shape, dtype = variable.chunks or (), np.dtype(variable.dtype)
    size = prod(shape) * dtype.itemsize
    if size not in SIZES or sys.byteorder != "little":
        return None
    axes = list(zip(start, count, shape, strict=True))
    needed = list(product(*(range(a // c, (a + n - 1) // c + 1) for a, n, c in axes)))
    slab, batch = np.empty(count, dtype), max(1, BATCH // size)
    for indices in (needed[at : at + batch] for at in range(0, len(needed), batch)):
        chunks = fetch(indices)
        data = chunks and inflate(chunks.deflated, size)
        if not (chunks and data) or len(data) != size * len(indices):
            return None
        values: np.ndarray = np.frombuffer(data, np.uint8)
        if chunks.shuffled:
            values = _unshuffled(values.reshape(len(indices), dtype.itemsize, -1))
        values = values.view(dtype).reshape(-1, *shape)
        if values.size == slab.size and len(indices) == len(needed) and shape[1:] == slab.shape[1:]:
            return values.reshape(count)  # whole chunks, one after the other
        for index, chunk in zip(indices, values, strict=True):
            shifts = [i * c - a for i, (a, _, c) in zip(index, axes, strict=True)]
            spans = [
                (s, max(s, 0), min(s + c, n)) for s, (_, n, c) in zip(shifts, axes, strict=True)
            ]
            part = chunk[tuple(slice(low - s, high - s) for s, low, high in spans)]
            slab[tuple(slice(low, high) for _, low, high in spans)] = part
    return slab


def _unshuffled(planes: np.ndarray) -> np.ndarray:
    """From (chunk, byte, number). A byte at a time is faster than transposing."""
    used = np.maximum.reduceat(planes, np.arange(0, planes.shape[2], RUN), 2).any((0, 1)).tobytes()
    span = slice(RUN * max(used.find(1), 0), RUN * (used.rfind(1) + 1))  # beyond it all is 0
    result = np.zeros((len(planes), planes.shape[2], planes.shape[1]), np.uint8)
    for place in range(planes.shape[1]):
        result[:, span, place] = planes[:, place, span]
    return result.ravel()
