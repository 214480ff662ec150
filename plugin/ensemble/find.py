"""From what the user pointed at to a list of members."""

from glob import glob
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..feedback import Feedback
from ..formats.producers import identify
from .member import Member
from .options import Reading


def find_members(source: Any, reading: Reading, feedback: Feedback) -> list[Member]:
    """The runs in a folder, file, pattern or list of files, with any member axis unexpanded."""
    if isinstance(source, list | tuple):
        paths = [Path(item) for item in source]
    elif Path(source).is_dir():
        paths = sorted(path for path in Path(source).iterdir() if path.is_file())
    else:
        paths = [Path(source)] if Path(source).exists() else sorted(map(Path, glob(str(source))))
    members = [Member(path.stem, kind, (path,)) for path in paths if (kind := identify(path))]
    if not members:
        raise InputError(f"No model output was found in {source}.")
    return members
