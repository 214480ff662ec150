"""The one engine: members stream through an accumulator, on threads or on a cluster."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial, reduce
from typing import Any, TypeVar

import numpy as np

from ..feedback import Feedback
from ..formats.grid import Grid
from ..formats.product import Plane, Product
from ..threads import in_parallel, shared_out, workers
from .accumulator import Accumulator, Cells, Nothing, Stack
from .ensemble import Ensemble
from .gaps import GapAudit, ambiguous_gaps
from .interleaved import unstacked
from .sites import Probe

BUDGET = 280 * 2**20  # bytes for windows of data; libraries and GDAL's caches need the rest
BLOCK = 2**18  # values that a per-cell statistic gets at once, so that they stay in cache
A = TypeVar("A", bound=Accumulator)
Statistic = Callable[[np.ndarray], Mapping[str, np.ndarray]]


def windows(ensemble: Ensemble, worker_bytes: float, shared_bytes: float = 0) -> list[slice]:
    """Runs of whole rows that fit the memory budget.

    The sizes are per cell: what each worker's accumulator holds, and what is held just once.
    """
    grid = ensemble.grid
    reading_bytes = 8 * (ensemble.quantity.planes_held + 2)
    shared_bytes += 8 * len(ensemble) if ensemble.block_rows else 0
    row_bytes = grid.cols * (workers() * (worker_bytes + reading_bytes) + shared_bytes)
    fit = max(1, int(BUDGET / row_bytes))
    height = -(-grid.rows // -(-grid.rows // fit))  # equal windows, with no sliver at the end
    strip = grid.strip_rows if isinstance(grid, Grid) else 1
    if strip <= fit < grid.rows:  # an output strip that is written twice wastes space
        height = min(-(-height // strip), fit // strip) * strip
    return [slice(top, min(top + height, grid.rows)) for top in range(0, grid.rows, height)]


def accumulate(
    ensemble: Ensemble, make: Callable[[int], A], where: slice | Probe, feedback: Feedback
) -> A:
    """Every member added to an accumulator, over a window of rows or at sites.

    `make` takes the number of cells. It must be picklable: a class, or a partial of one.
    """
    source, cells = ensemble, where
    if ensemble.block_rows:
        source, cells = unstacked(ensemble, where, precision(ensemble), feedback.part(0, 0.8))
        feedback = feedback.part(0.8, 1)
    task = partial(_fold, source, make, cells)
    parts: Iterable[tuple[A, GapAudit]]
    if source.reading.scheduler:
        from .cluster import by_members

        parts = by_members(source.reading.scheduler, task, len(source), feedback)
    else:
        parts = shared_out(task, len(source), feedback)
    total, audit = reduce(_merged, parts)
    if ensemble.reading.missing == "auto" and audit.members:
        _settle_gaps(ensemble, audit, where, feedback)
    return total


def by_cell(
    ensemble: Ensemble, statistic: Statistic, feedback: Feedback, result_bytes: float = 0
) -> Iterator[tuple[slice, dict[str, np.ndarray]]]:
    """A statistic that needs all the members of a cell at once, window by window.

    `statistic` gets a (cells, members) array, NaN in the gaps, which it may sort in place. It
    returns arrays whose last axis is cells, `result_bytes` in all per cell, and must be picklable.
    """
    dtype = precision(ensemble)
    spans = windows(ensemble, 0, len(ensemble) * dtype.itemsize + 2 * result_bytes)
    if ensemble.reading.scheduler:
        from .cluster import by_windows

        task = partial(_window_statistic, ensemble.alone(), statistic, dtype)
        yield from by_windows(ensemble.reading.scheduler, task, spans, feedback)
    else:
        for rows, step in feedback.each(spans):
            yield rows, _window_statistic(ensemble, statistic, dtype, rows, step)


def stack(ensemble: Ensemble, where: slice | Probe, feedback: Feedback) -> np.ndarray:
    """The (members, cells) values of a window or of sites. The caller keeps them within budget."""
    return _stacked(ensemble.alone(), precision(ensemble), where, feedback)


def precision(ensemble: Ensemble) -> np.dtype:
    """The type that the members' values have, going by the first."""
    first = [ensemble.read(i, product, slice(0, 1)) for i, product in ensemble.products([0])]
    return first[0].values.dtype


def _stacked(
    ensemble: Ensemble, dtype: np.dtype, where: slice | Probe, feedback: Feedback
) -> np.ndarray:
    values = np.zeros((len(ensemble), _cell_count(ensemble, where)), dtype)
    accumulate(ensemble, lambda cells: Stack(values), where, feedback)
    return values


def _window_statistic(
    ensemble: Ensemble, statistic: Statistic, dtype: np.dtype, rows: slice, feedback: Feedback
) -> dict[str, np.ndarray]:
    values = _stacked(ensemble, dtype, rows, feedback.part(0, 0.7))
    width = max(16, BLOCK // len(ensemble))

    def block(start: int) -> Mapping[str, np.ndarray]:
        feedback.check()
        return statistic(values[:, start : start + width].T.copy())

    blocks = in_parallel(block, range(0, values.shape[1], width))
    return {name: np.concatenate([b[name] for b in blocks], axis=-1) for name in blocks[0]}


def _cell_count(ensemble: Ensemble, where: slice | Probe) -> int:
    return (
        where.size if isinstance(where, Probe) else (where.stop - where.start) * ensemble.grid.cols
    )


def _fold(
    ensemble: Ensemble,
    make: Callable[[int], A],
    where: slice | Probe,
    indices: Iterable[int],
    check: Callable[[], None],
) -> tuple[A, GapAudit]:
    """One worker's share."""
    size = _cell_count(ensemble, where)
    total, audit = make(size), GapAudit(size)
    for index, product in ensemble.products(indices):
        cells = _cells(ensemble, index, product, where, check)
        total.add(index, cells)
        audit.add(index, cells)
    return total, audit


def _cells(
    ensemble: Ensemble,
    index: int,
    product: Product,
    where: slice | Probe,
    check: Callable[[], None],
) -> Cells:
    as_zero = ensemble.reading.missing == "zero"
    if isinstance(where, Probe):
        read = partial(ensemble.read, index, product, check=check)
        plane = Plane(where.sample(lambda rows: read(rows).values, as_zero)[None])
    else:
        plane = ensemble.read(index, product, where, check)
    first, last, _ = plane.live.indices(len(plane.values))
    width = plane.values.shape[1]
    values, live = plane.values.reshape(-1), slice(first * width, max(first, last) * width)
    lowest = values[live].min(initial=0)  # the cheapest way to find a NaN
    if lowest == lowest:
        return Cells(values, live, None)
    gaps = np.isnan(values)
    return Cells(np.where(gaps, 0, values), live, None) if as_zero else Cells(values, live, gaps)


def _merged(total: tuple[Any, ...], part: tuple[Any, ...]) -> tuple[Any, ...]:
    for ours, theirs in zip(total, part, strict=True):
        ours.merge(theirs)
    return total


def _settle_gaps(
    ensemble: Ensemble, audit: GapAudit, where: slice | Probe, feedback: Feedback
) -> None:
    """Stop if the gaps could mean "no ash". That is a fact about whole members, not windows."""
    quiet, spans = feedback.part(1, 1), windows(ensemble, 4)
    if isinstance(where, Probe):
        for rows in spans:
            accumulate(ensemble, Nothing, rows, quiet)
        return
    for index, product in ensemble.products(audit.suspects(len(ensemble))):
        quiet.check()
        if not any((ensemble.read(index, product, rows).values == 0).any() for rows in spans):
            raise ambiguous_gaps(ensemble.members[index])
