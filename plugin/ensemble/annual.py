"""Annual rates from several ensembles, which may lie on different grids."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..feedback import Feedback
from ..formats.grid import Grid
from ..formats.tables.points import Points
from ..formats.tables.table import Table
from ..stats.annual import Mixture
from .accumulator import Extremes
from .chances import chance_windows, chances
from .engine import accumulate, windows
from .ensemble import Ensemble
from .output_grid import same_grid
from .sites import cell_numbers, on_grid_crs, probe_of
from .thresholds import Thresholds

OK, NOT_REACHED, BEYOND_SOME, BEYOND_ALL, GAP = range(5)
STATUS = ("ok", "no exceedance simulated", "beyond some grids", "outside", "gap in some scenarios")
STEPS_PER_DECADE, MOST_DECADES = 8, 10
BLOCK = 2**19  # values of all scenarios that are combined at once
MOVED_CELLS = 250_000  # reprojected at once, so that a run can be cancelled promptly


class Found(NamedTuple):
    """One scenario's outcomes at some places. The last outcome is "beyond the grid"."""

    outcomes: np.ndarray  # rows p, squares and step, as in Chance; NaN where it has no value
    which: np.ndarray  # by (threshold, place)
    edge: np.ndarray  # the highest probability along the grid's edge, by threshold


class Hazard:
    """`levels` are the same thresholds in each ensemble's own unit."""

    def __init__(
        self, ensembles: Sequence[Ensemble], levels: Sequence[Thresholds], mixture: Mixture
    ) -> None:
        self.ensembles, self.levels, self.mixture = ensembles, levels, mixture
        self._edges: dict[int, np.ndarray] = {}

    def windows(self, grid: Grid, result_bytes: float) -> list[slice]:
        """Leaving room for the caller's bytes per cell."""
        held = sum(2 if one.design.kind == "equal" else 28 for one in self.ensembles)
        extra = held + 8 + (result_bytes + 48) / len(self.levels[0].values)
        choices = (
            chance_windows(replace(one, grid=grid), self.levels[0], extra) for one in self.ensembles
        )
        return max(choices, key=len)

    def on_rows(self, grid: Grid, rows: slice, feedback: Feedback) -> list[Found]:
        """Each output cell takes the scenario's cell that holds its centre."""
        found = []
        cells_of: Grid | None = None
        for index, step in feedback.each(range(len(self.ensembles))):
            own = self.ensembles[index].map_grid()
            if same_grid(own, grid):
                found.append(self._read(index, rows, step))
                continue
            if own != cells_of:
                cells_of, cells = own, _cells_under(grid, rows, own, feedback)
            found.append(self._read(index, cells, step))
        return found

    def at_sites(self, points: Points, feedback: Feedback) -> list[Found]:
        grids = {one.map_grid() for one in self.ensembles}
        cells = {grid: cell_numbers(*on_grid_crs(points, grid), grid) for grid in grids}
        return [
            self._read(index, cells[self.ensembles[index].map_grid()], step)
            for index, step in feedback.each(range(len(self.ensembles)))
        ]

    def _read(self, index: int, where: slice | np.ndarray, feedback: Feedback) -> Found:
        """`where` is rows of the scenario's grid, or cell numbers with -1 beyond it."""
        ensemble, levels = self.ensembles[index], self.levels[index]
        count, edge = len(levels.values), np.zeros(len(levels.values))
        if isinstance(where, slice):
            outcomes, which = chances(ensemble, levels, where, feedback)
            table = np.array([outcomes.prob, outcomes.squares, outcomes.step])
        else:
            cells, places = np.unique(where, return_inverse=True)
            table, which = np.empty((3, 0)), np.empty((count, 0), np.uint8)
            if cells[-1] >= 0:
                probe = probe_of(cells[cells >= 0], ensemble.grid)
                outcomes, which = chances(ensemble, levels, probe, feedback)
                table = np.array([outcomes.prob, outcomes.squares, outcomes.step])
            kind = np.min_scalar_type(table.shape[1])
            beyond = np.full((count, int(cells[0] < 0)), table.shape[1], kind)
            which = np.hstack([beyond, which.astype(kind)])[:, places]
            if beyond.size:
                edge = self._edge(index, feedback.part(1, 1))
        largest = ensemble.design.member_weights.max()
        which = which.astype(np.min_scalar_type(table.shape[1]), copy=False)
        return Found(np.c_[table, [0, 0, largest]], which, edge)

    def _edge(self, index: int, feedback: Feedback) -> np.ndarray:
        if index not in self._edges:
            rows, cols = self.ensembles[index].grid.rows, self.ensembles[index].grid.cols
            across, down = np.arange(cols), np.arange(rows) * cols
            border = np.r_[across, across + down[-1], down, down + cols - 1]
            found = self._read(index, border, feedback)
            self._edges[index] = np.nan_to_num(
                np.fmax.reduce(found.outcomes[0][found.which], 1), nan=1
            )
        return self._edges[index]


