"""Thresholds for a curve when the user gives none."""

import numpy as np

from ..errors import InputError
from ..feedback import Feedback
from .accumulator import Extremes
from .engine import accumulate
from .ensemble import Ensemble
from .sites import Probe
from .thresholds import Thresholds

DECADES = 5  # below the largest value; model output trails off far beneath what matters


def ladder_over(ensemble: Ensemble, where: slice | Probe, feedback: Feedback) -> Thresholds:
    found = accumulate(ensemble, Extremes, where, feedback)
    if not found.high > 0:
        raise InputError(
            "No member is above 0 at any site, so there is no range for a curve. Set THRESHOLDS."
        )
    steps = log_ladder(found.low_positive, found.high)
    return Thresholds(steps, ensemble.unit, steps, ensemble.quantity.arrival)


def log_ladder(low: float, high: float) -> np.ndarray:
    """Round numbers, about evenly spaced in their logarithm, that end just above `high`."""
    low = max(low, high / 10**DECADES)
    if high < 3 * low:
        return np.unique([float(f"{v:.4g}") for v in np.geomspace(low * 0.999, high * 1.001, 15)])
    steps = (1, 2, 5) if high > 1000 * low else (1, 1.5, 2, 3, 5, 7)
    powers = range(int(np.floor(np.log10(low))) - 1, int(np.log10(high)) + 2)
    rungs = np.array([float(f"{step}e{power}") for power in powers for step in steps])
    return rungs[
        np.searchsorted(rungs, low, "right") - 1 : np.searchsorted(rungs, high, "right") + 1
    ]
