"""Rows with named columns and optional geometry: how tables and vector layers reach a job."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import InputError, listing


class Table:
    """Columns are 1-D arrays: numbers (NaN when empty), or objects (None when empty)."""

    def __init__(
        self,
        columns: Mapping[str, Any],
        geometry: Sequence[bytes | None] | np.ndarray | None = None,
        crs: str | None = None,
        source: str = "the table",
        folder: Path | None = None,
    ) -> None:
        self.columns = {name: _column(values) for name, values in columns.items()}
        self.geometry = None if geometry is None else _objects(geometry)  # WKB
        self.crs = crs
        self.source = source  # for messages
        self.folder = folder  # what paths inside the table are relative to

    def __len__(self) -> int:
        return len(
            next(iter(self.columns.values()), () if self.geometry is None else self.geometry)
        )

    def __getitem__(self, name: str) -> np.ndarray:
        return self.columns[self.need(name)]

    def find(self, *names: str) -> str | None:
        """The first column with one of these names, ignoring case, spaces and punctuation."""
        known = {_key(name): name for name in reversed(self.columns)}
        exact = (name for name in names[:1] if name in self.columns)
        return next(exact, None) or next((known[_key(n)] for n in names if _key(n) in known), None)

    def need(self, *names: str) -> str:
        found = self.find(*names)
        if found is None:
            raise InputError(
                f"{self.source} has no field {names[0]!r}. Its fields are: {listing(self.columns)}."
            )
        return found

    def text(self, *names: str) -> list[str]:
        """A column as stripped text, with "" for empty cells and 7 for 7.0."""
        return [_text(value) for value in self.columns[self.need(*names)].tolist()]

    def numbers(self, *names: str) -> np.ndarray:
        """A column as float64, with NaN for empty cells. Anything else stops the run."""
        column = self.columns[self.need(*names)]
        if column.dtype != object:
            return column.astype(np.float64)
        try:
            return np.array([float(cell or "nan") for cell in self.text(*names)])
        except ValueError as error:
            raise InputError(f"{self.source}, field {names[0]!r}: {error}.") from None

    def dates(self, *names: str) -> np.ndarray:
        """A column as datetime64[s] in UTC, with NaT for empty cells."""
        try:
            return np.array([cell.rstrip("Z") for cell in self.text(*names)], "datetime64[s]")
        except ValueError as error:
            raise InputError(f"{self.source}, field {names[0]!r}: {error}.") from None

    def paths(self, *names: str) -> list[Path | None]:
        """A column of paths, relative to the table's own file."""
        return [(self.folder or Path()) / cell if cell else None for cell in self.text(*names)]

    def where(self, row: int) -> str:
        """A row's place, for messages."""
        return f"{self.source}, row {row + 1}"

    def take(self, rows: Any, geometry: bool = True) -> "Table":
        """These rows, by index or mask."""
        shapes = self.geometry[rows] if geometry and self.geometry is not None else None
        columns = {name: values[rows] for name, values in self.columns.items()}
        return Table(columns, shapes, self.crs, self.source, self.folder)

    def joined(self, results: Mapping[str, Any]) -> "Table":
        """The user's fields followed by ours. On a clash theirs is kept under a new name."""
        ours = {name.lower()[:10] for name in results}
        taken = ours | {name.lower()[:10] for name in self.columns}
        columns = {}
        for name, values in self.columns.items():
            if name.lower()[:10] in ours:
                while name.lower()[:10] in taken:
                    name = f"in_{name}"
                taken.add(name.lower()[:10])
            columns[name] = values
        return Table({**columns, **results}, self.geometry, self.crs, self.source, self.folder)

    def to_pandas(self) -> Any:
        """A DataFrame, or a GeoDataFrame if the rows have geometry."""
        import pandas

        frame = pandas.DataFrame(self.columns)
        if self.geometry is None:
            return frame
        import geopandas

        shapes = geopandas.GeoSeries.from_wkb(self.geometry, crs=self.crs)
        return geopandas.GeoDataFrame(frame, geometry=shapes)


def _key(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


def _text(value: Any) -> str:
    if value is None or value != value:
        return ""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()


def _objects(values: Any) -> np.ndarray:
    return values if isinstance(values, np.ndarray) else np.fromiter(values, object, len(values))


def _column(values: Any) -> np.ndarray:
    if not isinstance(values, np.ndarray):
        numeric = all(isinstance(value, int | float | np.number) for value in values)
        values = np.array(values) if numeric else _objects(values)
    return values.astype(object) if values.dtype.kind == "U" else values
