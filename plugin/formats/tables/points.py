"""Point coordinates to and from a table."""

import re
import struct
from copy import copy
from typing import NamedTuple

import numpy as np

from ...errors import InputError, listing
from ..grid import WGS84
from .names import LATITUDE, LONGITUDE
from .numbers import BadCell, is_gap, parse_numbers
from .table import Table
from .wkb import MULTIPOINT, NAMES, POINT, Header, header

PLAIN_POINT = np.dtype([("order", "u1"), ("type", "<u4"), ("x", "<f8"), ("y", "<f8")])
PART = r"(\d{1,3}(?:[.,]\d+)?)"
ANGLE = (
    rf"([NSEW+−-]?) ?{PART}(?: ?[°º:D ] ?"
    rf"(?:{PART}(?: ?['\u2032’:M ] ?(?:{PART} ?(?:[\"\u2033”]|'')?)?)?)?)?"
    r" ?([NSEW]?)"
)


class Points(NamedTuple):
    table: Table  # one row per point, with point geometry: a multipoint gives a row per part
    x: np.ndarray  # NaN where a row has no location
    y: np.ndarray
    crs: str | None


def table_points(table: Table) -> Points:
    """The points of a layer, or of a plain table with longitude and latitude fields."""
    located = table.geometry is not None and any(table.geometry)
    if located or (table.geometry is not None and not table.find(*LONGITUDE)):
        table, x, y = _from_geometry(table)
    else:
        x, y = _from_fields(table)
        table = copy(table)
        table.geometry, table.crs = point_geometry(x, y), WGS84
    unknown = ~(np.isfinite(x) & np.isfinite(y))
    return Points(table, np.where(unknown, np.nan, x), np.where(unknown, np.nan, y), table.crs)


def point_geometry(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """WKB for each point, or None where it has no location."""
    records = np.ones(len(x), PLAIN_POINT)
    records["x"], records["y"] = x, y
    shapes = records.view(f"V{PLAIN_POINT.itemsize}").astype(object)
    shapes[~(np.isfinite(records["x"]) & np.isfinite(records["y"]))] = None
    return shapes


def _from_geometry(table: Table) -> tuple[Table, np.ndarray, np.ndarray]:
    assert table.geometry is not None
    shapes = table.geometry.tolist()
    if all(shapes) and set(map(len, shapes)) == {PLAIN_POINT.itemsize}:
        records = np.frombuffer(b"".join(shapes), PLAIN_POINT)
        if (records["order"] == 1).all() and (records["type"] == POINT).all():
            return table, records["x"], records["y"]
    found, multiple = [], False
    for row, shape in enumerate(shapes):
        head = header(shape) if shape else None
        if head and head.kind not in (POINT, MULTIPOINT):
            raise InputError(
                f"{table.where(row)} is a {NAMES.get(head.kind, 'shape').lower()}, but points are "
                "needed. Use a point layer, such as the layer's centroids."
            )
        multiple |= bool(head and head.kind == MULTIPOINT)
        parts = (_coordinates(shape, head) if head else None) or [(np.nan, np.nan)]
        found += [(row, part, *xy) for part, xy in enumerate(parts, 1)]
    rows, numbers, x, y = np.array(found, float).reshape(-1, 4).T
    table = table.take(rows.astype(int))
    table.geometry = point_geometry(x, y)
    return table.joined({"part": numbers.astype(int)}) if multiple else table, x, y


def _coordinates(shape: bytes, head: Header) -> list[tuple[float, ...]]:
    if head.kind == POINT:
        return [struct.unpack_from(head.order + "dd", shape, head.size)]
    (count,) = struct.unpack_from(head.order + "I", shape, head.size)
    found, start = [], head.size + 4
    for _ in range(count):
        part = header(shape[start : start + 5])
        found.append(struct.unpack_from(part.order + "dd", shape, start + part.size))
        start += part.size + 8 * (2 + part.z + part.m)
    return found


def _from_fields(table: Table) -> tuple[np.ndarray, np.ndarray]:
    lon, lat = table.find(*LONGITUDE), table.find(*LATITUDE)
    if not lon and not lat:
        lon, lat = _ending_in(table, LONGITUDE), _ending_in(table, LATITUDE)
    if not lon or not lat:
        if east := table.find("x", "easting", "east", "xcoord", "utm_x", "utm_e", "point_x"):
            raise InputError(
                f"{table.source} has a field {east}, but no coordinate system. If the coordinates "
                "are degrees, call the fields lon and lat. Otherwise load the table in QGIS as "
                "points with their CRS, or save it as a GeoPackage."
            )
        raise InputError(
            f"{table.source} has no points. Give it fields called lon and lat. Its fields are: "
            f"{listing(table.columns)}."
        )
    x, y = _degrees(table, lon, "EW"), _degrees(table, lat, "NS")
    if (bad := (x < -180) | (x > 360) | (abs(y) > 90)).any():
        row = int(bad.argmax())
        swapped = abs(x[row]) <= 90 and -180 <= y[row] <= 360
        cure = (
            "They look swapped: check the two fields."
            if swapped
            else "Correct them or, if they are projected, load the table as points with their CRS."
        )
        raise InputError(
            f"{table.where(row)}: {lon} {x[row]:.10g} and {lat} {y[row]:.10g} are not a longitude "
            f"and latitude in degrees. {cure}"
        )
    return x, y


def _ending_in(table: Table, names: tuple[str, ...]) -> str | None:
    """The only field like site_lon."""
    fields = [f for f in table.columns if re.split(r"[\W_]+", f.lower())[-1] in names]
    return fields[0] if len(fields) == 1 else None


def _degrees(table: Table, field: str, sides: str) -> np.ndarray:
    def parse(cells: list[str]) -> np.ndarray:
        try:  # degrees have no thousands, so either mark is a decimal one
            return parse_numbers([cell.replace(",", ".") for cell in cells], ".")
        except BadCell:
            return np.array([_angle(cell, sides) for cell in cells])

    values = table.parsed(field, parse) if table[field].dtype == object else table.numbers(field)
    # Under "Latitude (°S)", 6 is south.
    reverse = re.search(rf"(?i)[(\[°_ ]{sides[1]}[)\]]?$", field) and not (values < 0).any()
    return -values if reverse else values


def _angle(cell: str, sides: str) -> float:
    """Degrees from 6.1 S, 105°25'23"E and the like."""
    if is_gap(cell):
        return np.nan
    if match := re.fullmatch(ANGLE, cell.upper()):
        before, *parts, after = match.groups("")
        degrees, minutes, seconds = (float(part.replace(",", ".") or 0) for part in parts)
        side = before + after
        if side in ("", "+", "-", "−", *sides) and minutes < 60 and seconds <= 60:
            size = degrees + minutes / 60 + seconds / 3600
            return -size if side in ("-", "−", sides[1]) else size
    raise BadCell(cell, f"is not in degrees. Write it like -6.102, or 6°06'07\"{sides[1]}.")
