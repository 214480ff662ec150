"""Two short cuts for folders of GeoTIFFs, each resting on a comparison of bytes.

GDAL says where the blocks lie; nothing here interprets the format. A file that the bytes do not
vouch for takes the ordinary read.
"""

import os
from typing import IO, Any, NamedTuple

import numpy as np

PAGE = 32_768  # bytes read at a time
LONGEST = 4096  # a compressed block of zeros is far shorter
CODECS = ("DEFLATE", "LZW", "ZSTD", "PACKBITS")  # whose blocks decode without the rest of the file
OVERRIDES = (".aux.xml", ".msk")  # sidecars that GDAL believes before the file itself
WORLD_FILES = (".tfw", ".tifw", ".wld")

# By kind of block, the bytes of one that GDAL has decoded to zeros.
_empty: dict[tuple, bytes] = {}


class Pages:
    """Small reads from a file, without a system call for each."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._pages: dict[int, bytes] = {}

    def at(self, offset: int, size: int) -> bytes:
        number, start = divmod(offset, PAGE)
        if number not in self._pages:
            self._file.seek(number * PAGE)
            self._pages[number] = self._file.read(PAGE + LONGEST)
        return self._pages[number][start : start + size]

    def head(self) -> bytes:
        return self.at(0, PAGE)


class Layout(NamedTuple):
    """How a single-band GeoTIFF is cut into blocks."""

    codec: str
    dtype: str
    rows: int
    cols: int
    block_rows: int
    block_cols: int

    @property
    def down(self) -> int:
        return -(-self.rows // self.block_rows)

    @property
    def across(self) -> int:
        return -(-self.cols // self.block_cols)


class Header(NamedTuple):
    """A file's bytes before its pixels, except its tables of block offsets and sizes.

    A file with the same ones has the same grid, CRS, unit and nodata. That saves asking GDAL,
    which takes longer to work out a CRS than to decode a small member.
    """

    pieces: tuple[tuple[int, bytes], ...]

    def fits(self, path: str, head: bytes) -> bool:
        return all(head.startswith(piece, at) for at, piece in self.pieces) and not any(
            os.path.exists(path + ending) for ending in OVERRIDES
        )


def header_of(path: str, head: bytes, raster: Any, layout: Layout) -> Header | None:
    """None unless everything that describes the file is in `head`."""
    count = layout.down * layout.across
    blocks = [divmod(index, layout.across) for index in (*range(min(count, 3)), count - 1)]
    offsets = [raster.block_offset(*block) for block in blocks]
    sizes = [raster.block_size(*block) for block in blocks]
    sidecars = [path + end for end in OVERRIDES] + [
        os.path.splitext(path)[0] + e for e in WORLD_FILES
    ]
    if not 0 < offsets[0] <= len(head) or offsets[-1] + sizes[-1] != os.path.getsize(path):
        return None
    head = head[: offsets[0]]
    tables = [_table(head, numbers[:-1], count) for numbers in (offsets, sizes)[count == 1 :]]
    if None in tables or any(map(os.path.exists, sidecars)):
        return None
    edges = [0, *sorted(edge for table in tables if table for edge in table), len(head)]
    return Header(tuple((a, head[a:b]) for a, b in zip(edges[::2], edges[1::2], strict=True)))


def _table(head: bytes, first: list[int], count: int) -> tuple[int, int] | None:
    """Where the list that starts with these numbers lies, if there is just one such place."""
    for width in (8, 4, 2):
        if max(first) < 256**width:
            start = head.find(np.array(first, f"<u{width}").tobytes())
            end = start + width * count
            if start > 0 and end <= len(head):
                again = head.find(head[start : start + width * len(first)], end)
                return (start, end) if again < 0 else None
    return None


def live_rows(raster: Any, pages: Pages, layout: Layout, rows: slice) -> slice:
    """These rows, less the blocks at either end whose bytes prove that they hold only zeros."""
    first, last = rows.start // layout.block_rows, (rows.stop - 1) // layout.block_rows

    def empty(row: int) -> bool:
        for col in range(layout.across):
            known = _empty.get((layout, row == layout.down - 1, col == layout.across - 1))
            if not known or pages.at(raster.block_offset(row, col), len(known)) != known:
                return False
        return True

    while first <= last and empty(first):
        first += 1
    while first < last and empty(last):
        last -= 1
    top = min(rows.stop, max(rows.start, first * layout.block_rows))
    return slice(top, max(top, min(rows.stop, (last + 1) * layout.block_rows)))


def learn_empty(raster: Any, pages: Pages, layout: Layout, rows: slice, raw: np.ndarray) -> None:
    """Remember the bytes of the outermost whole blocks in `raw`, if they decoded to zeros."""
    height = layout.block_rows
    last = layout.down - 1 if rows.stop == layout.rows else rows.stop // height - 1
    for row in {-(-rows.start // height), last} if layout.codec in CODECS else ():
        top, bottom = row * height, min((row + 1) * height, layout.rows)
        if not rows.start <= top < bottom <= rows.stop or raw[top - rows.start, 0]:
            continue
        if not raw[top - rows.start : bottom - rows.start].any():
            for col in {0, layout.across - 1}:
                if 0 < (size := raster.block_size(row, col)) <= LONGEST:
                    kind = (layout, row == layout.down - 1, col == layout.across - 1)
                    _empty[kind] = pages.at(raster.block_offset(row, col), size)
