"""The table that Eruption frequency and magnitude writes, read back."""

import re
from difflib import get_close_matches

import numpy as np

from ..errors import InputError, listing
from ..feedback import Feedback
from ..formats.tables.table import Table
from .catalogue import NAME, optional_text, volcano_numbers
from .posterior import OVERSTATES, ROWS, SUFFIXES

DOUBTS = "under way|one eruption|class prior|far fewer|record lacks"


def vei_row(text: str) -> int | None:
    """The place in ROWS of a VEI as people write it."""
    text = re.sub(r"vei|[\s']|[.,]0$", "", text.casefold())
    if text in ("any", "all"):
        return 0
    if re.fullmatch(r"(<=|≤|le|0[-–])3|<4", text):
        return 1
    return min(max(int(text), 3), 7) - 2 if re.fullmatch("[0-8]", text) else None


class RateTable:
    """Means by (volcano, ROWS), NaN where there is no row, and covariances between the bins."""

    def __init__(self, table: Table, feedback: Feedback) -> None:
        if not (table.find("vei") and table.find("mean", "rate")):
            raise InputError(
                f"RATES needs the fields vei and mean, but {table.source} has: "
                f"{listing(table.columns)}. Give the table Eruption rates, not the ranked layer."
            )
        if "hayes2022" in optional_text(table, "model"):
            feedback.warn(OVERSTATES)
        self.source = table.source
        pairs = list(zip(volcano_numbers(table), optional_text(table, *NAME), strict=True))
        named = {number: name for number, name in reversed(pairs) if number}
        pairs = [(number, named.get(number, name)) for number, name in pairs]
        places = {pair: place for place, pair in enumerate(dict.fromkeys(pairs))}
        self.numbers = [number for number, _ in places]
        self.names = [name or number for number, name in places]
        cells = table.text("vei")
        rows = {cell: vei_row(cell) for cell in set(cells)}
        mean = table.numbers("mean", "rate")
        seen = set()
        for row, key in enumerate(zip(pairs, map(rows.get, cells), strict=True)):
            if key[1] is None or mean[row] < 0 or np.isinf(mean[row]):
                raise InputError(
                    f"{table.where(row)} needs a vei ({', '.join(ROWS)}) and a rate of 0 or more."
                )
            if key in seen and any(key[0]):
                raise InputError(f"{table.where(row)} repeats a volcano and VEI. Keep one row.")
            seen.add(key)
        at = (
            np.array([places[pair] for pair in pairs], int),
            np.array([rows[c] for c in cells], int),
        )

        def spread(values: np.ndarray, fill: float) -> np.ndarray:
            found = np.full((len(places), len(ROWS)), fill, float)
            found[at] = np.where(np.isnan(values), fill, values)
            return found

        def optional(field: str, fill: float, meaning: str) -> np.ndarray:
            if not table.find(field):
                feedback.warn(f"{table.source} has no {meaning}.")
            return spread(table.numbers(field) if table.find(field) else mean * np.nan, fill)

        self.mean = spread(mean, np.nan)
        self.status = dict(zip(zip(*at, strict=True), optional_text(table, "status"), strict=True))
        self.sd = optional("sd", 0, "field sd, so its rates count as known exactly")
        self.correlation = np.ones((len(places), len(ROWS), len(ROWS)))
        for column, name in enumerate(SUFFIXES * bool(self.sd.any()), 1):
            meaning = "corr fields, so a volcano's rates count as rising and falling together"
            self.correlation[:, :, column] = optional(f"corr_{name}", 1, meaning)

    def cautions(self, place: int, size: int) -> list[str]:
        """What the status says against taking this rate at face value."""
        flags = self.status[place, size].split("; ")
        subject = f"{self.names[place]}, VEI {ROWS[size]}"
        return [
            f"The rate of {subject} is flagged: {flag}."
            for flag in flags
            if re.search(DOUBTS, flag)
        ]

    def matches(self, volcano: str) -> list[int]:
        """By number, or else by name."""
        wanted = volcano.casefold()
        for keys in (self.numbers, self.names):
            if found := [place for place, key in enumerate(keys) if key.casefold() == wanted]:
                return found
        return []

    def place(self, volcano: str) -> int:
        found = self.matches(volcano)
        if len(found) > 1:
            numbers = listing(self.numbers[place] for place in found)
            raise InputError(f"several volcanoes are called {volcano}. Give its number: {numbers}.")
        if not found:
            close = get_close_matches(volcano, self.names, 3)
            hint = f"Did you mean {' or '.join(close)}?" if close else "Give its number or name."
            raise InputError(f"{self.source} has no volcano {volcano!r}. {hint}")
        return found[0]
