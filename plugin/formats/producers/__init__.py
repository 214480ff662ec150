"""One module per kind of file. Each has the same two functions:

`recognises(path, head)` says from a file's name and first bytes whether it is theirs.
`products(paths, closing)` opens the file or files of one run, and leaves in the ExitStack
whatever must be closed afterwards. Its errors need not name the file: callers add that.

Those in MANY_FILES also have `run_of(path)`: what the files of one run share, and a name for it.
The others are given one file.
"""

from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType

# The first to recognise a file takes it.
NAMES = ("raster", "netcdf", "grib", "hysplit", "name", "ash3d", "esri", "tephra2", "gdal_raster")
MANY_FILES = ("name", "ash3d")
UNNAMED = ("raster", "esri", "tephra2", "gdal_raster")  # only a file's name says what it holds
HEAD = 2048


@cache
def producer(name: str) -> ModuleType:
    return import_module(f".{name}", __name__)


def identify(path: Path, head: bytes) -> str | None:
    """The producer that reads this file, or None if it is not model output."""
    return next((name for name in NAMES if producer(name).recognises(path, head)), None)
