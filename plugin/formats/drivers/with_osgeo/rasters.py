"""Rasters through osgeo.gdal."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

import numpy as np
from osgeo import gdal

from ...grid import Grid
from ..types import Band
from . import crs
from .errors import checked, settings, written

DTYPES = {1: "u1", 2: "u2", 3: "i2", 4: "u4", 5: "i4", 6: "f4", 12: "u8", 13: "i8", 14: "i1"}


def session() -> AbstractContextManager[None]:
    """Settings for a thread that opens many files: listing their folder each time is slow."""
    return settings(GDAL_DISABLE_READDIR_ON_OPEN="TRUE", GRIB_NORMALIZE_UNITS="NO")


class Raster:
    """An open raster file. Bands count from 0, and rows run as they are stored."""

    def __init__(self, path: Path) -> None:
        self.dataset = checked(gdal.OpenEx, str(path), gdal.OF_RASTER | gdal.OF_VERBOSE_ERROR)
        self.rows, self.cols = self.dataset.RasterYSize, self.dataset.RasterXSize
        self.count = self.dataset.RasterCount

    def format(self) -> str:
        return self.dataset.GetDriver().ShortName

    def transform(self) -> tuple[float, ...] | None:
        return self.dataset.GetGeoTransform(can_return_null=True)

    def crs(self) -> str | None:
        return self.dataset.GetProjection() or None

    def tags(self, band: int | None = None) -> dict[str, str]:
        return (self.dataset if band is None else self._band(band)).GetMetadata()

    def band(self, index: int) -> Band:
        band = self._band(index)
        masked = bool(band.GetMaskFlags() & gdal.GMF_PER_DATASET)
        scale, offset = band.GetScale() or 1.0, band.GetOffset() or 0.0
        nodata = band.GetNoDataValue()
        return Band(band.GetDescription(), band.GetUnitType(), nodata, scale, offset, masked)

    def read(self, index: int, rows: slice) -> np.ndarray:
        return self._read(self._band(index), rows)

    def valid(self, index: int, rows: slice) -> np.ndarray:
        return self._read(self._band(index).GetMaskBand(), rows) != 0

    def close(self) -> None:
        self.dataset = None

    def _band(self, index: int) -> gdal.Band:
        return self.dataset.GetRasterBand(index + 1)

    def _read(self, band: gdal.Band, rows: slice) -> np.ndarray:
        kind = band.DataType if band.DataType in DTYPES else gdal.GDT_Float64
        height = rows.stop - rows.start
        data = checked(band.ReadRaster, 0, rows.start, self.cols, height, buf_type=kind)
        return np.frombuffer(data, DTYPES.get(kind, "f8")).reshape(height, self.cols)


class Writer:
    """A new float32 GeoTIFF with NaN as nodata. Failures are OSError."""

    def __init__(
        self, path: Path, grid: Grid, bands: Sequence[str], unit: str, tags: Mapping[str, str]
    ) -> None:
        options = ["COMPRESS=DEFLATE", "ZLEVEL=1", "INTERLEAVE=BAND", "BIGTIFF=IF_SAFER"]
        options.append(f"BLOCKYSIZE={grid.strip_rows}")
        size = (grid.cols, grid.rows, len(bands), gdal.GDT_Float32)
        self.dataset = written(gdal.GetDriverByName("GTiff").Create, str(path), *size, options)
        self.dataset.SetGeoTransform(grid.transform)
        if grid.crs:
            self.dataset.SetSpatialRef(crs.reference(grid.crs))
        self.dataset.SetMetadata(dict(tags))
        for number, name in enumerate(bands, 1):
            band = self.dataset.GetRasterBand(number)
            band.SetDescription(name)
            band.SetUnitType(unit)
            band.SetNoDataValue(np.nan)

    def write(self, index: int, first_row: int, values: np.ndarray) -> None:
        band = self.dataset.GetRasterBand(index + 1)
        written(band.WriteRaster, 0, first_row, values.shape[1], len(values), values.data)
        written(band.FlushCache)  # or GDAL's cache would hold the whole output

    def close(self) -> None:
        dataset, self.dataset = self.dataset, None
        written(dataset.FlushCache)
