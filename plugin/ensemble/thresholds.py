"""Thresholds as users type them, and in the unit of the data."""

from typing import NamedTuple

import numpy as np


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
    text: str, unit: str | None, density: float | None = None, arrival: bool = False
) -> Thresholds:
    """`unit` is the data's."""
    values = np.unique(parse_numbers(text, "THRESHOLDS"))
    return Thresholds(values, unit or "", values, arrival)


def parse_numbers(text: str, parameter: str) -> list[float]:
    """A typed list of plain numbers, in the order given."""
    return [float(part) for part in text.replace(";", ",").split(",")]
