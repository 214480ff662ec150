"""The one table reader."""

import csv
from pathlib import Path
from typing import Any

from .table import Table


def as_table(value: Any) -> Table:
    """A table from a path, a (Geo)DataFrame or a mapping of columns."""
    if isinstance(value, Table):
        return value
    if isinstance(value, str | Path):
        return read_table(Path(value))
    return Table(value)


def read_table(path: Path) -> Table:
    header, *rows = csv.reader(path.read_text("utf-8-sig").splitlines())
    return Table(dict(zip(header, zip(*rows))), source=path.name, folder=path.parent)
