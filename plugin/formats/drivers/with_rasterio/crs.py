"""Coordinate systems through pyproj. A CRS travels as text."""

from functools import lru_cache

import numpy as np
import pyproj

from ....errors import InputError


def reference(crs: str) -> pyproj.CRS:
    try:
        return pyproj.CRS(crs)
    except pyproj.exceptions.CRSError:
        message = f"{crs[:80]!r} is not a coordinate system. Give a code like EPSG:32748."
        raise InputError(message) from None


@lru_cache(64)
def wkt(crs: str) -> str:
    return reference(crs).to_wkt()


@lru_cache(64)
def name(crs: str) -> str:
    parsed = reference(crs)
    code = parsed.to_authority(min_confidence=100)
    return ":".join(code) if code else parsed.name


@lru_cache(64)
def same(one: str, other: str) -> bool:
    return one == other or reference(one).equals(reference(other), ignore_axis_order=True)


@lru_cache(64)
def is_geographic(crs: str) -> bool:
    """True for plain longitude and latitude; a rotated pole is not."""
    parsed = reference(crs)
    return parsed.is_geographic and not parsed.is_derived


def transform(
    x: np.ndarray, y: np.ndarray, source: str, target: str
) -> tuple[np.ndarray, np.ndarray]:
    """Points in another CRS, with NaN for those that have no place in it."""
    if same(source, target) or not len(x):
        return x, y
    try:
        change = pyproj.Transformer.from_crs(reference(source), reference(target), always_xy=True)
    except pyproj.exceptions.ProjError as error:
        raise InputError(f"No way leads from {name(source)} to {name(target)}: {error}") from None
    moved = np.array(change.transform(list(x), list(y)))
    moved[:, ~np.isfinite(moved).all(0)] = np.nan
    return moved[0], moved[1]
