"""The value exceeded with probability p, and its limits, from order statistics.

Ranks count from the largest value, which has rank 1. Nothing is interpolated, so a value reaches
c exactly where the probability of reaching c is at least p.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from . import weighted
from .design import Design
from .proportions import Limits

RESOLVED, NO_UPPER_LIMIT, UNRESOLVED, NOT_ARRIVED = range(4)
SLACK = 1e-9  # so that 10 x 0.7 counts as 7 members


class Quantiles(NamedTuple):
    """By (probability, cell). NaN where there is no answer; `status` says why."""

    value: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    status: np.ndarray  # NaN where no member has a value


def value_at_probability(
    values: np.ndarray,
    probabilities: Sequence[float],
    design: Design,
    alpha: float,
    arrival: bool = False,
) -> Quantiles:
    """From (cells, members) values with NaN gaps, which are overwritten.

    For arrival times, with +inf for never, it is the time by which ash has arrived with
    probability p.
    """
    if not arrival:
        np.negative(values, out=values)  # an ascending sort then ranks them, with the gaps last
    if design.kind == "equal":
        values.sort(axis=1)
        n = _valid(values)
        ranks = _equal_ranks(n, tuple(probabilities), alpha)
    else:
        tail = ranked(values, design)
        values, n = tail.values, tail.n
        ranks = tail.ranks(np.array(probabilities), alpha)
    cells = np.arange(len(values))
    found = values[cells, ranks.clip(1, np.maximum(n, 1)) - 1]
    value, easy, hard = np.where((ranks >= 1) & (ranks <= n), found, np.nan)
    if arrival:
        # Beyond the members' range, ash could come at once, or never.
        lower, upper = np.where(ranks[2] == 0, 0, hard), np.where(np.isinf(easy), np.nan, easy)
    else:
        floor = np.where(values[cells, np.maximum(n, 1) - 1] <= 0, 0, np.nan)  # none if signed
        value, lower, upper = 0 - value, np.where(ranks[1] > n, floor, 0 - easy), 0 - hard
    status = np.select(
        [np.isnan(value), np.isinf(value) & arrival, np.isnan(upper)],
        [UNRESOLVED, NOT_ARRIVED, NO_UPPER_LIMIT],
        RESOLVED,
    )
    results = (np.where((n > 0) & np.isfinite(r), r, np.nan) for r in (value, lower, upper, status))
    return Quantiles(*results)


def members_for_upper_limit(probability: float, alpha: float) -> int:
    return int(np.ceil(np.log(alpha / 2) / np.log1p(-probability)))


class Tail(NamedTuple):
    """Weighted members in rank order, with running sums over the top r for r = 0..n."""

    values: np.ndarray  # (cells, members), ascending
    n: np.ndarray
    design: Design
    p: np.ndarray  # (cells, members + 1)
    squares: np.ndarray
    largest: np.ndarray  # running for likelihood ratios; otherwise (cells, 1)

    def limits(self, cell: np.ndarray, r: np.ndarray, alpha: float) -> Limits:
        """Of the probability, when just the top r members exceed."""
        p, q1, n = self.p[cell, r], self.squares[cell, r], self.n[cell]
        if self.design.kind == "likelihood":
            variance = np.maximum(q1 - p**2 / n, 0)
            h = weighted.likelihood_step(self.largest[cell, r], self.largest[cell, 0], r)
            return weighted.likelihood_limits(p, variance, h, alpha)
        q0 = np.maximum(self.squares[cell, -1] - q1, 0)
        sums = weighted.Sums(np.where(r >= n, 1, p), q1, q0, self.largest[cell, 0])
        limits = weighted.weighted_limits(sums, sums.variance, "clopper-pearson", alpha)
        return weighted.allowing_for(self.design.unsampled, limits)

    def ranks(self, probabilities: np.ndarray, alpha: float) -> np.ndarray:
        """Of the estimate, the lower limit and the upper limit, by (probability, cell)."""
        p, cell = (
            a.ravel() for a in np.broadcast_arrays(probabilities[:, None], np.arange(len(self.n)))
        )
        beyond, zero = self.n[cell] + 1, np.zeros(len(cell), int)
        estimate = self._first(
            cell, zero, beyond, lambda i, r: self.p[cell[i], r] >= p[i] * (1 - SLACK)
        )
        # For likelihood ratios, the limit with no exceedance says nothing about the top member.
        start = zero + (self.design.kind == "likelihood")
        lower = self._first(
            cell, estimate, beyond, lambda i, r: self.limits(cell[i], r, alpha)[0] >= p[i]
        )
        upper = self._first(
            cell, start, estimate, lambda i, r: self.limits(cell[i], r, alpha)[1] >= p[i]
        )
        estimate[self.p[cell, 1] > p * (1 + SLACK)] = 0
        upper[upper == start] = 0
        return np.reshape([estimate, lower, upper], (3, len(probabilities), -1))

    def _first(
        self,
        cell: np.ndarray,
        low: np.ndarray,
        high: np.ndarray,
        reached: Callable[..., np.ndarray],
    ) -> np.ndarray:
        """By bisection, the first rank from `low` to `high` that has `reached`, or else `high`."""
        low, high = low.copy(), high.copy()
        open_ = np.flatnonzero(low < high)
        while len(open_):
            middle = (low[open_] + high[open_]) // 2
            yes = reached(open_, middle)
            high[open_[yes]], low[open_[~yes]] = middle[yes], middle[~yes] + 1
            open_ = open_[low[open_] < high[open_]]
        return high


def ranked(values: np.ndarray, design: Design) -> Tail:
    """Sort each cell's (cells, members) values in ascending order, carrying their weights."""
    order = values.argsort(axis=1)
    ordered = np.take_along_axis(values, order, 1)
    n = _valid(ordered)
    if (n == design.size).all():
        weights = design.member_weights[order]
    else:
        weights = np.take_along_axis(_weights_without_gaps(~np.isnan(values), design), order, 1)
    running = np.zeros((2, len(values), design.size + 1))
    np.cumsum(weights, 1, out=running[0, :, 1:])
    np.cumsum(weights**2, 1, out=running[1, :, 1:])
    largest = weights.max(1, keepdims=True)
    if design.kind == "likelihood":
        largest = np.hstack([largest, np.maximum.accumulate(weights, 1)])
    return Tail(ordered, n, design, running[0], running[1], largest)


