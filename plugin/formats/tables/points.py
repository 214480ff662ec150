"""Point coordinates to and from a table."""

import struct
from typing import NamedTuple

import numpy as np

from ..grid import WGS84
from .table import Table


class Points(NamedTuple):
    table: Table  # one row per point, with point geometry: a multipoint gives a row per part
    x: np.ndarray  # NaN where a row has no location
    y: np.ndarray
    crs: str | None


def table_points(table: Table) -> Points:
    """The points of a layer, or of a plain table with longitude and latitude fields."""
    x, y = table.numbers("lon", "longitude"), table.numbers("lat", "latitude")
    return Points(Table(table.columns, point_geometry(x, y), WGS84, table.source), x, y, WGS84)


def point_geometry(x: np.ndarray, y: np.ndarray) -> list[bytes | None]:
    return [struct.pack("<BIdd", 1, 1, *xy) for xy in zip(x, y, strict=True)]
