"""libnetcdf silences HDF5 on one thread only. The others print up to 100 false errors a file."""

import ctypes
import os
import re
from functools import cache
from pathlib import Path

from osgeo import gdal

LOADED = re.compile(rb"/.*/libhdf5\.so[.\d]*$", re.MULTILINE)


def quieten_hdf5() -> None:
    """For this thread."""
    for library in _threaded_hdf5():
        library.H5Eset_auto2(ctypes.c_int64(0), None, None)


@cache
def _threaded_hdf5() -> list[ctypes.CDLL]:
    names, maps = {gdal._gdal.__file__}, Path("/proc/self/maps")
    if maps.exists() and (driver := gdal.GetDriverByName("netCDF")):
        driver.GetMetadata()  # loads it if it is a plugin, to which the bindings do not lead
        names |= set(map(os.fsdecode, LOADED.findall(maps.read_bytes())))
    return [library for library in map(ctypes.CDLL, names) if _is_threaded(library)]


def _is_threaded(library: ctypes.CDLL) -> bool:
    threaded = ctypes.c_uint(0)
    if hasattr(library, "H5is_library_threadsafe"):
        library.H5is_library_threadsafe(ctypes.byref(threaded))
    return bool(threaded.value)
