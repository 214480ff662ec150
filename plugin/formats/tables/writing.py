"""Writing tables and vector layers."""

import csv
from collections.abc import Mapping
from pathlib import Path

from .table import Table


def write_table(path: Path, table: Table, about: Mapping[str, str]) -> None:
    """Write the format that the extension names. Any sidecars go in the same folder."""
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([table.columns, *zip(*map(table.text, table.columns))])


SUFFIXES = (".csv",)  # what write_table can write; QGIS writes any other destination itself
