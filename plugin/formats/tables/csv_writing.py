"""Writing CSV. Each distinct value is spelled once, since long tables repeat most of theirs."""

import codecs
import re
from pathlib import Path

import numpy as np

from ...feedback import Feedback
from .columns import field_type, gaps, objects, texts

BATCH_CELLS = 1_500_000
TYPES = {
    "integer": "Integer64", "real": "Real", "boolean": "Integer(Boolean)", "text": "String",
    "date": "Date", "datetime": "DateTime",
}  # fmt: skip
SPECIAL = re.compile(r'[",;\t\r\n]|^[\s=+@#-]')
FORMULA = re.compile(r"\s*[=+@-](?![0-9.]*$)")


def write_csv(path: Path, columns: dict[str, np.ndarray], feedback: Feedback) -> None:
    """The table, and the .csvt from which QGIS takes its types."""
    rows = len(next(iter(columns.values()), ()))
    step = BATCH_CELLS // max(1, len(columns))
    ends = [","] * (len(columns) - 1) + ["\n"]
    words = [column for column in columns.values() if column.dtype == object]
    with path.open("wb") as file:
        # Excel needs the mark to read accents; other programs are better off without it.
        if not all(map(_is_ascii, words)) or not "".join(columns).isascii():
            file.write(codecs.BOM_UTF8)
        file.write((",".join(map(_quoted, columns)) + "\n").encode())
        for start in range(0, rows, step):
            feedback.check()
            cells = np.empty((min(step, rows - start), len(columns)), object)
            for index, column in enumerate(columns.values()):
                cells[:, index] = _spelled(column[start : start + step], ends[index])
            file.write("".join(cells.ravel().tolist()).encode(errors="replace"))
    types = ",".join(TYPES[field_type(column)] for column in columns.values())
    path.with_suffix(".csvt").write_text(types + "\n", "utf-8")


def _is_ascii(column: np.ndarray) -> bool:
    return "".join(texts(column[_run_starts(column)])).isascii()


def _run_starts(values: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.r_[True, values[1:] != values[:-1]][: len(values)])


def _spelled(column: np.ndarray, end: str) -> np.ndarray:
    """Each cell's text, followed by `end`."""
    values = np.ma.getdata(column)
    starts = _run_starts(values)
    if values.dtype == object:
        cells = texts(values[starts])
        known = {cell: _quoted(cell) + end for cell in set(cells)}
        runs = objects(list(map(known.__getitem__, cells)))
    else:
        levels, codes = np.unique(values[starts], return_inverse=True)
        cells = texts(levels)
        if values.dtype.kind == "M":  # with a T, Excel leaves it as text
            cells = [cell.replace("T", " ") for cell in cells]
        if values.dtype == bool:
            cells = texts(levels.astype(int))
        runs = objects([cell + end for cell in cells])[codes]
    spelled = runs.repeat(np.diff(starts, append=len(values)))
    if np.ma.is_masked(column):
        spelled[gaps(column)] = end
    return spelled


def _quoted(cell: str) -> str:
    if not SPECIAL.search(cell):
        return cell
    return '"' + "'" * bool(FORMULA.match(cell)) + cell.replace('"', '""') + '"'
