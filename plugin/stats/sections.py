"""The chance of each class between boreholes, from their correlation with the logged cells.

Correlation is a product of a horizontal and a vertical part, so each hole is first summed down
its own length. Sums are kept as logarithms, since far cells would otherwise underflow.
"""

from collections.abc import Callable, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

EPSILON = 0.01  # the part of each chance that follows the classes' shares in the logs
LOG_CORRELATION: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "squared-exponential": lambda u: -np.pi * u**2,
    "single-exponential": lambda u: -2 * u,
    "second-order-markov": lambda u: np.log1p(4 * u) - 4 * u,
}
Check = Callable[[float], None]


class Logs(NamedTuple):
    x: np.ndarray  # of each hole, ascending
    depth: np.ndarray  # of each row of cells
    classes: np.ndarray  # (holes, rows), from 0; -1 where not logged

    @property
    def indicators(self) -> np.ndarray:
        """(holes, rows, classes)."""
        return (self.classes[..., None] == np.arange(self.classes.max() + 1)).astype(float)

    @property
    def shares(self) -> np.ndarray:
        return np.bincount(self.classes[self.classes >= 0]) / (self.classes >= 0).sum()


class Model(NamedTuple):
    correlation: str
    theta_h: float
    theta_v: float

    def across(self, x: np.ndarray, others: np.ndarray) -> np.ndarray:
        return LOG_CORRELATION[self.correlation](abs(x[:, None] - others) / self.theta_h)

    def down(self, depth: np.ndarray, others: np.ndarray) -> np.ndarray:
        return LOG_CORRELATION[self.correlation](abs(depth[:, None] - others) / self.theta_v)


def class_chances(logs: Logs, model: Model, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """By (row, column, class), and the largest correlation with a logged cell."""
    sums, peaks = _down_holes(logs, model, leave_out=False)
    across = model.across(x, logs.x)
    found = [_mixed(across + peak, row, logs.shares) for row, peak in zip(sums, peaks, strict=True)]
    return np.array(found), np.exp([(across + peak).max(1) for peak in peaks])


def best_model(scores: dict[Model, tuple[float, float]]) -> Model:
    """Both likelihoods count. The first alone, where a cell is told by its own layer, picks the
    shortest scales and claims certainty between the holes. The second alone is too vague.
    """
    return max(scores, key=lambda model: round(sum(scores[model]), 9))


def log_likelihoods(
    logs: Logs, correlations: Sequence[str], across: np.ndarray, down: np.ndarray, check: Check
) -> dict[Model, tuple[float, float]]:
    """Of the logged cells, each predicted from all other cells, and from the other holes only."""
    scores: dict[Model, tuple[float, float]] = {}
    holes, rows = np.nonzero(logs.classes >= 0)
    own = logs.classes[holes, rows]
    floor, itself = EPSILON * logs.shares[own], (np.arange(len(rows)), holes)
    for name, theta_v in product(correlations, down.tolist()):
        model = Model(name, 1, theta_v)
        (sums, peaks), (rest, rest_peaks) = (_down_holes(logs, model, b) for b in (False, True))
        # For each logged cell and hole: the sums of the cell's class and of all, and their scale.
        by_hole, scale = np.array([sums[rows, :, own], sums.sum(2)[rows]]), peaks[rows]
        at_home = np.array([rest[rows, holes, own], rest[rows, holes].sum(1)])
        scale[itself] = -np.inf
        for theta_h in across.tolist():
            check(len(scores) / (len(correlations) * len(down) * len(across)))
            model = Model(name, theta_h, theta_v)
            logarithms = model.across(logs.x, logs.x)[holes] + scale
            away = np.einsum("kch,ch->kc", by_hole, _scaled(logarithms))
            weights = _scaled(np.column_stack([logarithms.max(1), rest_peaks[rows, holes]])).T
            by_cells, by_holes = (
                np.log((1 - EPSILON) * alike / every + floor).sum()
                for alike, every in (weights[0] * away + weights[1] * at_home, away)
            )
            scores[model] = by_cells, by_holes
    return scores


def held_out_brier(logs: Logs, model: Model) -> tuple[float, float]:
    """The Brier score of each whole hole predicted from the others, and that of their shares."""
    sums, peaks = _down_holes(logs, model, leave_out=False)
    across, seen = model.across(logs.x, logs.x), logs.indicators
    np.fill_diagonal(across, -np.inf)
    others = seen.sum((0, 1)) - seen.sum(1)
    shares = others / others.sum(1, keepdims=True)
    found = [_mixed(across + peak, row, shares) for row, peak in zip(sums, peaks, strict=True)]
    ours, plain = (
        float(((guess - seen) ** 2).sum(2)[logs.classes >= 0].mean())
        for guess in (np.stack(found, axis=1), shares[:, None])
    )
    return ours, plain


def realise(
    logs: Logs, model: Model, x: np.ndarray, count: int, rng: "np.random.Generator", check: Check
) -> np.ndarray:
    """(count, rows, columns) of classes, drawn cell by cell outwards from the holes."""
    across, down = np.exp(model.across(x, x)), np.exp(model.down(logs.depth, logs.depth))
    direct, shares, each = class_chances(logs, model, x)[0], logs.shares, np.arange(count)
    columns, known = np.searchsorted(x, logs.x), np.full((len(down), len(x)), -1, np.int8)
    known[:, columns] = logs.classes.T
    drawn = np.tile(known, (count, 1, 1))
    sums = np.zeros((count, len(down), len(shares), len(x)))  # each column, summed down itself
    sums[..., columns] = np.einsum("ij,hjc->ich", down, logs.indicators)
    rows, cols = np.nonzero(known < 0)
    distance = abs(cols[:, None] - columns).min(1)
    orders = np.argsort(distance + rng.random((count, len(rows))), axis=1)
    for number, cells in enumerate(orders.T):
        check(number / len(rows))
        row, col = rows[cells], cols[cells]
        found = np.einsum("ncx,nx->nc", sums[each, row], across[col])
        total = found.sum(1, keepdims=True)
        chance = (1 - EPSILON) * found / np.maximum(total, 1e-290) + EPSILON * shares
        chance = np.where(total > 1e-290, chance, direct[row, col])
        chosen = (chance.cumsum(1)[:, :-1] <= rng.random((count, 1))).sum(1)
        drawn[each, row, col] = chosen
        sums[each, :, chosen, col] += down[row]
    return drawn


def _down_holes(logs: Logs, model: Model, leave_out: bool) -> tuple[np.ndarray, np.ndarray]:
    """By (row, hole): each class's summed vertical correlation over the largest, and its log."""
    down = model.down(logs.depth, logs.depth)
    if leave_out:
        np.fill_diagonal(down, -1e200)
    sums, peaks = [], []
    for classes, seen in zip(logs.classes, logs.indicators, strict=True):
        logged = down[:, classes >= 0]
        sums.append(_scaled(logged) @ seen[classes >= 0])
        peaks.append(logged.max(1))
    return np.stack(sums, axis=1), np.stack(peaks, axis=1)


def _scaled(logarithms: np.ndarray) -> np.ndarray:
    """Each row over its largest. The floor avoids subnormal numbers, which are slow."""
    return np.exp(np.maximum(logarithms - logarithms.max(1, keepdims=True), -300))


def _mixed(logarithms: np.ndarray, sums: np.ndarray, shares: np.ndarray) -> np.ndarray:
    found = _scaled(logarithms) @ sums
    return (1 - EPSILON) * found / found.sum(1, keepdims=True) + EPSILON * shares
