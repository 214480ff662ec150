"""Sums over points that compare (members, points) forecasts with their observations."""

import numpy as np


def count_members(mask: np.ndarray) -> np.ndarray:
    """How many members are True, along the last axis but one. Narrow counters add fastest."""
    return mask.view(np.uint8).sum(-2, dtype=np.min_scalar_type(mask.shape[-2]))


def below_and_tied(members: np.ndarray, observed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """At each point, the members below the observation and those equal to it."""
    return count_members(members < observed), count_members(members == observed)


def shared_counts(first: np.ndarray, width: np.ndarray, size: int) -> np.ndarray:
    """A histogram in which each entry is shared equally by `width` bins, from `first` on."""
    share = 1 / width
    steps = np.bincount(first, share, size + 1) - np.bincount(first + width, share, size + 1)
    shared = steps.cumsum()[:-1]
    return np.where(shared > 1e-7, shared, 0.0)  # an empty bin keeps no rounding residue


def rank_counts(members: np.ndarray, observed: np.ndarray) -> np.ndarray:
    """The rank histogram, with ties shared out."""
    below, tied = below_and_tied(members, observed)
    size, ties = len(members) + 1, np.flatnonzero(tied)
    first, width = below[ties].astype(np.intp), tied[ties].astype(np.intp) + 1
    return np.bincount(below[tied == 0], minlength=size) + shared_counts(first, width, size)


def crps_sums(members: np.ndarray, observed: np.ndarray) -> np.ndarray:
    """The plain and the fair CRPS, summed over the points."""
    n = len(members)
    errors = members - observed
    ordered = errors.T.copy()
    ordered.sort()
    # Each point is worked in the data's precision; the sums over points are in float64.
    weights = np.arange(1 - n, n, 2, dtype=errors.dtype)
    pairs = np.einsum("pm,m->p", ordered, weights).sum(dtype=np.float64)
    distance = np.abs(errors, out=errors).sum(0).sum(dtype=np.float64) / n
    return np.array([distance - pairs / n**2, distance - pairs / (n * (n - 1))])


def event_counts(exceeding: np.ndarray, happened: np.ndarray, n: int) -> np.ndarray:
    """Points by (threshold, no event or event, members exceeding), from (threshold, point)."""
    rows = 2 * np.arange(len(exceeding))[:, None] + happened
    cells = (rows * (n + 1) + exceeding).ravel()
    return np.bincount(cells, minlength=len(exceeding) * 2 * (n + 1)).reshape(-1, 2, n + 1)
