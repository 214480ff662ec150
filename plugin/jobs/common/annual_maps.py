"""Annual hazard on a grid, window by window."""

import numpy as np

from ...ensemble.annual import BEYOND_ALL, BEYOND_SOME, Hazard, blocks, combined
from ...errors import InputError
from ...feedback import Feedback
from ...formats.grid import Grid
from ...report import annual as look
from ...report import styles
from ...stats.annual import load_at
from ...threads import in_parallel
from .annual_sites import Asked, period
from .run import Run

RATES = ("rate", "lower", "upper")
PERIODS = ("period", "period_upper", "period_lower")  # a low rate is a long period
CHANCES = ("chance", "chance_lower", "chance_upper")
LOADS = ("load", "load_lower", "load_upper")
PREVIEW = 300  # cells along a side of the report's map


def map_outputs(
    run: Run, grid: Grid, hazard: Hazard, asked: Asked, bound: str, feedback: Feedback
) -> np.ndarray:
    """Returns a thinned copy of the chances, NaN beyond every grid. `bound` ends layer titles."""
    periods = asked.periods if run.wants(*LOADS, "load_status") else asked.periods[:0]
    _start(run, grid, hazard, asked._replace(periods=periods), bound)
    stride = -(-max(grid.rows, grid.cols) // PREVIEW)
    preview, beyond, beyond_all = [], 0, 0
    spans = hazard.windows(grid, 32 * len(asked.levels) + 16 * len(periods))
    for rows, step in feedback.each(spans):
        (*rates, status), loads = _window(grid, rows, hazard, asked.levels, periods, step)
        maps = {"status": status, "load_status": loads[3]}
        for side, rate in enumerate(rates):
            maps[RATES[side]], maps[LOADS[side]] = rate, loads[side]
            maps[PERIODS[side]], maps[CHANCES[side]] = map(period, rate), map(asked.chance, rate)
        run.write(rows, maps)
        beyond += int(np.isin(status[0], (BEYOND_SOME, BEYOND_ALL)).sum())
        beyond_all += int((status[0] == BEYOND_ALL).sum())
        shown = np.where(status == BEYOND_ALL, np.nan, rates[0]).reshape(len(status), -1, grid.cols)
        preview.append(asked.chance(shown[:, -rows.start % stride :: stride, ::stride]))
    if beyond_all == grid.rows * grid.cols:
        raise InputError(
            f"The output grid ({grid.describe()}) lies beyond every scenario. Check GRID, or "
            "EXTENT and its [CRS]."
        )
    if beyond:
        run.feedback.warn(
            f"{beyond:,} of {grid.rows * grid.cols:,} cells lie beyond the grid of at least one "
            "scenario, which adds to their upper limit but not to their estimate. See STATUS."
        )
    return np.concatenate(preview, axis=1)


def _window(
    grid: Grid,
    rows: slice,
    hazard: Hazard,
    levels: np.ndarray,
    periods: np.ndarray,
    feedback: Feedback,
) -> tuple[np.ndarray, np.ndarray]:
    """Rates by threshold and loads by period: each has an estimate, two limits and a status."""
    found = hazard.on_rows(grid, rows, feedback.part(0, 0.8))
    cells = found[0].which.shape[1]
    rates = np.empty((4, len(levels), cells), np.float32)
    loads = np.empty((4, len(periods), cells), np.float32)

    def fill(places: slice) -> None:
        feedback.check()
        curves = combined(found, hazard.mixture, places)
        rates[:, :, places] = curves[:, levels]
        if len(periods):
            curves[:3, :, curves[3, 0] == BEYOND_ALL] = np.nan
            each = [load_at(hazard.levels[0].shown, curve, periods) for curve in curves[:3]]
            loads[:, :, places] = [*(load for load, _ in each), each[0][1]]

    in_parallel(fill, list(blocks(found)))
    return rates, loads


def _start(run: Run, grid: Grid, hazard: Hazard, asked: Asked, bound: str) -> None:
    ladder, level = hazard.levels[0], f"{100 * (1 - hazard.mixture.alpha):g}% limit"
    labels = [ladder.labels[index] for index in asked.levels]
    periods = [f"once in {years:g} years" for years in asked.periods]
    total = float(hazard.mixture.rates.sum())
    rate_style = styles.decades(total / 1e4, total, "per year")
    families = [
        (RATES, labels, rate_style, "1/year", f"Rate {labels[0]} per year"),
        (sorted(PERIODS), labels, look.period_style(), "year", f"Return period {labels[0]}"),
        (CHANCES, labels, look.chance_style(), "", f"Chance {labels[0]} in {asked.years:g} years"),
    ]  # fmt: skip
    if periods:
        style = styles.decades(ladder.shown[0], ladder.shown[-1], ladder.unit)
        families.append((LOADS, periods, style, ladder.unit, f"Load {periods[0]}"))
        run.raster("load_status", grid, periods, look.status_style(look.LOAD_STATUS))
    for names, bands, style, unit, title in families:
        caveat = bound.replace("lower", "upper") if "period" in names else bound
        for name, end in zip(names, ("", f": lower {level}", f": upper {level}"), strict=True):
            run.raster(name, grid, bands, style, unit, title + end + caveat)
    run.raster("status", grid, labels, look.status_style(look.STATUS))
