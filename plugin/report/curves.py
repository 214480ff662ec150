"""The hazard-curve report, and the curve that the dock and the briefing also draw."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..ensemble.thresholds import Thresholds
from .figures import COLOURS, band, log_axis, new_figure, plain
from .page import Page
from .words import CONDITIONAL, SAMPLING_ONLY, chance, percent

PANELS = 12
LISTED = 100


def draw_curve(
    axes: Any,
    thresholds: np.ndarray,
    prob: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    colour: str = COLOURS[0],
    label: str | None = None,
) -> None:
    """A curve and its band. Where no member exceeds, a triangle marks the upper limit."""
    seen = np.where(prob > 0, prob, np.nan)
    floor = np.maximum(lower, 1e-300)  # a logarithmic axis has no 0
    band(axes, thresholds, seen, floor, upper, colour, marker="o", markersize=3, label=label)
    if len(thresholds) == 1:
        axes.vlines(thresholds, floor, upper, color=colour, alpha=0.3, linewidth=8)
    axes.plot(
        thresholds[prob == 0], upper[prob == 0], "v", color=colour, markersize=4, fillstyle="none"
    )


def curve_axes(axes: Any, thresholds: np.ndarray, prob: np.ndarray, upper: np.ndarray) -> None:
    """Logarithmic axes that hold all these curves."""
    drawn = np.where(prob > 0, prob, upper)
    axes.set_ylim(min(0.1, float(drawn[drawn > 0].min(initial=1)) / 3), 1.25)
    log_axis(axes.yaxis, percent=True)
    if thresholds[0] > 0:
        margin = max((thresholds[-1] / thresholds[0]) ** 0.04, 1 + 2 * (len(thresholds) == 1))
        axes.set_xlim(thresholds[0] / margin, thresholds[-1] * margin)
        if thresholds[-1] > 3 * thresholds[0]:
            log_axis(axes.xaxis)


def threshold_title(levels: Thresholds) -> str:
    name = "Arrival within" if levels.arrival else "Threshold"
    return f"{name} ({plain(levels.unit)})" if levels.unit else name


def curves_page(
    names: Sequence[str],
    curves: Mapping[str, np.ndarray],
    levels: Thresholds,
    level: int,
    order: np.ndarray,
    confidence: float,
) -> Page:
    """`curves` holds the table's fields by (threshold, site); `order` ranks the sites at `level`."""
    page = Page("Hazard curves")
    label, row = levels.labels[level], [curves[f][level] for f in ("prob", "lower", "upper")]
    known = order[~np.isnan(row[0][order])]
    if len(known):
        top = known[0]
        page.lead(
            f"Of {len(known):,} sites, {names[top]} has the highest chance of a value {label} "
            f"{CONDITIONAL}: {chance(*(values[top] for values in row))}."
        )
        page.note(f"These are not chances per year. {SAMPLING_ONLY}")
        page.heading("Curves" if len(known) <= PANELS else f"The {PANELS} highest-ranked sites")
        page.figure(
            _panels(names, curves, levels, known[:PANELS]),
            f"Chance of reaching each threshold {CONDITIONAL}, with its {confidence:g}% band. "
            "A triangle means that no run reached it: the chance is below that mark.",
        )
        if len(known) > PANELS:
            page.heading("All sites").figure(
                _overview(curves, levels, known, [values[known] for values in row], label),
                "Left: how the curves are spread over the sites. Right: every site in rank order, "
                "with its band.",
            )
        shown = known[:LISTED]
        page.heading(f"Sites ranked by their chance {label}").table({
            "Rank": np.arange(1, len(shown) + 1),
            "Site": [names[site] for site in shown],
            "Chance": [percent(p) if p else f"below {percent(u)}" for p, u in zip(row[0][shown], row[2][shown], strict=True)],
            f"{confidence:g}% limits": [f"{percent(row[1][s])} to {percent(row[2][s])}" for s in shown],
            "Runs": [f"{curves['n_exceed'][level, s]} of {curves['n_members'][level, s]}" for s in shown],
        })  # fmt: skip
        if len(known) > LISTED:
            page.note(f"The first {LISTED} of {len(known):,} sites. The ranked layer has them all.")
    if len(unknown := order[len(known) :]):
        page.heading("Sites whose hazard is unknown")
        page.text("The model gives no value at these sites. That does not make them safe.")
        page.table(
            {"Site": [names[s] for s in unknown], "Status": curves["status"][level, unknown]}
        )
    return page


def _panels(
    names: Sequence[str], curves: Mapping[str, np.ndarray], levels: Thresholds, sites: np.ndarray
) -> Any:
    cols = min(3, len(sites))
    rows = -(-len(sites) // cols)
    figure, axes = new_figure(rows, cols, (max(5.5, 2.9 * cols), max(3.4, 2.1 * rows + 0.5)))
    prob, lower, upper = (curves[field][:, sites] for field in ("prob", "lower", "upper"))
    for rank, (panel, site) in enumerate(zip(axes, sites, strict=False)):
        draw_curve(panel, levels.shown, prob[:, rank], lower[:, rank], upper[:, rank])
        curve_axes(panel, levels.shown, prob, upper)
        panel.set_title(f"{rank + 1}. {plain(names[site], 28)}", fontsize=10, loc="left", y=1)
        panel.tick_params(
            labelsize=8, labelleft=rank % cols == 0, labelbottom=rank >= len(sites) - cols
        )
    for panel in axes[len(sites) :]:
        panel.remove()
    figure.supxlabel(threshold_title(levels), fontsize=10)
    figure.supylabel(f"Chance {CONDITIONAL}", fontsize=10)
    return figure


def _overview(
    curves: Mapping[str, np.ndarray],
    levels: Thresholds,
    known: np.ndarray,
    ranked: list,
    label: str,
) -> Any:
    figure, (spread, ranks) = new_figure(1, 2, (8.7, 3.4))
    prob, upper = curves["prob"][:, known], curves["upper"][:, known]
    shares = {"Highest site": 1, "Top tenth": 0.9, "Middle site": 0.5}
    for (name, share), colour, dash in zip(shares.items(), COLOURS, ("-", "--", ":"), strict=False):
        curve = np.quantile(prob, share, axis=1)
        curve = np.where(curve > 0, curve, np.nan)
        spread.plot(levels.shown, curve, dash, marker=".", color=colour, label=name)
    curve_axes(spread, levels.shown, prob, upper)
    spread.set(xlabel=threshold_title(levels), ylabel="Chance")
    spread.legend(frameon=False, fontsize=9)
    some = np.unique(np.linspace(0, len(known) - 1, 1000).astype(int))
    band(ranks, some + 1, *(100 * values[some] for values in ranked))
    ranks.set(xlabel="Rank", ylabel=f"Chance {plain(label)} (%)", ylim=(0, None))
    ranks.xaxis.get_major_locator().set_params(integer=True)
    return figure
