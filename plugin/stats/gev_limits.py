"""Fitted levels with their confidence limits and status."""

from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np

from . import gev_errors as errors
from .gev import FEWEST, SHAPES, Fit, growth, gumbel_variate
from .proportions import clopper_pearson, wilson

OK, EXTRAPOLATED, ODD_SHAPE, POOR_FIT, ZERO, TOO_FEW, FAILED = range(7)
STATUS = (
    "ok",
    "extrapolated",
    "shape out of range",
    "poor fit",
    "zero",
    "too few values",
    "fit failed",
)
# The fit is poor if it expects so few values this high that 1 sample in 1000 would have as many.
RANKS, LEAST_EXPECTED = np.array([1, 5]), np.array([0.001, 0.74])


class Levels(NamedTuple):
    """Arrays by (probability, sample)."""

    value: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    status: np.ndarray


def fit_status(fit: Fit) -> np.ndarray:
    odd = (fit.shape < SHAPES[0]) | (fit.shape > SHAPES[1])
    highest = fit.ranked.take(RANKS - 1, axis=1, mode="clip").T
    poor = (highest > fit.level(LEAST_EXPECTED[:, None] / np.maximum(fit.blocks, 1))).any(0)
    troubles = [fit.used < FEWEST, np.isnan(fit.shape), poor, odd]
    return np.select(troubles, [TOO_FEW, FAILED, POOR_FIT, ODD_SHAPE])


def fitted_levels(
    fit: Fit, probabilities: np.ndarray, method: str, gumbel: bool, confidence: float
) -> Levels:
    """The levels that one block reaches with these chances."""
    p, alpha = probabilities[:, None], 1 - confidence / 100
    chance, status = fit.conditional(p), fit_status(fit)
    status = np.where((status == OK) & (p * fit.blocks < 1 - 1e-9), EXTRAPOLATED, status)
    value = fit.level(p)
    reach = np.full((2, *value.shape), np.nan)
    if (fitted := np.isfinite(fit.shape)).any():
        some = _take(fit, fitted)
        table = _table(errors.table_name(method, gumbel), confidence)
        reach[:, :, fitted] = _reach(some, p, table, alpha)
    lower, upper = np.maximum(value - reach[0], fit.floor), value + reach[1]
    if (fit.used < fit.blocks).any():
        zero = chance >= 1
        status[zero] = ZERO
        lower[zero | (np.isfinite(lower) & (p >= _wet_share(fit, alpha)[0]))] = 0
        upper[zero] = _upper_by_rank(fit, probabilities, alpha)[zero]
    return Levels(value, lower, upper, status)


def _take(fit: Fit, rows: np.ndarray) -> Fit:
    return fit if rows.all() else Fit(*(values[rows] for values in fit))


def _reach(fit: Fit, p: np.ndarray, table: np.ndarray, alpha: float) -> np.ndarray:
    """How far the limits lie below and above the fitted level."""
    whole = (fit.used == fit.blocks).all()
    variate = gumbel_variate(p if whole else fit.conditional(p))
    places = (
        _place(-(fit.used**-0.5), -(errors.SIZES**-0.5)),
        _place(fit.shape, errors.FITTED),
        _place(variate, errors.VARIATES),
    )
    pairs = _interpolated(table, places)
    reach = np.sinh(np.maximum([-pairs.real, pairs.imag], 0)) * errors.error_unit(fit, variate)
    if whole:
        return reach
    # The share of blocks that are not zero is uncertain too, and independent of the fit.
    shares = np.where(fit.used < fit.blocks, _wet_share(fit, alpha), 1)
    moved = growth(fit.shape, gumbel_variate(p / shares[:, None])) - growth(fit.shape, variate)
    return np.hypot(reach, fit.scale * moved)


def _wet_share(fit: Fit, alpha: float) -> np.ndarray:
    return np.array(wilson(fit.used, np.maximum(fit.blocks, 1), alpha))


def _upper_by_rank(fit: Fit, probabilities: np.ndarray, alpha: float) -> np.ndarray:
    """The exact limit from the ranked values alone. NaN if there are too few to give one."""
    upper = np.full((len(probabilities), len(fit.used)), np.nan)
    for size in np.unique(fit.blocks[(fit.used < fit.blocks)]).tolist():
        rows = np.flatnonzero(fit.blocks == size)
        ranks = np.searchsorted(_upper_chances(size, alpha), probabilities)
        upper[:, rows] = np.where(ranks > 0, fit.ranked[rows[:, None], ranks - 1], np.nan).T
    return upper


@lru_cache(256)
def _upper_chances(size: int, alpha: float) -> np.ndarray:
    return clopper_pearson(np.arange(size + 1.0), np.array(size), alpha)[1]


@lru_cache(8)
def _table(name: str, confidence: float) -> np.ndarray:
    """By (size, shape, variate), with the lower and upper error as one complex number."""
    with np.load(errors.FILE) as tables:
        table = tables[name].astype(np.float32)
    known = np.array([errors.z_of(level) for level in errors.CONFIDENCES])
    index, part = _place(np.array(errors.z_of(confidence)), known)
    lower, upper = table[:, index] * (1 - part) + table[:, index + 1] * part
    # Near the heaviest shape simulated, only that cut-off holds the upper limit down.
    heavy = errors.FITTED >= 0.3
    upper[:, heavy] = np.maximum.accumulate(upper[:, heavy], axis=1)
    return (lower + 1j * upper).astype(np.complex64)


def _place(values: np.ndarray, axis: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The node below each value and the part of the way to the next; held at the ends."""
    at = np.interp(values, axis, np.arange(len(axis)))
    index = np.minimum(at.astype(np.intp), len(axis) - 2)
    return index, (at - index).astype(np.float32)


def _interpolated(table: np.ndarray, places: tuple) -> np.ndarray:
    (i, a), (j, b), (k, c) = places
    _, shapes, variates = table.shape
    corner, flat, total = (i * shapes + j) * variates + k, table.ravel(), np.complex64(0)
    for di, dj in product((0, 1), repeat=2):
        at = corner + (di * shapes + dj) * variates
        near, far = flat.take(at), flat.take(at + 1)
        total = total + (near + c * (far - near)) * ((a if di else 1 - a) * (b if dj else 1 - b))
    return np.asarray(total)
