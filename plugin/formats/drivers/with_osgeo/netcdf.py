"""NetCDF through GDAL's multidimensional API, which leaves axes and values as they are stored."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from osgeo import gdal

from ....errors import InputError
from ..types import Variable
from .errors import checked, settings

DTYPES = {
    1: "u1", 2: "u2", 3: "i2", 4: "u4", 5: "i4", 6: "f4", 7: "f8", 12: "u8", 13: "i8", 14: "i1",
}  # fmt: skip
ALL = ["SHOW_ALL=YES"]


class Dataset:
    """The root group of an open file."""

    def __init__(self, path: Path) -> None:
        if gdal.GetDriverByName("netCDF") is None:
            raise InputError("this GDAL was built without NetCDF. Convert the file to GeoTIFF.")
        flags = gdal.OF_MULTIDIM_RASTER | gdal.OF_VERBOSE_ERROR
        with settings():
            # Without the prefix GDAL passes over CDF-5, and NetCDF-4 under another extension.
            self._file = checked(gdal.OpenEx, f'NETCDF:"{path.absolute()}"', flags, ["netCDF"])
            root = checked(self._file.GetRootGroup)
            try:
                self._arrays = {n: root.OpenMDArray(n) for n in root.GetMDArrayNames(ALL) or ()}
                self.attributes = _attributes(root)
                self.variables = {n: _variable(a) for n, a in self._arrays.items() if a is not None}
            except (RuntimeError, TypeError, UnicodeError) as error:
                raise InputError(f"GDAL reports: {error}") from None

    def read(self, name: str, start: Sequence[int], count: Sequence[int]) -> np.ndarray:
        """A slab of stored numbers."""
        data = checked(self._arrays[name].Read, list(start), list(count))
        return np.frombuffer(data, self.variables[name].dtype).reshape(count)

    def strings(self, name: str) -> list[str]:
        """A text variable's entries, whether stored as strings or as rows of characters."""
        data = checked(self._arrays[name].Read)
        if isinstance(data, list):
            return [text or "" for text in data]
        return [data.decode(errors="replace").rstrip("\0")]

    def close(self) -> None:
        self._arrays, self._file = {}, None


def _variable(array: gdal.MDArray) -> Variable:
    dimensions, kind, chunks = array.GetDimensions(), array.GetDataType(), array.GetBlockSize()
    return Variable(
        tuple(dimension.GetName() for dimension in dimensions),
        tuple(dimension.GetSize() for dimension in dimensions),
        tuple(chunks) if chunks and all(chunks) else None,
        DTYPES.get(kind.GetNumericDataType(), ""),
        _attributes(array),
    )


def _attributes(owner: Any) -> dict[str, Any]:
    values = {attribute.GetName(): attribute.Read() for attribute in owner.GetAttributes(ALL)}
    return {key: tuple(v) if isinstance(v, list) else v for key, v in values.items()}
