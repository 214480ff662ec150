"""Annual exceedance rates from scenarios whose eruption rates and probabilities are uncertain."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from .quantile_tables import gamma_quantile

RESOLVED, BELOW, UNRESOLVED = range(3)


class Mixture(NamedTuple):
    """How the scenarios add up."""

    rates: np.ndarray  # mean eruptions per year
    covariance: np.ndarray  # of the rates; 0 where they are known, and between volcanoes
    shared_winds: bool
    alpha: float

    def part(self, scenarios: np.ndarray) -> "Mixture":
        covariance = self.covariance[np.ix_(scenarios, scenarios)]
        return self._replace(rates=self.rates[scenarios], covariance=covariance)

    def moments(self, p: np.ndarray, squares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Of the total rate. Both inputs are by (scenario, place): k/n and k/n^2 if unweighted."""
        variance = (p * (self.covariance @ p)).sum(0) + self.covariance.diagonal() @ squares
        if self.shared_winds:  # at worst, their sampling errors move together
            variance += (self.rates @ np.sqrt(squares)) ** 2
        else:
            variance += self.rates**2 @ squares
        return self.rates @ p, variance.clip(0)

    def added(self, step: np.ndarray) -> np.ndarray:
        """The upper limit's imaginary exceeding member: in all scenarios, or the weightiest."""
        if self.shared_winds:
            return step
        weightiest = (self.rates[:, None] * step).argmax(0)
        return step * (np.arange(len(step))[:, None] == weightiest)

    def limits(self, p: np.ndarray, squares: np.ndarray, step: np.ndarray) -> np.ndarray:
        """The rate and its lower and upper limit: the Fay-Feuer interval if rates are known."""
        rate, variance = self.moments(p, squares)
        extra = self.added(step)
        raised, spread = self.moments(p + extra, squares + extra**2)
        # Below this shape, 0.04 at 95%, more uncertainty would lower the Gamma's upper quantile.
        spread = np.minimum(spread, raised**2 / (0.8 * self.alpha))
        upper = np.maximum(gamma_quantile(1 - self.alpha / 2, raised, spread), rate)
        return np.stack([rate, gamma_quantile(self.alpha / 2, rate, variance), upper])

    def sampled_limits(
        self, draws: np.ndarray, p: np.ndarray, step: np.ndarray, seed: int, check: Callable
    ) -> np.ndarray:
        """The two limits by Monte Carlo, from eruption rates drawn by (scenario, draw)."""
        from scipy.special import betaincinv

        random, count = np.random.default_rng(seed), draws.shape[1]
        ranks = np.array([random.permutation(count) for _ in draws])
        uniform = (ranks[[0] * len(draws) if self.shared_winds else slice(None)] + 0.5) / count

        @lru_cache(max(1, 2**22 // count))
        def sampled(scenario: int, k: float, n: float) -> np.ndarray:
            return draws[scenario] * (betaincinv(k, n - k + 1, uniform[scenario]) if k <= n else 1)

        limits = np.zeros((2, p.shape[1]))
        for side, share in enumerate((p, p + self.added(step))):
            for place in np.flatnonzero(share.any(0)):
                check()
                size = 1 / step[:, place].clip(1e-12)
                total = sum(
                    sampled(s, round(share[s, place] * size[s], 6), round(size[s], 6))
                    for s in np.flatnonzero(share[:, place])
                )
                limits[side, place] = np.quantile(total, abs(side - self.alpha / 2))
        return limits


def load_at(loads: np.ndarray, rates: np.ndarray, periods: np.ndarray) -> np.ndarray:
    """The load reached once in each period, and its status, by (period, place).

    `rates` are by (load, place). The load is NaN unless it lies between two steps of the curve.
    """
    falling = np.maximum.accumulate(rates[::-1])[::-1]
    places, found = np.arange(rates.shape[1]), np.empty((2, len(periods), rates.shape[1]))
    for row, period in enumerate(periods):
        reached = (falling >= 1 / period).sum(0)
        low, high = (reached - 1).clip(0), reached.clip(max=len(loads) - 1)
        before, after = falling[low, places].astype(float), falling[high, places].astype(float)
        resolved = (low < high) & (after > 0)
        with np.errstate(divide="ignore", invalid="ignore"):
            along = np.where(resolved, np.log(before * period) / np.log(before / after), 0)
        found[0, row] = np.where(resolved, loads[low] * (loads[high] / loads[low]) ** along, np.nan)
        found[1, row] = np.where(resolved, RESOLVED, np.where(reached, UNRESOLVED, BELOW))
    found[1][:, np.isnan(rates[0])] = np.nan
    return found
