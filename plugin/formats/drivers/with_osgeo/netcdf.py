"""NetCDF through GDAL's multidimensional API, which leaves axes and values as they are stored."""

import ctypes
from collections.abc import Sequence
from functools import cache, partial
from math import prod
from pathlib import Path
from threading import RLock
from typing import IO, Any

import numpy as np
from osgeo import gdal

from ....errors import InputError
from ..chunks import Chunks, from_chunks
from ..types import Variable
from .errors import checked, settings
from .inflating import inflate
from .rasters import DTYPES

DEFLATED, SHUFFLED = {"COMPRESSION=DEFLATE", "ENDIANNESS=LITTLE"}, "FILTER=SHUFFLE"
LOCK = RLock()  # GDAL's NetCDF and HDF5 drivers share a library, but each has its own lock
ALL = ["SHOW_ALL=YES"]


class Dataset:
    """The root group of an open file."""

    def __init__(self, path: Path) -> None:
        if gdal.GetDriverByName("netCDF") is None:
            raise InputError("this GDAL was built without NetCDF. Convert the file to GeoTIFF.")
        flags = gdal.OF_MULTIDIM_RASTER | gdal.OF_VERBOSE_ERROR
        self._path = path
        self._bytes: IO[bytes] | None = None
        with LOCK, settings():
            _quieten_hdf5()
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
        variable = self.variables[name]
        slab = from_chunks(variable, start, count, partial(self._chunks, name), inflate)
        if slab is not None:
            return slab
        with LOCK:
            data = checked(self._arrays[name].Read, list(start), list(count))
        return np.frombuffer(data, variable.dtype).reshape(count)

    def strings(self, name: str) -> list[str]:
        """A text variable's entries, whether stored as strings or as rows of characters."""
        with LOCK:
            data = checked(self._arrays[name].Read)
        if isinstance(data, list):
            return [text or "" for text in data]
        return [data.decode(errors="replace").rstrip("\0")]

    def close(self) -> None:
        with LOCK:
            self._arrays, self._file = {}, None
        if self._bytes:
            self._bytes.close()

    def _chunks(self, name: str, indices: list[tuple[int, ...]]) -> Chunks | None:
        if not hasattr(gdal.MDArray, "GetRawBlockInfo"):  # since GDAL 3.12
            return None
        # GDAL finds a chunk by going through them all, which for many small ones costs too much.
        variable = self.variables[name]
        if 6 * prod(variable.shape) > prod(variable.chunks or ()) ** 2:
            return None
        try:
            with LOCK:
                blocks = [checked(self._arrays[name].GetRawBlockInfo, at) for at in indices]
        except InputError:
            return None
        filters = [set(block.GetInfo() or ()) for block in blocks]
        if filters[0] - {SHUFFLED} != DEFLATED or filters.count(filters[0]) < len(filters):
            return None
        self._bytes = self._bytes or self._path.open("rb", buffering=0)
        deflated = []
        for block in blocks:
            if not 0 < (size := block.GetSize()) < 2**27:
                return None
            self._bytes.seek(block.GetOffset())
            deflated.append(self._bytes.read(size))
        return Chunks(deflated, SHUFFLED in filters[0])


def _quieten_hdf5() -> None:
    """libnetcdf 4.9.0 silences HDF5 on one thread only; others print 100 false errors a file."""
    if library := _threaded_hdf5():
        library.H5Eset_auto2(ctypes.c_int64(0), None, None)


@cache
def _threaded_hdf5() -> ctypes.CDLL | None:
    library, threaded = ctypes.CDLL(gdal._gdal.__file__), ctypes.c_uint(0)
    if hasattr(library, "H5is_library_threadsafe"):
        library.H5is_library_threadsafe(ctypes.byref(threaded))
    return library if threaded.value else None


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
