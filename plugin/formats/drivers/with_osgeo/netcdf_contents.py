"""Opens a NetCDF file and lists what it holds. The caller holds the library's lock.

On Linux, libnetcdf starts a shell for every NetCDF-4 file, and GDAL then opens the file again, as
HDF5, to find its chunks. The runs of an ensemble are laid out alike. So once GDAL's two drivers
have told the same of one file, others with its layout are opened as HDF5 alone.
"""

import sys
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from osgeo import gdal

from ....errors import InputError
from ..types import Variable
from .errors import checked
from .rasters import DTYPES

ALL = ["SHOW_ALL=YES"]
# How NetCDF keeps its own books in HDF5.
BOOKKEEPING = {
    "_NCProperties", "_nc3_strict", "_Netcdf4Coordinates", "_Netcdf4Dimid",
    "CLASS", "NAME", "DIMENSION_LIST", "REFERENCE_LIST",
}  # fmt: skip
FINDS_CHUNKS = hasattr(gdal.MDArray, "GetRawBlockInfo")  # since GDAL 3.12


class Contents(NamedTuple):
    """Of the root group."""

    file: gdal.Dataset
    arrays: dict[str, gdal.MDArray]
    attributes: dict[str, Any]
    variables: dict[str, Variable]


class _Last:
    """The layout that libnetcdf saw last."""

    layout: Any = None
    compared = False
    order: tuple[str, ...] = ()  # of its variables, which HDF5 does not keep, if the two agreed


def contents(path: Path) -> Contents:
    if gdal.GetDriverByName("netCDF") is None:
        raise InputError("this GDAL was built without NetCDF. Convert the file to GeoTIFF.")
    quick = _as_hdf5(path) if _Last.order else None
    if quick and _layout(quick) == _Last.layout:
        return quick._replace(variables={name: quick.variables[name] for name in _Last.order})
    # Without the prefix GDAL passes over CDF-5, and NetCDF-4 under another extension.
    found = _opened(f'NETCDF:"{path.absolute()}"', "netCDF", set())
    if (layout := _layout(found)) != _Last.layout:
        _Last.layout, _Last.compared, _Last.order = layout, False, ()
    elif not _Last.compared and (quick := _as_hdf5(path)):  # this pays only if layouts repeat
        _Last.compared = True
        if _layout(quick, repr) == _layout(found, repr) and _is_fixed(found.variables):
            _Last.order = tuple(found.variables)
    return found


def _as_hdf5(path: Path) -> Contents | None:
    if sys.platform == "linux" and FINDS_CHUNKS:
        import fcntl

        with suppress(InputError, OSError), path.open("rb", buffering=0) as file:
            # A model locks the file that it is still writing, which this driver would not notice.
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            return _opened(str(path.absolute()), "HDF5", BOOKKEEPING)
    return None


def _is_fixed(variables: dict[str, Variable]) -> bool:
    """Along an unlimited dimension, the HDF5 driver misreports a variable's length.

    Whatever has such a dimension is chunked, its coordinate too.
    """
    doubtful = {name for v in variables.values() if v.chunks for name in v.dimensions}
    return all(name in variables and not variables[name].chunks for name in doubtful)


def _layout(found: Contents, told: Any = type) -> tuple:
    """By default without the attributes' values, since dates and histories differ by run."""

    def of(attributes: dict[str, Any]) -> dict[str, Any]:
        return {name: told(value) for name, value in attributes.items()}

    variables = {n: v._replace(attributes=of(v.attributes)) for n, v in found.variables.items()}
    return of(found.attributes), variables


def _opened(name: str, driver: str, hidden: set[str]) -> Contents:
    file = checked(gdal.OpenEx, name, gdal.OF_MULTIDIM_RASTER | gdal.OF_VERBOSE_ERROR, [driver])
    root = checked(file.GetRootGroup)
    try:
        arrays = {n: root.OpenMDArray(n) for n in root.GetMDArrayNames(ALL) or ()}
        variables = {n: _variable(a, hidden) for n, a in arrays.items() if a is not None}
        return Contents(file, arrays, _attributes(root, hidden), variables)
    except (RuntimeError, TypeError, UnicodeError) as error:
        raise InputError(f"GDAL reports: {error}") from None


def _variable(array: gdal.MDArray, hidden: set[str]) -> Variable:
    dimensions, kind, chunks = array.GetDimensions(), array.GetDataType(), array.GetBlockSize()
    return Variable(
        tuple(dimension.GetName() for dimension in dimensions),
        tuple(dimension.GetSize() for dimension in dimensions),
        tuple(chunks) if chunks and all(chunks) else None,
        DTYPES.get(kind.GetNumericDataType(), ""),
        _attributes(array, hidden),
    )


def _attributes(owner: Any, hidden: set[str]) -> dict[str, Any]:
    named = {attribute.GetName(): attribute for attribute in owner.GetAttributes(ALL)}
    values = {key: attribute.Read() for key, attribute in named.items() if key not in hidden}
    return {key: tuple(v) if isinstance(v, list) else v for key, v in values.items()}
