"""Figures made without pyplot, which is not safe on QGIS's worker threads."""

from typing import Any

import numpy as np

# Okabe and Ito's colours, which stay distinct under colour blindness.
COLOURS = ("#d55e00", "#0072b2", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")


def new_figure(
    rows: int = 1, cols: int = 1, size: tuple[float, float] = (7, 4.2), **share: Any
) -> tuple[Any, list[Any]]:
    """A figure of `size` inches and its axes, row by row."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=size, layout="constrained")
    axes = list(figure.subplots(rows, cols, squeeze=False, **share).flat)
    for panel in axes:
        panel.grid(color="#e4e4e4", linewidth=0.6)
        panel.set_axisbelow(True)
        panel.spines[["top", "right"]].set_visible(False)
    return figure, axes


def plain(text: object, most: int = 40) -> str:
    """A user's text, cut to fit and kept from being read as TeX or as a hidden legend entry."""
    text = str(text)
    text = text if len(text) <= most else text[: most - 1] + "…"
    return (" " if text.startswith("_") else "") + text.replace("$", r"\$")


def band(
    axes: Any, x: Any, estimate: Any, lower: Any, upper: Any, colour: str = COLOURS[0], **line: Any
) -> None:
    """A curve with its limits shaded."""
    axes.fill_between(x, lower, upper, color=colour, alpha=0.2, linewidth=0)
    axes.plot(x, estimate, color=colour, **line)


def log_axis(axis: Any, percent: bool = False) -> None:
    """Make `axes.xaxis` or `axes.yaxis` logarithmic, with plain labels: TeX ones draw slowly."""
    from matplotlib.ticker import LogLocator, NullLocator

    getattr(axis.axes, f"set_{axis.axis_name}scale")("log")
    low, high = sorted(axis.get_view_interval())
    steps = (1, 2, 5) if np.log10(high / low) < 2 else (1,)
    axis.set_major_locator(LogLocator(subs=steps, numticks=7 * len(steps)))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(lambda v, _: f"{100 * v:g}%" if percent else f"{v:,.9g}")