def _cells_under(grid: Grid, rows: slice, own: Grid, feedback: Feedback) -> np.ndarray:
    x, y = (values.ravel() for values in np.meshgrid(grid.centres()[0], grid.centres()[1][rows]))
    cells = np.empty(len(x), int)
    for start in range(0, len(x), MOVED_CELLS):
        feedback.check()
        part = slice(start, start + MOVED_CELLS)
        centres = Points(Table({}, source="The output grid"), x[part], y[part], grid.crs)
        cells[part] = cell_numbers(*on_grid_crs(centres, own), own)
    return cells


def blocks(found: Sequence[Found]) -> Iterator[slice]:
    levels, places = found[0].which.shape
    width = max(1, BLOCK // (levels * len(found)))
    return (slice(start, min(start + width, places)) for start in range(0, places, width))


def combined(found: Sequence[Found], mixture: Mixture, places: slice) -> np.ndarray:
    """Rate, lower limit, upper limit and status, each by (threshold, place)."""
    shape = found[0].which[:, places].shape
    columns = [one.which[:, places].ravel() for one in found]
    level = np.repeat(np.arange(shape[0]), shape[1])
    sizes = [one.outcomes.shape[1] for one in found]
    first, inverse = _distinct([level, *columns], [shape[0], *sizes])
    which = np.array([column[first] for column in columns])
    values, beyond, gap, unseen = gathered(found, mixture, which, level[first])
    nowhere = beyond.all(0)
    rate, lower, upper = mixture.limits(*values)
    upper = np.where(nowhere, np.maximum(upper, unseen), upper + unseen)
    status = np.select(
        [gap.any(0), nowhere, beyond.any(0), rate == 0], [GAP, BEYOND_ALL, BEYOND_SOME, NOT_REACHED]
    )
    results = np.stack([rate, lower, upper, status])
    results[:, (gap | beyond).all(0) & ~nowhere] = np.nan
    return results.take(inverse, axis=1).reshape(4, *shape)


def gathered(
    found: Sequence[Found], mixture: Mixture, which: np.ndarray, level: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """From outcomes by (scenario, place), and each place's threshold.

    Returns p, squares and step; where scenarios are beyond their grid; where they have a gap; and
    the rate that could go unseen there: as much as on the grid's edge, and anything in a gap.
    """
    values = np.stack([one.outcomes[:, at] for one, at in zip(found, which, strict=True)], 1)
    beyond = which == np.array([[one.outcomes.shape[1] - 1] for one in found])
    gap, edges = np.isnan(values[0]), np.array([one.edge for one in found])[:, level]
    # Beyond every grid the step is kept, so that the upper limit is never 0.
    values[:, gap | (beyond & ~beyond.all(0))] = 0
    return values, beyond, gap, mixture.rates @ np.where(gap, 1, beyond * edges)


def _distinct(columns: list[np.ndarray], sizes: list[int]) -> tuple[np.ndarray, np.ndarray]:
    """One place for each combination of outcomes, and each place's combination."""
    key, span = np.zeros(len(columns[0]), np.int64), 1
    for column, size in zip(columns, sizes, strict=True):
        if span * size >= 2**62:
            key, span = np.unique(key, return_inverse=True)[1], len(key)
        key, span = key * size + column, span * size
    if span > 4 * len(key):
        return np.unique(key, return_index=True, return_inverse=True)[1:]
    place = np.full(span, -1)
    place[key] = np.arange(len(key))
    return place[place >= 0], (np.cumsum(place >= 0) - 1)[key]


def highest(
    ensembles: Sequence[Ensemble], levels: Sequence[Thresholds], feedback: Feedback
) -> float:
    """The largest value of any member, in the thresholds' unit. At least the lowest threshold."""
    high = levels[0].shown[0]
    for index, step in feedback.each(range(len(ensembles))):
        for rows, part in step.each(windows(ensembles[index], 4)):
            found = accumulate(ensembles[index], Extremes, rows, part).high
            high = max(high, found / _factor(levels[index]))
    return high


def with_ladder(levels: Sequence[Thresholds], high: float) -> list[Thresholds]:
    """The thresholds among steps that rise to just above `high`."""
    shown = levels[0].shown
    top = np.floor(np.log10(min(high, 1e30)) * STEPS_PER_DECADE) + 1
    bottom = np.floor(np.log10(min(shown[0] / 10, high / 1e4)) * STEPS_PER_DECADE)
    rungs = np.arange(max(bottom, top - MOST_DECADES * STEPS_PER_DECADE), top + 1)
    rungs = 10 ** (rungs / STEPS_PER_DECADE)
    steps = np.union1d(rungs[~np.isclose(rungs[:, None], shown, 1e-3, 0).any(1)], shown)
    ladders = []
    for own in levels:
        values = steps * _factor(own)
        values[np.searchsorted(steps, shown)] = own.values
        ladders.append(own._replace(shown=steps, values=values))
    return ladders


def _factor(levels: Thresholds) -> float:
    """From the thresholds' unit to the ensemble's."""
    return levels.values[-1] / levels.shown[-1]
