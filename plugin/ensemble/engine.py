"""The one engine: members stream through an accumulator, on threads or on a cluster."""

from collections.abc import Callable, Iterable
from contextlib import nullcontext
from functools import partial, reduce
from typing import Any, TypeVar

import numpy as np

from ..feedback import Feedback
from ..formats.grid import Grid
from ..formats.product import Plane
from ..threads import shared_out, turns, workers
from .accumulator import Accumulator, Nothing, Stack
from .batches import batches
from .ensemble import Ensemble
from .gaps import GapAudit, ambiguous_gaps, screened
from .interleaved import unstacked
from .sites import Probe

BUDGET = 280 * 2**20  # bytes for windows of data; libraries and GDAL's caches need the rest
SHORT = 2**17  # cells, below which adding a member is a run of short calls too
A = TypeVar("A", bound=Accumulator)


def windows(ensemble: Ensemble, worker_bytes: float, shared_bytes: float = 0) -> list[slice]:
    """Runs of whole rows that fit the memory budget.

    The sizes are per cell: what each worker's accumulator holds, and what is held just once.
    """
    grid = ensemble.grid
    reading_bytes = 8 * (ensemble.quantity.planes_held + 2)
    if ensemble.block_rows:  # all members are held, and GDAL's tiles need room too
        shared_bytes += (16 if ensemble.tiles else 8) * len(ensemble)
    row_bytes = grid.cols * (workers() * (worker_bytes + reading_bytes) + shared_bytes)
    fit = max(1, int(BUDGET / row_bytes))
    height = -(-grid.rows // -(-grid.rows // fit))  # equal windows, with no sliver at the end
    strip = grid.strip_rows if isinstance(grid, Grid) else 1
    if strip <= fit < grid.rows / 8:  # output strips that are written twice waste space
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


def stack(ensemble: Ensemble, where: slice | Probe, feedback: Feedback) -> np.ndarray:
    """The (members, cells) values of a window or of sites. The caller keeps them within budget."""
    values = np.zeros((len(ensemble), _cell_count(ensemble, where)), precision(ensemble))
    accumulate(ensemble.alone(), lambda cells: Stack(values), where, feedback)
    return values


def precision(ensemble: Ensemble) -> np.dtype:
    """The type that the members' values have, going by the first."""
    if ensemble.tiles:  # even one row of which takes long to read
        return ensemble.tiles.dtype
    first = [ensemble.read(i, product, slice(0, 1)) for i, product in ensemble.products([0])]
    return first[0].values.dtype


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

    def add(planes: Iterable[tuple[int, Plane]]) -> None:
        for index, plane in planes:
            cells = screened(plane, ensemble.reading.missing, ensemble.members[index])
            total.add(index, cells)
            audit.add(index, cells)

    # Only the GeoTIFF reader makes many short calls, and knows when to stand aside.
    first = ensemble.members[0]
    with turns.taken() if first.producer == "raster" and first.paths else nullcontext():
        for planes in batches(ensemble, indices, where, check):
            if size < SHORT:
                add(planes)
            else:
                turns.aside(add, planes)
    return total, audit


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
