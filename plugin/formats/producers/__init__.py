"""One module per kind of file. Each has the same two functions:

`recognises(path, head)` says from a file's name and first bytes whether it is theirs.
`products(paths, closing)` opens the file or files of one run, and leaves in the ExitStack
whatever must be closed afterwards. Its errors need not name the file: callers add that.
"""

from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType

from ..maps import MARK

NAMES = ("raster", "netcdf", "tephra2")  # the first to recognise a file takes it
HEAD = 2048


@cache
def producer(name: str) -> ModuleType:
    return import_module(f".{name}", __name__)


def identify(path: Path) -> str | None:
    """The producer that reads this file, or None if it is not model output."""
    with path.open("rb", buffering=0) as file:
        head = file.read(HEAD)
    if MARK.encode() in head:
        return None
    return next((name for name in NAMES if producer(name).recognises(path, head)), None)
