"""Conditions on a table's fields, such as `season = wet and mass_kg >= 2e11`."""

import operator
import re
from collections.abc import Iterator

import numpy as np

from ..errors import InputError
from ..formats.tables.table import Table

ORDER = {"<=": operator.le, ">=": operator.ge, "<": operator.lt, ">": operator.gt}
CLAUSE = re.compile(r"(.+?)\s*(<=|>=|<>|!=|==|=|<|>|\snot in\b|\sin\b)\s*(.+)", re.IGNORECASE)
QUOTED = r"""'[^']*'|"[^"]*\""""


def rows_where(table: Table, condition: str) -> np.ndarray:
    """A mask of the rows that meet it. Clauses join with `and` and `or`; `and` binds first."""
    alternatives = [
        np.all([_meets(table, *_parts(clause)) for clause in _split(group, r"\sand\s")], axis=0)
        for group in _split(condition, r"\sor\s")
    ]
    return np.any(alternatives, axis=0)


def fields_named(table: Table, condition: str) -> set[str]:
    return {table.need(_parts(clause)[0]) for clause in _split(condition, r"\s(?:and|or)\s")}


def _split(text: str, separator: str) -> Iterator[str]:
    """The pieces between separators that stand outside quotes."""
    start = 0
    for match in re.finditer(f"{QUOTED}|({separator})", text, re.IGNORECASE):
        if match[1]:
            yield text[start : match.start()].strip()
            start = match.end()
    yield text[start:].strip()


def _parts(clause: str) -> tuple[str, str, list[str]]:
    match = CLAUSE.fullmatch(clause) if len(clause) < 10_000 else None
    sign = match[2].strip().lower() if match else ""
    listed = sign.endswith("in")
    if not match or (not listed and re.search(r"[()]", re.sub(QUOTED, "", clause))):
        raise InputError(
            f"FILTER: {clause[:80]!r} is not understood. Write clauses such as season = wet, "
            "month in (1, 2) or mass_kg >= 2e11, joined by 'and' or 'or' without brackets."
        )
    values = list(_split(match[3].strip("()[]"), "[,;]")) if listed else [match[3]]
    return match[1].strip("\"'"), sign, [value.strip("\"'") for value in values]


def _meets(table: Table, field: str, sign: str, values: list[str]) -> np.ndarray:
    wanted = Table({field: values}, source="FILTER")
    if sign in ORDER:
        read = Table.dates if re.match(r"\d{4}-\d\d-\d\d", values[0]) else Table.numbers
        return ORDER[sign](read(table, field), read(wanted, field)[0])
    cells = [cell.casefold() for cell in table.text(field)]
    try:
        equal = np.isin(table.numbers(field), wanted.numbers(field))
    except InputError:
        equal = np.zeros(len(cells), bool)
    equal |= np.isin(cells, [value.casefold() for value in values])
    return ~equal if sign in ("!=", "<>", "not in") else equal
