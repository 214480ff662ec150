"""What every reader returns: a variable on a grid, with its member, time and level axes."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..stats.gap_codes import HUGE
from .grid import Grid, Scatter


class Plane(NamedTuple):
    """Some rows of one field: north-up float32 or float64, with NaN in the gaps.

    A reader that knows that only some rows can differ from zero says so in `live`, and the
    engine skips the others. Whoever receives `values` must not write to it.
    """

    values: np.ndarray
    live: slice = slice(None)
    ordinary: bool = False  # known to hold no NaN, negative or huge value


class Times(NamedTuple):
    """A time axis, ascending. A step that averages over a period is stamped at its end."""

    hours: np.ndarray  # since the member's start, or since its first step if the start is unknown
    dates: tuple[str, ...] | None = None  # "YYYY-MM-DDTHH:MM:SS" in the file's own calendar
    spans: np.ndarray | None = None  # hours that each step averages over; None for snapshots


class Level(NamedTuple):
    name: str  # as users should type it: "FL200-350", "1524 m", "850 hPa", "deposition"
    low: float | None = None  # equal to `high` where the level has no thickness
    high: float | None = None
    unit: str = ""  # "FL", "m", "hPa"...


class Tiles(NamedTuple):
    """Large blocks of a stack, each of which holds all its members."""

    rows: int
    cols: int
    nbytes: int
    dtype: np.dtype  # of the values that are read


class Product(NamedTuple):
    """One variable of one file, or of the files that make up one run."""

    name: str
    grid: Grid | Scatter
    read: Callable[[int, int, int, slice], Plane]  # member, step, level (0 if no such axis), rows
    unit: str | None = None
    members: tuple[str, ...] | None = None  # ids along the member axis
    times: Times | None = None
    levels: tuple[Level, ...] | None = None
    arrival: bool = False  # values are hours until arrival, and +inf means never
    title: str = ""
    refusal: str = ""  # why it cannot be used, said only if the user chooses it
    auxiliary: bool = False  # terrain and the like: never chosen unless it is named
    variant: Callable[[str], "Product"] | None = None  # takes the text in NAME[...]
    aliases: tuple[str, ...] = ()  # other names that VARIABLE may give
    # If every block holds all members: the rows in a block, and a reader of (members, rows, cols).
    block_rows: int = 0
    read_all: Callable[[slice], np.ndarray] | None = None
    # Where those blocks are large: a reader of the one at a row and column, for these members.
    tiles: Tiles | None = None
    read_tile: Callable[[int, int, Sequence[int]], Iterator[np.ndarray]] | None = None
    # How many other files to read at once, and their reader. It gives None for a file unless its
    # bytes prove that it holds the same product.
    twins: int = 0
    read_twins: Callable[[Sequence[Path], slice], Iterator[Plane | None]] | None = None


def unpack(
    raw: np.ndarray, nodata: tuple[float, ...] = (), scale: float = 1.0, offset: float = 0.0
) -> np.ndarray:
    """Stored numbers as floats with NaN gaps. A nodata of 0 is zero. May overwrite `raw`."""
    if scale == 1 and offset == 0:
        values: np.ndarray = raw.astype(_float(raw), copy=False)
    else:
        values = _scaled(raw, _as_typed(scale), _as_typed(offset))
    with np.errstate(over="ignore"):
        marks = [raw == (raw.dtype.type(v) if raw.dtype.kind == "f" else v) for v in nodata if v]
    if offset and 0 in nodata:
        marks.append(raw == 0)  # a stored 0 is no zero once an offset applies
    for gaps in marks:
        if gaps.any():
            values[gaps] = np.nan
    return values


def stored_plainly(dtype: np.dtype, nodata: tuple[float, ...], scale: float, offset: float) -> bool:
    """Whether `unpack` would leave ordinary numbers as they are. One pass then does instead."""
    floats = dtype.kind == "f" and dtype.itemsize >= 4
    return floats and scale == 1 and offset == 0 and not any(0 < v <= HUGE for v in nodata)


def _float(raw: np.ndarray) -> type:
    narrow = raw.itemsize <= (4 if raw.dtype.kind == "f" else 2)
    return np.float32 if narrow else np.float64


def _as_typed(number: float) -> float:
    """The decimal that the producer meant: a float32 0.01 is stored as 0.009999999776."""
    return float(str(np.float32(number))) if float(np.float32(number)) == number else float(number)


def _scaled(raw: np.ndarray, scale: float, offset: float) -> np.ndarray:
    values = raw.astype(np.float64) * scale + offset
    decimals = max(len(np.format_float_positional(v).partition(".")[2]) for v in (scale, offset))
    if raw.dtype.kind != "f" and decimals <= 9:
        values = values.round(decimals)  # so that 3 x 0.7 reaches a threshold of 2.1
    return values.astype(_float(raw))
