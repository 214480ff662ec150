"""The swap reference: what the diagnostics would show if a member had been the observation.

In a perfect ensemble the observation is just one more member, so swapping them changes nothing
but chance. Whole fields are swapped, which keeps their spatial correlation. Every table here has
the field that plays the observation as its first axis, and the real one comes first.
"""

import numpy as np

from .brier import reliability_bins
from .forecasts import count_members, shared_counts

DRAWS = 500  # the real observation and 499 swaps
PER_DECADE, LOWEST, HIGHEST = 4, -20, 16
# Fixed bins let cases stream. The first holds exact zeros; the next and the last are open-ended.
LOG_EDGES = np.r_[0, 0, np.logspace(LOWEST, HIGHEST, (HIGHEST - LOWEST) * PER_DECADE + 1), np.inf]
LOG_BINS = len(LOG_EDGES) - 1


def draw_picks(seed: int, case: int, ranks: np.ndarray) -> np.ndarray:
    """Which of a case's fields is the observation in each draw, given their rank histograms.

    Members are lined up by those histograms, so that their order in the files does not matter.
    """
    size = len(ranks)
    lined_up = np.r_[0, 1 + (ranks[1:] @ np.sqrt(np.arange(size) + np.pi)).round(6).argsort()]
    return np.r_[0, lined_up[np.random.default_rng([seed, case]).integers(size, size=DRAWS - 1)]]


def swapped_values(fields: np.ndarray) -> dict[str, np.ndarray]:
    """From (points, fields): rank histograms, their tails, and spread against error.

    The spread table holds points, summed variance and summed squared error by bin of spread.
    `cloud` counts the real observation's points by bin of spread and bin of error.
    """
    size = fields.shape[1]
    order = fields.argsort()
    values = np.take_along_axis(fields, order, 1)
    variance, error = _left_out(values.astype(np.float64))
    bins = _log_bin(variance)
    cells = (order * LOG_BINS + bins).ravel()
    sums = [np.bincount(cells, w, size * LOG_BINS) for w in (None, variance.ravel(), error.ravel())]
    real = np.flatnonzero(order == 0)
    cloud = bins.take(real) * LOG_BINS + _log_bin(error.take(real))
    return {
        "swapped_ranks": _ranks(values, order),
        "swapped_tails": _tails(values, order),
        "swapped_spread": np.reshape(sums, (3, size, LOG_BINS)).swapaxes(0, 1),
        "cloud": np.bincount(cloud, minlength=LOG_BINS**2).reshape(LOG_BINS, LOG_BINS),
    }


def swapped_events(reached: np.ndarray) -> np.ndarray:
    """Points by (field, threshold, no event or event, bin), from (threshold, field, point)."""
    size = reached.shape[1]
    bin_of = reliability_bins(size - 1)
    table = np.zeros((size, len(reached), 2, bin_of[-1] + 1))
    for level, (mask, total) in enumerate(zip(reached, count_members(reached), strict=True)):
        # Points where equally many fields exceed fall in the same bins, so are summed together.
        points = np.bincount(total, minlength=size + 1)
        totals = np.flatnonzero(points)
        starts = (points.cumsum() - points)[totals]
        by_total = mask.take(total.argsort(kind="stable"), 1)
        yes = np.add.reduceat(by_total, starts, 1, np.int32)
        for event, counts in enumerate((points[totals] - yes, yes)):
            bins = bin_of.take(totals - event, mode="clip")  # what is clipped has no points
            np.add.at(table[:, level, event].T, bins, counts.T)
    return table


def bars(draws: np.ndarray, confidence: float) -> np.ndarray:
    """The lower and upper end of what the swaps give, over those in which it is defined."""
    swaps = np.sort(draws[1:], 0)  # NaN comes last; nanquantile would loop over the columns
    last = np.maximum((swaps == swaps).sum(0, keepdims=True) - 1, 0)
    outside = ((1 - confidence / 100) / 2 * last).astype(int)
    return np.concatenate([np.take_along_axis(swaps, at, 0) for at in (outside, last - outside)])


def p_large(draws: np.ndarray) -> np.ndarray:
    """The share of draws that are at least as large as the real one."""
    return np.where(np.isnan(draws[0]), np.nan, (draws >= draws[0] - 1e-12).mean(0))


def p_extreme(*statistics: np.ndarray) -> float:
    """Two-sided, and for several statistics at once: how often any of them is this far out."""
    depth = np.full(DRAWS, DRAWS)
    for draws in statistics:
        if np.isnan(draws[0]):
            return np.nan
        ordered = np.sort(draws)
        at_most = ordered.searchsorted(draws + 1e-12, "right")
        at_least = DRAWS - ordered.searchsorted(draws - 1e-12)
        depth = np.minimum(depth, np.minimum(at_most, at_least))
    return float((depth <= depth[0]).mean())


def tail_width(ranks: int) -> int:
    """How many ranks make up each tail: a twentieth of them."""
    return max(1, round(ranks / 20))


def _ranks(values: np.ndarray, order: np.ndarray) -> np.ndarray:
    """Each field's rank among the others is its place among them all; a run of ties is shared."""
    size = values.shape[1]
    cells = (order * size + np.arange(size)).ravel()
    repeats = np.zeros(values.size + 1, bool)  # of the value before
    np.equal(values[:, 1:], values[:, :-1], out=repeats[:-1].reshape(-1, size)[:, 1:])
    tied = np.flatnonzero(repeats[:-1] | repeats[1:])
    starts = np.flatnonzero(~repeats[tied])
    widths = np.diff(starts, append=len(tied))
    places = cells[tied]
    first = places - (np.arange(len(tied)) - starts.repeat(widths))
    alone = np.bincount(cells, minlength=size**2) - np.bincount(places, minlength=size**2)
    return (alone + shared_counts(first, widths.repeat(widths), size**2)).reshape(size, size)


def _tails(values: np.ndarray, order: np.ndarray) -> np.ndarray:
    """How often each field is strictly in the low and in the high tail."""
    size = values.shape[1]
    tail = tail_width(size)
    low = order[:, :tail][values[:, :tail] < values[:, [tail]]]
    high = order[:, -tail:][values[:, -tail:] > values[:, [-tail - 1]]]
    return np.stack([np.bincount(end, minlength=size) for end in (low, high)], 1)


def _left_out(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each of the sorted values: the others' variance, and the squared error of their mean."""
    size = values.shape[1]
    n = size - 1
    squares = _squared_deviations(values)
    others = squares.sum(1, keepdims=True) - squares * (size / n)
    # An outlier holds nearly all of the sum, so subtracting it would leave only rounding.
    others[:, 0] = _squared_deviations(values[:, 1:]).sum(1)
    others[:, -1] = _squared_deviations(values[:, :-1]).sum(1)
    others /= n - 1
    squares *= (size / n) ** 2
    return others, squares


def _squared_deviations(values: np.ndarray) -> np.ndarray:
    deviations = values - values[:, :1]  # so that equal values give exactly 0
    deviations -= deviations.mean(1, keepdims=True)
    return np.square(deviations, out=deviations)


def _log_bin(squares: np.ndarray) -> np.ndarray:
    """The bin of each square root."""
    place = np.log10(np.maximum(squares, 1e-300))
    place *= PER_DECADE / 2
    place += 2 - LOWEST * PER_DECADE + 1e-9  # a value on an edge stays there despite rounding
    return place.clip(1, LOG_BINS - 1, out=place).astype(np.intp) * (squares > 0)
