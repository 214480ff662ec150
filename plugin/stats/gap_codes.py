"""Numbers that stand for a missing value, where nothing declares them to."""

import numpy as np

CODES = np.array([-99, -99.9, -99.99, -999, -999.9, -9999, -32768, -99999])


def first_code(values: np.ndarray) -> int | None:
    """The place of one. Among other values nearly as low, -99 is a value like any other."""
    coded = np.isin(values, CODES.astype(values.dtype))
    if coded.any():
        coded &= values < 2 * np.fmin.reduce(values[~coded], initial=0)
    coded |= np.abs(values) > 1e30
    return int(coded.argmax()) if coded.any() else None
