"""A NetCDF-4 variable's deflated chunks, taken from where in the file GDAL says they lie."""

from collections.abc import Callable
from functools import cached_property
from math import prod
from typing import IO, Any, NamedTuple

from ....errors import InputError
from ..chunks import Chunks, Index
from ..types import Variable
from .netcdf_contents import FINDS_CHUNKS

DEFLATED, SHUFFLED = {"COMPRESSION=DEFLATE", "ENDIANNESS=LITTLE"}, "FILTER=SHUFFLE"
OLDER_FORMATS = {b"\x89HDF\r\n\x1a\n%c" % version for version in range(3)}
MOST_AHEAD = 256  # chunks along the first axis


class Place(NamedTuple):
    offset: int
    size: int
    shuffled: bool


class StoredChunks:
    """`blocks` asks GDAL about chunks."""

    def __init__(
        self, variable: Variable, blocks: Callable[[list[Index]], list], file: IO[bytes]
    ) -> None:
        self._blocks, self._file = blocks, file
        chunks = variable.chunks or variable.shape
        self._counts = [-(-size // part) for size, part in zip(variable.shape, chunks, strict=True)]
        # GDAL finds a chunk by going through them all, which for many small ones costs too much.
        self._worthwhile = FINDS_CHUNKS and 2 * prod(variable.shape) <= prod(chunks) ** 2
        self._places: dict[Index, Place | None] = {}
        self._next, self._ahead = -1, 1

    def fetch(self, indices: list[Index]) -> Chunks | None:
        """None unless they are all deflated, and at most shuffled besides."""
        if not (self._worthwhile and self._in_order):
            return None
        if not all(map(self._places.__contains__, indices)):
            self._locate(indices)
        first, deflated = self._places.get(indices[0]), []
        for place in map(self._places.get, indices):
            if not (place and first) or place.shuffled != first.shuffled:
                return None
            self._file.seek(place.offset)
            deflated.append(self._file.read(place.size))
        return first and Chunks(deflated, first.shuffled)

    @cached_property
    def _in_order(self) -> bool:
        """GDAL 3.12 counts its way along the file's list of chunks, and may end on the wrong one.

        The list skips unwritten chunks, so it must be long enough to reach the last. In HDF5's
        newest format it may also take the axes in another order.
        """
        self._file.seek(0)
        if self._file.read(9) not in OLDER_FORMATS and sum(n > 1 for n in self._counts) > 1:
            return False
        return bool(self._found([tuple(count - 1 for count in self._counts)]))

    def _locate(self, indices: list[Index]) -> None:
        """Asking takes the lock, so ask further ahead each time that a reader goes straight on."""
        first = indices[0][0]
        straight_on = first == self._next and len(indices) == 1
        self._ahead = min(16 * self._ahead, MOST_AHEAD) if straight_on else 1
        self._next = min(max(first + self._ahead, indices[-1][0] + 1), self._counts[0])
        rests = dict.fromkeys(at[1:] for at in indices)
        self._places = self._found([(n, *rest) for n in range(first, self._next) for rest in rests])

    def _found(self, indices: list[Index]) -> dict[Index, Place | None]:
        try:
            return dict(zip(indices, map(_place, self._blocks(indices)), strict=True))
        except InputError:
            return {}


def _place(block: Any) -> Place | None:
    filters, size = set(block.GetInfo() or ()), block.GetSize()
    usable = filters - {SHUFFLED} == DEFLATED and 0 < size < 2**27
    return Place(block.GetOffset(), size, SHUFFLED in filters) if usable else None
