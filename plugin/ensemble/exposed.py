"""What is exposed in each member: summed within the member, so that totals have a true curve."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

import numpy as np

from ..feedback import Feedback
from .accumulator import Cells
from .assets import Pieces
from .counting import thresholds_passed
from .engine import accumulate
from .ensemble import Ensemble
from .sites import probe_of
from .thresholds import Thresholds


class Stock(NamedTuple):
    """The amount in each district and hazard cell that has any."""

    cell: np.ndarray
    district: np.ndarray
    amount: np.ndarray
    off_grid: np.ndarray  # by district


def stock_of(
    batches: Iterable[Pieces], district_of: Callable[[Pieces], np.ndarray], districts: int
) -> Stock:
    """A cell may be listed more than once: merging the batches would take twice the memory."""
    parts, off_grid = [(np.zeros(0, int), np.zeros(0, np.int32), np.zeros(0))], np.zeros(districts)
    for pieces in batches:
        key, amount = _summed((pieces.cell + 1) * districts + district_of(pieces), pieces.amount)
        cell, district = np.divmod(key, districts)
        on = (cell > 0) & (amount > 0)
        off_grid += np.bincount(district[~on], amount[~on], districts)
        parts.append((cell[on] - 1, district[on].astype(np.int32), amount[on]))
    return Stock._make([*map(np.concatenate, zip(*parts, strict=True)), off_grid])


class Exposed:
    def __init__(self, thresholds: Thresholds, stock: Stock, cells: int) -> None:
        self.thresholds, self.stock = thresholds, stock
        self.totals: dict[int, np.ndarray] = {}  # by (threshold, district)
        self.gaps: dict[int, np.ndarray] = {}  # how many of each district's cells
        self.shared = np.ones(cells, bool)  # gaps in every member

    def add(self, member: int, cells: Cells) -> None:
        _, district, amount, off_grid = self.stock
        at, number = thresholds_passed(cells.values, self.thresholds)
        count, size = len(self.thresholds.values), len(off_grid)
        by_hardest = np.bincount((number - 1) * size + district[at], amount[at], count * size)
        totals = by_hardest.reshape(count, size)[::-1].cumsum(0)
        self.totals[member] = totals if self.thresholds.arrival else totals[::-1]
        self.shared &= False if cells.gaps is None else cells.gaps
        if cells.gaps is not None:
            self.gaps[member] = np.bincount(district[cells.gaps], minlength=size)

    def merge(self, other: "Exposed") -> None:
        self.totals.update(other.totals)
        self.gaps.update(other.gaps)
        self.shared &= other.shared


def exposed_totals(
    ensemble: Ensemble, thresholds: Thresholds, stock: Stock, feedback: Feedback
) -> tuple[np.ndarray, np.ndarray]:
    """Totals by (member, threshold, district), and by district the amount with no hazard data.

    A member with a gap of its own in a district has no total there: a part would pass for a whole.
    """
    probe = probe_of(stock.cell, ensemble.grid)
    found = accumulate(ensemble, partial(Exposed, thresholds, stock), probe, feedback)
    totals = np.array([found.totals.pop(member) for member in range(len(ensemble))], float)
    blank, size = stock.district[found.shared], len(stock.off_grid)
    for member, gaps in found.gaps.items():
        totals[member][:, gaps > np.bincount(blank, minlength=size)] = np.nan
    return totals, np.bincount(blank, stock.amount[found.shared], size)


def _summed(keys: np.ndarray, amounts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    distinct, which = np.unique(keys, return_inverse=True)
    return distinct, np.bincount(which, amounts, len(distinct))
