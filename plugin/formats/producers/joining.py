"""Products made from other products."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from ...errors import InputError
from ..grid import TOLERANCE, Grid
from ..product import Plane, Product, Times

UNKNOWN_AXIS = "not known to hold members, times or levels"  # a choice to make, not a fault
Opener = Callable[[Path, ExitStack], Product]


def refused(name: str, reason: str) -> Product:
    """A product that is listed, but cannot be read."""

    def read(member: int, step: int, level: int, rows: slice) -> Plane:
        raise InputError(reason)

    return Product(name, Grid(0, 1, 1, 1, 1, 1), read, refusal=reason)


def added(total: np.ndarray, part: np.ndarray) -> np.ndarray:
    """The sum, in which a gap in only some of the parts adds nothing."""
    with np.errstate(invalid="ignore", over="ignore"):
        both = total + part
    return np.where(np.isnan(both), np.fmax(total, part), both) if np.isnan(both.min()) else both


def without_seam(product: Product) -> Product:
    """A global grid that has both 0 and 360 degrees, with that column once: only so can it wrap."""
    grid = product.grid
    if not isinstance(grid, Grid) or abs((grid.cols - 1) * grid.dx - 360) > TOLERANCE * grid.dx:
        return product
    if not grid.geographic or grid.east <= 180 + grid.dx:
        return product

    def read(member: int, step: int, level: int, rows: slice) -> Plane:
        plane = product.read(member, step, level, rows)
        values = np.zeros((len(plane.values), grid.cols - 1), plane.values.dtype)
        values[plane.live] = plane.values[plane.live, :-1]
        either = np.fmin if product.arrival else np.fmax
        values[:, 0] = either(values[:, 0], plane.values[:, -1])
        return plane._replace(values=values)

    narrower = grid._replace(cols=grid.cols - 1)
    return product._replace(grid=narrower, read=read, block_rows=0, twins=0)


class _OneAtATime:
    """The product in each of a run's files, all alike, with one file open at a time."""

    def __init__(self, paths: Sequence[Path], opener: Opener, closing: ExitStack) -> None:
        self._paths, self._opener = paths, opener
        self._closing = closing.enter_context(ExitStack())
        self._open: tuple[int, Product] | None = None
        self.first = self._product(0)

    def __getitem__(self, index: int) -> Product:
        product, first = self._product(index), self.first
        if (
            not first.grid.matches(product.grid)
            or product.grid.crs != first.grid.crs
            or (product.name, product.unit) != (first.name, first.unit)
            or (product.members, product.levels) != (first.members, first.levels)
        ):
            raise InputError(
                f"{self._paths[index].name} differs from {self._paths[0].name} in its grid, "
                "variable, unit or axes, so they cannot be parts of one run. Remove one of them."
            )
        return product

    def read(self, index: int, *where: int | slice) -> Plane:
        product = self[index]
        try:
            return product.read(*where)  # type: ignore[arg-type]
        except InputError as error:
            raise InputError(f"{self._paths[index].name}: {error}") from None

    def _product(self, index: int) -> Product:
        if self._open is None or self._open[0] != index:
            self._open = None
            self._closing.close()
            try:
                self._open = index, self._opener(self._paths[index], self._closing)
            except InputError as error:
                raise InputError(f"{self._paths[index].name}: {error}") from None
        return self._open[1]


def summed(paths: Sequence[Path], opener: Opener, closing: ExitStack) -> Product:
    """The files of a TephraProb run, one for each pulse of the eruption, added up."""
    parts = _OneAtATime(paths, opener, closing)
    first = parts.first
    if first.times or first.members or first.arrival:
        raise InputError(
            "its files hold times or members, so they cannot be added up. Clear SUM_SUBFOLDERS."
        )

    def read(member: int, step: int, level: int, rows: slice) -> Plane:
        plane = parts.read(0, 0, 0, level, rows).values
        total = plane.astype(np.float64)
        for index in range(1, len(paths)):
            total = added(total, parts.read(index, 0, 0, level, rows).values)
        # Rounded, so that 0.7 + 0.1 reaches a threshold of 0.8.
        usual = (total > 1e-4) & (total < 1e5)
        total[usual] = total[usual].round(10)
        return Plane(total.astype(plane.dtype))

    return first._replace(read=read)


def in_series(paths: Sequence[Path], opener: Opener, closing: ExitStack) -> Product:
    """Files that hold successive times of one run."""
    parts = _OneAtATime(paths, opener, closing)
    steps = []
    for index, path in enumerate(paths):
        times = parts[index].times
        if times is None or times.dates is None:
            raise InputError(
                f"it holds several files, and {path.name} has no dates to join them by. If each "
                "file is a member, give a pattern such as runs/*/*.nc instead."
            )
        spans = np.zeros(len(times.hours)) if times.spans is None else times.spans
        stamps = zip(times.dates, times.hours, spans, strict=True)
        steps += [(*stamp, index, step) for step, stamp in enumerate(stamps)]
    dates, hours, lengths, files, positions = zip(*sorted(steps), strict=True)
    if len(set(dates)) < len(dates):
        raise InputError(
            "two of its files hold the same time, so they are not one run. If each file is a "
            "member, give a pattern such as runs/*/*.nc instead."
        )
    try:
        instants = np.array(dates, "M8[s]").astype(np.int64)
    except ValueError:
        raise InputError("its files' calendar cannot be joined. Use cdo mergetime first.") from None

    def read(member: int, step: int, level: int, rows: slice) -> Plane:
        return parts.read(files[step], member, positions[step], level, rows)

    elapsed = hours[0] + (instants - instants[0]) / 3600
    times = Times(elapsed, dates, np.array(lengths) if any(lengths) else None)
    return parts.first._replace(read=read, times=times)
