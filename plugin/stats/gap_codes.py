"""Numbers that stand for a missing value, where nothing declares them to."""

import numpy as np

CODES = np.array([-99, -99.9, -99.99, -999, -999.9, -9999, -32768, -99999])
HUGE = 1e30  # fill values such as 1e36 and the largest float32 lie beyond it
_HUGE_BITS = {size: np.array(HUGE, f"f{size}").view(f"u{size}") for size in (4, 8)}


def coded(values: np.ndarray) -> np.ndarray:
    """A mask of them. Among other values nearly as low, -99 is a value like any other."""
    mask = np.isin(values, CODES.astype(values.dtype))
    if mask.any():
        mask &= values < 2 * np.fmin.reduce(values[~mask], initial=0)
    return mask | (np.abs(values) > HUGE)


def first_code(values: np.ndarray) -> int | None:
    mask = coded(values)
    return int(mask.argmax()) if mask.any() else None


def ordinary(values: np.ndarray) -> bool:
    """Whether floats are all from 0 up to HUGE. As integers, negatives and NaN lie above that."""
    bound = _HUGE_BITS[values.itemsize]
    return bool(np.maximum.reduce(values.view(bound.dtype), None, initial=0) < bound)
