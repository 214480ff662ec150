"""Thresholds as users type them, and in the unit of the data."""

from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..formats.units import convert
from .typed import numbers_with_units

# Guides, not safety limits. docs/quantities.md gives their meaning and sources.
PRESETS = {
    "load": "1, 10, 100, 300 kg/m2",
    "thickness": "1, 10, 100 mm",
    "aviation": "0.2, 2, 5, 10 mg/m3",
}
PRESETS["qva"] = PRESETS["aviation"]


class Thresholds(NamedTuple):
    shown: np.ndarray  # ascending, in the user's unit
    unit: str  # the user's unit; empty if unknown
    values: np.ndarray  # in the data's unit
    arrival: bool = False  # the event is "arrived within", so value <= threshold

    @property
    def labels(self) -> list[str]:
        sign = "within" if self.arrival else ">="
        return [f"{sign} {value:.10g} {self.unit}".strip() for value in self.shown]


def parse_thresholds(
    text: str,
    unit: str | None,
    density: float | None = None,
    arrival: bool = False,
    horizon: float = np.inf,
    parameter: str = "THRESHOLDS",
) -> Thresholds:
    """`unit` is the data's. Thresholds in several units are shown in the first of them.

    `horizon` is the hour up to which arrivals are known.
    """
    text = PRESETS.get(text.strip().lower(), text)
    if text.strip().isalpha():
        raise InputError(
            f"{parameter}: there is no preset called '{text.strip()[:40]}'. Type numbers such as "
            "1, 10, 100, or one of: load, thickness, aviation."
        )
    typed = _each_with_unit(numbers_with_units(text, parameter), parameter)
    shown_unit, unit = typed[0][1], "h" if arrival else unit
    if not shown_unit:
        shown = values = np.array([number for number, _ in typed])
    elif not unit:
        raise InputError(
            f"{parameter} is in {shown_unit}, but the files state no unit. Set UNIT to the unit "
            "of the files, or type plain numbers in that unit."
        )
    else:
        try:
            values = np.array([convert(*item, unit, density) for item in typed])
            shown = np.array([convert(*item, shown_unit, density) for item in typed])
        except InputError as error:
            held = "arrival times in hours" if arrival else f"in {unit}"
            raise InputError(
                f"{parameter} does not suit the data, which are {held}. {error}"
            ) from None
    if arrival and values.min() < 0:
        raise InputError(f"{parameter}: a time until arrival cannot be negative.")
    if arrival and values.max() > horizon:
        raise InputError(
            f"{parameter} asks about arrival within {values.max():g} h, but the steps end at "
            f"{horizon:g} h, and ash may have come later. Give at most {horizon:g} h."
        )
    values, first = np.unique(values, return_index=True)
    return Thresholds(shown[first], shown_unit or unit or "", values, arrival)


def parse_numbers(text: str, parameter: str) -> list[float]:
    """A typed list of plain numbers, in the order given."""
    typed = numbers_with_units(text, parameter)
    for number, unit in typed:
        if unit:
            raise InputError(
                f"{parameter} takes plain numbers, so '{number:g} {unit[:40]}' cannot be read. "
                + ("Write 10% as 0.1." if unit == "%" else "Leave out the unit.")
            )
    return [number for number, _ in typed]


def parse_probabilities(text: str, parameter: str) -> list[float]:
    """Distinct probabilities, ascending. Like any unit, one % sign serves the whole list."""
    numbers = parse_numbers(text.replace("%", ""), parameter)
    chosen = sorted({float(f"{n / 100:.12g}") if "%" in text else n for n in numbers})
    if not 0 < chosen[0] <= chosen[-1] < 1:
        raise InputError(
            f"{parameter} must lie between 0 and 1, not {text}. For percentages, add a % sign."
        )
    return chosen


def _each_with_unit(typed: list[tuple[float, str]], parameter: str) -> list[tuple[float, str]]:
    """A unit also serves the bare numbers before it, and a lone unit serves them all."""
    units = {unit for _, unit in typed if unit}
    if len(units) > 1 and not typed[-1][1]:
        raise InputError(f"{parameter} has several units, so {typed[-1][0]:g} needs its own.")
    filled, current = [], min(units, default="")
    for number, unit in reversed(typed):
        current = unit or current
        filled.append((number, current))
    return filled[::-1]
