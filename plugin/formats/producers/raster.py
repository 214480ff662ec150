"""GeoTIFF, and other rasters that GDAL reads. The bands of one GeoTIFF are members."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import InputError
from .. import drivers
from ..grid import Grid, check_size
from ..product import Plane, Product, unpack

TIFF = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


def recognises(path: Path, head: bytes) -> bool:
    return path.suffix.lower() in (".tif", ".tiff")


def products(paths: Sequence[Path], closing: ExitStack) -> list[Product]:
    raster = drivers.rasters.Raster(paths[0])
    closing.callback(raster.close)
    grid, south_up = raster_grid(raster)
    members = None
    if raster.count > 1:
        members = tuple(str(number) for number in range(1, raster.count + 1))
    read = partial(_read, raster, south_up)
    return [Product("value", grid, read, raster.band(0).unit or None, members)]


def raster_grid(raster: Any) -> tuple[Grid, bool]:
    """An open raster's grid, and whether its rows are stored from south to north."""
    check_size(raster.rows, raster.cols)
    transform = raster.transform()
    if transform is None:
        raise InputError("it has no coordinates. Georeference it first.")
    west, dx, shear_x, top, shear_y, dy = transform
    if shear_x or shear_y or not dx > 0 or not abs(dy) > 0:
        raise InputError("its grid is rotated or mirrored. Warp it to a north-up grid first.")
    north = max(top, top + dy * raster.rows)
    return Grid(west, north, dx, abs(dy), raster.rows, raster.cols, raster.crs()), dy > 0


def _read(raster: Any, south_up: bool, member: int, step: int, level: int, rows: slice) -> Plane:
    if south_up:
        rows = slice(raster.rows - rows.stop, raster.rows - rows.start)
    band = raster.band(member)
    nodata = () if band.nodata is None else (band.nodata,)
    values = unpack(raster.read(member, rows), nodata, band.scale, band.offset)
    if band.masked:
        values[~raster.valid(member, rows)] = np.nan
    return Plane(values[::-1] if south_up else values)
