"""The annual-hazard report, and the colours of its maps."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..ensemble.annual import STATUS as STATUS
from ..ensemble.thresholds import Thresholds
from ..eruptions.scenarios import Scenarios
from ..feedback import Feedback
from ..formats.grid import Grid
from . import styles
from .cancellable import CancellablePage
from .curves import draw_curve, threshold_title
from .figures import COLOURS, log_axis, new_figure, plain
from .frequency import once_in
from .page import Page
from .words import percent

LOAD_STATUS = ("ok", "below the lowest step", "unresolved")
CHANCE_BREAKS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5)
PANELS, LISTED = 12, 50


class SiteResults(NamedTuple):
    names: list[str]
    order: np.ndarray  # by rate at the lowest threshold
    curves: np.ndarray  # by (rate or limit, step of the ladder, site)
    fields: dict[str, np.ndarray]  # of the table of curves, by (threshold, site)
    loads: np.ndarray  # by (estimate or limit, load or status, period, site)
    sources: list[tuple[str, str]]  # volcano and VEI
    split: np.ndarray  # rates by (threshold, source, site)


def chance_style() -> styles.Style:
    """Finer at the low end than the scale for conditional chances, which these rarely approach."""
    return styles.classes(CHANCE_BREAKS, "%", scale=100)


def period_style() -> styles.Style:
    breaks = (30, 100, 300, 1000, 3000, 10_000, 30_000, 100_000)
    return styles.classes(breaks, "years", styles.HEAT[::-1], clear_zero=False)


def status_style(labels: Sequence[str]) -> styles.Style:
    colours = (styles.CLEAR, "#d9d9d9", COLOURS[5], COLOURS[1], COLOURS[3])
    return styles.categories(
        {float(code): (colours[code], text) for code, text in enumerate(labels)}
    )


def annual_page(
    scenarios: Scenarios,
    members: Sequence[int],
    ladder: Thresholds,
    levels: np.ndarray,
    years: float,
    periods: np.ndarray,
    preview: tuple[Grid, np.ndarray] | None,
    sites: SiteResults | None,
    about: Mapping[str, str],
    feedback: Feedback,
) -> Page:
    page = CancellablePage("Annual hazard", feedback)
    labels = [ladder.labels[level] for level in levels]
    known = sites.order[~np.isnan(sites.curves[0, 0, sites.order])] if sites else np.empty(0, int)
    if sites and len(known):
        page.lead(
            f"Of the sites on the grid, {sites.names[known[0]]} has the highest chance of a value "
            f"{labels[0]} in {years:g} years: {_chance(sites, 0, known[0])}."
        )
    else:
        page.lead(
            f"The scenarios stand for one eruption in {once_in(scenarios.rates.sum())} years."
        )
    if "coverage" in about:
        page.text(about["coverage"])
    page.note(about["limits"])
    if preview and not np.isnan(preview[1]).all():
        page.heading(f"Chance in {years:g} years").figure(
            _maps(*preview, labels),
            "White: no run reached the threshold, so the chance is below its upper limit. Grey: "
            "not modelled.",
        )
    if sites and len(known):
        page.heading("Curves" if len(known) <= PANELS else f"The {PANELS} highest-ranked sites")
        page.figure(
            _panels(sites, ladder, known[:PANELS]),
            f"How often each threshold is reached, with its {about['confidence']} band. A triangle "
            "means that no run reached it: the rate is below that mark.",
        )
        reached = known[sites.fields["rate"][0, known] > 0][: 2 * PANELS]
        if len(sites.sources) > 1 and len(reached):
            page.heading("Where the hazard comes from").figure(
                _shares(sites, reached), f"Each source's share of the rate of a value {labels[0]}."
            )
    if sites:
        _site_tables(page, sites, labels, years, periods, ladder)
    page.heading("Scenarios").table({
        "Volcano": scenarios.volcanoes,
        "VEI": scenarios.sizes,
        "Runs": members,
        "Eruptions per year": scenarios.rates,
        "Uncertainty (sd)": np.sqrt(scenarios.covariance.diagonal()),
        "Once in (years)": [once_in(rate) for rate in scenarios.rates],
    })  # fmt: skip
    if count := len(scenarios.missing.get("rate", ())):
        missing = {field: values[:20] for field, values in scenarios.missing.items()}
        page.heading("Eruptions with no scenario").table({
            "Volcano": missing["volcano"],
            "VEI": missing["vei"],
            "Eruptions per year": missing["rate"],
            "Share of the volcano's rate": [percent(share) for share in missing["of_volcano"]],
            "Share of all": [percent(share) for share in missing["of_all"]],
        })  # fmt: skip
        if count > 20:
            page.note(
                f"The first 20 of {count:,} classes. The table of missing classes has them all."
            )
    return page


def _chance(sites: SiteResults, level: int, site: int) -> str:
    chance, low, high = (sites.fields[f"chance{end}"][level, site] for end in ("", "_lo", "_hi"))
    if np.isnan(chance):
        return "unknown"
    if not chance:
        return f"below {percent(high)}"
    return f"{percent(chance)} ({percent(low) if low >= 1e-6 else 'near 0'} to {percent(high)})"


def _site_tables(
    page: Page,
    sites: SiteResults,
    labels: list[str],
    years: float,
    periods: np.ndarray,
    ladder: Thresholds,
) -> None:
    shown = sites.order[:LISTED]
    names = {"Site": [sites.names[site] for site in shown]}
    chances = {label: [_chance(sites, at, s) for s in shown] for at, label in enumerate(labels[:4])}
    page.heading(f"Sites: chance in {years:g} years, with its limits")
    page.table(names | chances | {"Status": sites.fields["status"][0, shown]})
    if len(sites.order) > LISTED:
        page.note(f"The first {LISTED} of {len(sites.order):,} sites. The tables have them all.")

    def load(period: int, site: int) -> str:
        estimate, lower, upper = (
            "unknown"
            if np.isnan(code)
            else (f"{float(f'{value:.2g}'):g}", f"under {ladder.shown[0]:.2g}", "unresolved")[
                int(code)
            ]
            for value, code in sites.loads[:, :, period, site]
        )
        return estimate if lower == upper else f"{estimate} ({lower} to {upper})"

    if len(periods):
        page.heading(
            f"Sites: load at each return period{f', in {ladder.unit}' * bool(ladder.unit)}"
        )
        columns = enumerate(periods[:4])
        page.table(names | {f"{t:,.10g} years": [load(at, s) for s in shown] for at, t in columns})
        page.note("Unresolved means that the runs are too few to show so rare a load.")


def _maps(grid: Grid, chances: np.ndarray, labels: list[str]) -> Any:
    from matplotlib.colors import BoundaryNorm, ListedColormap

    count = min(3, len(labels))
    height = min(5, 7.2 / count * (grid.north - grid.south) / (grid.east - grid.west))
    figure, axes = new_figure(1, count, (8.7, max(2.4, height + 0.6)))
    colours = ListedColormap(["#ffffff", *styles.ramp(styles.HEAT, len(CHANCE_BREAKS) + 1)])
    colours = colours.with_extremes(bad="#d0d0d0")
    steps = BoundaryNorm([0, 1e-30, *CHANCE_BREAKS, 1.001], colours.N)
    for panel, chance, label in zip(axes, chances, labels, strict=False):
        box = (grid.west, grid.east, grid.south, grid.north)
        image = panel.imshow(chance, colours, steps, extent=box, interpolation="nearest")
        panel.set(xticks=[], yticks=[], title=plain(label))
        panel.spines[:].set_visible(True)
    bar = figure.colorbar(image, ax=axes, ticks=CHANCE_BREAKS, shrink=0.9)
    bar.set_ticklabels([percent(value) for value in CHANCE_BREAKS], fontsize=8)
    return figure


def _panels(sites: SiteResults, ladder: Thresholds, shown: np.ndarray) -> Any:
    cols = min(3, len(shown))
    rows = -(-len(shown) // cols)
    figure, axes = new_figure(rows, cols, (max(5.5, 2.9 * cols), max(3.4, 2 * rows + 0.5)))
    rate, _, upper = curves = sites.curves[:, :, shown]
    steps = slice(0, int((rate > 0).any(1).sum()) + 3)
    lowest = np.where(rate > 0, rate, upper).min()
    for rank, (panel, site) in enumerate(zip(axes, shown, strict=False)):
        draw_curve(panel, ladder.shown[steps], *curves[:, steps, rank])
        panel.set_ylim(lowest / 3, upper.max() * 2)
        panel.set_xlim(ladder.shown[0] / 1.3, ladder.shown[steps][-1] * 1.3)
        log_axis(panel.xaxis)
        log_axis(panel.yaxis)
        panel.set_title(f"{rank + 1}. {plain(sites.names[site], 28)}", fontsize=10, loc="left", y=1)
        panel.tick_params(
            labelsize=8, labelleft=rank % cols == 0, labelbottom=rank >= len(shown) - cols
        )
    for panel in axes[len(shown) :]:
        panel.remove()
    figure.supxlabel(threshold_title(ladder), fontsize=10)
    figure.supylabel("Rate per year", fontsize=10)
    return figure


def _shares(sites: SiteResults, shown: np.ndarray) -> Any:
    figure, (axes,) = new_figure(1, 1, (8.7, max(2.2, 0.9 + 0.25 * len(shown))))
    shares = 100 * np.nan_to_num(sites.split[0][:, shown]) / sites.fields["rate"][0, shown]
    main = np.argsort(-shares.sum(1))[: len(COLOURS) - 1]
    left = np.zeros(len(shown))
    for source, colour in zip(main, COLOURS, strict=False):
        volcano, vei = sites.sources[source]
        label = plain(volcano, 24) + f", VEI {plain(vei, 8)}" * bool(vei)
        axes.barh(range(len(shown)), shares[source], left=left, color=colour, label=label)
        left += shares[source]
    if len(main) < len(shares):
        axes.barh(range(len(shown)), 100 - left, left=left, color="#bdbdbd", label="Others")
    axes.set_yticks(range(len(shown)), [plain(sites.names[site], 28) for site in shown])
    axes.set(xlim=(0, 100), ylim=(len(shown) - 0.4, -0.6), xlabel="Share of the rate (%)")
    axes.legend(frameon=False, fontsize=9, loc="upper left", bbox_to_anchor=(1.01, 1))
    return figure