def _weights_without_gaps(known: np.ndarray, design: Design) -> np.ndarray:
    weights = known * design.member_weights
    if design.kind == "likelihood":
        return weights * design.size / np.maximum(known.sum(1, keepdims=True), 1)
    if design.kind == "stratified" and design.stratum is not None:
        inside = np.eye(len(design.names))[design.stratum]
        weights *= (inside.sum(0) / np.maximum(known @ inside, 1))[:, design.stratum]
    return weights / np.maximum(weights.sum(1, keepdims=True), 1e-300)


def _valid(ordered: np.ndarray) -> np.ndarray:
    n = np.full(len(ordered), ordered.shape[1])
    gappy = np.isnan(ordered[:, -1])
    n[gappy] -= np.isnan(ordered[gappy]).sum(1)
    return n


def _equal_ranks(n: np.ndarray, probabilities: tuple[float, ...], alpha: float) -> np.ndarray:
    sizes, which = np.unique(n, return_inverse=True)
    return np.stack([_ranks_of(int(size), probabilities, alpha) for size in sizes], -1)[..., which]


@lru_cache(8192)
def _ranks_of(n: int, probabilities: tuple[float, ...], alpha: float) -> np.ndarray:
    from scipy.special import bdtr

    p = np.array(probabilities)
    below = bdtr(np.arange(n + 1), n, p[:, None])
    estimate = np.where(n * p < 1 - SLACK, 0, np.ceil(n * p - SLACK))
    return np.array([estimate, (below < 1 - alpha / 2).sum(1) + 1, (below < alpha / 2).sum(1)], int)
