"""Small GeoTIFFs that have the header of one already checked, read many at a time.

Threads lose more time passing Python to and fro than a small file takes to decode. So one thread
makes all the short calls for a batch of files, and then decodes them while the next takes its turn.
"""

import os
from collections.abc import Iterable, Sequence
from itertools import pairwise, repeat
from operator import lt
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError
from ..threads import turns, workers
from . import drivers
from .tiff_blocks import EMPTY, READ, Header, Layout, end_of_last, live_rows, offsets, read_live

BATCH = 2**25  # bytes of decoded rows, for all workers together
OPEN_FILES = 96  # likewise
SMALL = 2**20  # cells
TINY = 2**17  # cells, below which even one call to decode each file is too many


class Twin(NamedTuple):
    raster: Any
    live: slice
    strips: list[bytes]  # as stored, if they are to be inflated


class Twins:
    """The files that share one header."""

    def __init__(self, header: Header, layout: Layout) -> None:
        self.header, self.layout = header, layout
        self._cells = layout.rows * layout.cols
        possible = layout.codec == "DEFLATE" and layout.unpadded
        # Whether inflating the strips is all it takes. None until that has been tried.
        self._inflates: bool | None = None if possible and self._cells < TINY else False

    @property
    def at_once(self) -> int:
        """How many files make a batch. Large ones gain nothing by it."""
        fit = min(BATCH // (4 * self._cells), OPEN_FILES)
        return fit // workers() if self._cells <= SMALL else 0

    def read(self, paths: Sequence[Path], rows: slice) -> list[tuple[slice, np.ndarray] | None]:
        """Each file's live rows and their stored values, or None if it needs the ordinary read."""
        inflates, opener = self._inflates, drivers.rasters.Raster
        twins: list[Twin | None] = []
        try:
            for path in paths:
                twins.append(self._look(str(path), opener, rows, inflates))
            raws = iter(turns.aside(self._decoded, list(filter(None, twins)), inflates))
        except (InputError, OSError):  # the ordinary read will say which file is at fault
            return [None] * len(paths)
        finally:
            for twin in filter(None, twins):
                twin.raster.close()
        return [(twin.live, next(raws)) if twin else None for twin in twins]

    def _look(self, path: str, opener: Any, rows: slice, inflates: bool | None) -> Twin | None:
        layout = self.layout
        known = EMPTY.get(layout, ())
        file = os.open(path, READ)
        try:
            size = os.fstat(file).st_size
            wanted = size if known or inflates is not False else self.header.length
            data = os.read(file, wanted) if wanted <= 16 * SMALL else b""
        finally:
            os.close(file)
        if not self.header.fits(path, data):
            return None
        raster = opener(path, True)
        edges = None if inflates is False else [*offsets(raster, layout, range(layout.down)), size]
        in_order = edges is None or sum(map(lt, edges, edges[1:])) == layout.down
        if not (in_order and 0 < end_of_last(raster, layout) <= size):
            raster.close()
            return None

        def empty(blocks: range) -> Iterable[bool]:
            places = map(edges.__getitem__, blocks) if edges else offsets(raster, layout, blocks)
            return map(data.startswith, repeat(known), places)

        live = live_rows(layout, rows, empty) if known else rows
        if inflates:
            raster.close()
        # Each runs up to the next, which saves asking for sizes: a stream marks its own end.
        first, end = live.start // layout.block_rows, -(-live.stop // layout.block_rows)
        return Twin(raster, live, [data[a:b] for a, b in pairwise((edges or [])[first : end + 1])])

    def _decoded(self, twins: list[Twin], inflates: bool | None) -> list[np.ndarray]:
        if inflates:
            return _inflated(twins, self.layout)
        raws = []
        for twin in twins:
            raws.append(read_live(twin.raster, self.layout, twin.live))
            twin.raster.close()  # so that the next is decoded into memory that is still in cache
        # A predictor or another byte order shows only in values that vary along a row.
        if inflates is None and raws and len(np.unique(max(raws, key=len)[:, 1:-1])) > 16:
            self._inflates = False
            tried = _inflated(twins, self.layout)
            self._inflates = [raw.tobytes() for raw in raws] == [raw.tobytes() for raw in tried]
        return raws


def _inflated(twins: list[Twin], layout: Layout) -> list[np.ndarray]:
    """The live rows of all the files, from one call for their whole strips and one for the rest."""
    height, short = layout.block_rows, layout.rows % layout.block_rows
    whole: list[bytes] = []
    last: list[bytes] = []
    places = []
    for _, live, strips in twins:
        count = len(strips) - bool(strips and live.stop > layout.rows - short)
        rows_before = len(whole) * height, len(last) * short
        whole += strips[:count]
        last += strips[count:]
        places.append(tuple(map(slice, rows_before, (len(whole) * height, len(last) * short))))
    tops, tails = _rows(whole, height, layout), _rows(last, short, layout)
    raws = []
    for twin, (top, tail) in zip(twins, places, strict=True):
        raw = np.concatenate([tops[top], tails[tail]]) if tail.stop > tail.start else tops[top]
        raws.append(raw[twin.live.start % height :][: twin.live.stop - twin.live.start])
    return raws


def _rows(strips: list[bytes], height: int, layout: Layout) -> np.ndarray:
    size = height * layout.cols * np.dtype(layout.dtype).itemsize
    data = drivers.rasters.inflate(strips, size) if strips else bytearray()
    if data is None or len(data) != size * len(strips):
        raise InputError("a strip is damaged.")
    return np.frombuffer(data, layout.dtype).reshape(-1, layout.cols)
