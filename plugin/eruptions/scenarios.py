"""The eruption rate of each scenario, and the eruptions that no scenario stands for."""

from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..formats.tables.table import Table
from .catalogue import NAME, NUMBER, optional_text, volcano_numbers
from .posterior import ROWS, SUFFIXES
from .rate_table import RateTable, vei_row

MAX_SCENARIOS = 2000
ROUNDING = 0.011  # shares typed as 0.33, 0.33, 0.33 mean the whole rate


class Scenarios(NamedTuple):
    volcanoes: list[str]  # names
    sizes: list[str]
    rates: np.ndarray
    covariance: np.ndarray
    shares: np.ndarray
    looked_up: dict[int, tuple[int, int]]  # by scenario: its volcano and row in the rate table
    missing: dict[str, np.ndarray]  # the fields of the table of classes with no scenario


def scenario_rates(table: Table, rates: RateTable | None) -> Scenarios:
    if not 0 < len(table) <= MAX_SCENARIOS:
        raise InputError(f"{table.source} has {len(table):,} rows; give 1 to {MAX_SCENARIOS:,}.")
    mean, shares = (
        table.numbers(*names) if table.find(*names) else np.full(len(table), np.nan)
        for names in (("rate", "annual_rate"), ("share",))
    )
    # A scenario's own id or number is not its volcano's.
    field = table.find(*NUMBER[:-3], "volcano", NAME[0])
    volcanoes = volcano_numbers(table, field) if field else [""] * len(table)
    sizes, labels = optional_text(table, "vei"), optional_text(table, "name", "scenario")
    looked_up, stood_for = {}, set()
    for row, (volcano, size) in enumerate(zip(volcanoes, map(vei_row, sizes), strict=True)):
        try:
            if mean[row] < 0 or np.isinf(mean[row]) or shares[row] < 0 or shares[row] > 1:
                raise InputError("a rate must be 0 or more per year, and a share from 0 to 1.")
            if np.isnan(mean[row]):
                looked_up[row] = _look_up(rates, volcano, size)
            elif rates and size is not None and len(found := rates.matches(volcano)) == 1:
                stood_for.add((found[0], size))
        except InputError as error:
            raise InputError(f"{table.where(row)}: {error}") from None
        if rates and len(found := rates.matches(volcano)) == 1:
            volcanoes[row] = rates.names[found[0]]
        volcanoes[row] = volcanoes[row] or labels[row] or f"Scenario {row + 1}"
        sizes[row] = sizes[row] if size is None else ROWS[size]
    covered = _settle_shares(table, looked_up, shares) | dict.fromkeys(stood_for, 1.0)
    shares, covariance = np.nan_to_num(shares, nan=1), np.zeros((len(table), len(table)))
    if rates and looked_up:
        rows, (place, size) = list(looked_up), np.array(list(looked_up.values())).T
        mean[rows], sd = rates.mean[place, size], rates.sd[place, size] * shares[rows]
        related = rates.correlation[place[:, None], size[:, None], size] * (place[:, None] == place)
        covariance[np.ix_(rows, rows)] = related * np.outer(sd, sd)
    mean *= shares
    if not mean.any():
        raise InputError(f"Every scenario of {table.source} has a rate of 0.")
    missing = _missing(rates, covered, mean.sum()) if rates else {}
    return Scenarios(volcanoes, sizes, mean, covariance, shares, looked_up, missing)


def _look_up(rates: RateTable | None, volcano: str, size: int | None) -> tuple[int, int]:
    if not volcano or size is None:
        raise InputError(
            f"give either a rate per year, or a volcano and a vei ({', '.join(ROWS)})."
        )
    if rates is None:
        raise InputError(
            "it has no rate of its own. Set RATES to the table from Eruption frequency and "
            "magnitude, or add a field called rate."
        )
    place = rates.place(volcano)
    if np.isnan(rates.mean[place, size]):
        raise InputError(f"{rates.source} has no rate for {rates.names[place]}, VEI {ROWS[size]}.")
    return place, size


def _settle_shares(
    table: Table, looked_up: dict[int, tuple[int, int]], shares: np.ndarray
) -> dict[tuple[int, int], float]:
    """How much of each class is covered. No eruption may be counted twice."""
    classes: dict[tuple[int, int], list[int]] = {}
    for row, key in looked_up.items():
        classes.setdefault(key, []).append(row)
    covered = {}
    for (place, size), rows in classes.items():
        where, total = table.where(rows[-1]), np.nan_to_num(shares[rows], nan=1).sum()
        if size and (place, 0) in classes:
            raise InputError(
                f"{where}: its volcano also has a scenario for any VEI, so these eruptions would "
                "count twice. Give each scenario its own VEI."
            )
        if total > 1 + ROUNDING:
            raise InputError(
                f"{where}: {len(rows)} scenarios have this volcano and VEI class. Split its rate "
                "between them in a field called share, with values that add up to at most 1."
            )
        if len(rows) > 1 and total > 1 - ROUNDING:
            shares[rows], total = shares[rows] / total, 1
        covered[place, size] = total
    return covered


def _missing(
    rates: RateTable, covered: dict[tuple[int, int], float], modelled: float
) -> dict[str, np.ndarray]:
    """Those of volcanoes that have some scenario come first, then the most frequent."""
    share = np.zeros(rates.mean.shape)
    for key, part in covered.items():
        share[key] = part
    mean = np.nan_to_num(rates.mean)
    mean[mean[:, 1:].any(1), 0] = 0  # "any" repeats the other rows
    left = mean * (1 - np.maximum(share, share[:, :1]))
    place, size = np.nonzero(left > 0)
    order = np.lexsort((-left[place, size], ~share.any(1)[place]))
    place, size = place[order], size[order]
    return {
        "volcano": np.array(rates.names, object)[place],
        "number": np.array(rates.numbers, object)[place],
        "vei": np.array(ROWS, object)[size],
        "rate": left[place, size],
        "of_volcano": left[place, size] / mean.sum(1)[place],
        "of_all": left[place, size] / (left.sum() + modelled),
    }


def scenario_draws(scenarios: Scenarios, rates: RateTable | None, table: Table) -> np.ndarray:
    """Each scenario's eruption rate by (scenario, draw), from a table of posterior draws."""
    if rates is None or not scenarios.looked_up:
        raise InputError("RATE_DRAWS serves only scenarios whose rate is looked up in RATES.")
    numbers, columns = np.array(volcano_numbers(table)), ("any", *SUFFIXES)
    found = {}
    for row, (place, size) in scenarios.looked_up.items():
        drawn = table.numbers(f"rate_{columns[size]}")[numbers == rates.numbers[place]]
        if len(drawn) < 200 or not (drawn >= 0).all():
            raise InputError(
                f"{table.source} needs at least 200 draws for {rates.names[place]}. Give the "
                "posterior draws that were made with RATES."
            )
        found[row] = drawn * scenarios.shares[row]
    count = min(map(len, found.values()))
    draws = np.repeat(scenarios.rates[:, None], count, 1)
    draws[list(found)] = [drawn[:count] for drawn in found.values()]
    return draws
