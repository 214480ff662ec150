"""Fits the eruption models up to a cut, and scores their forecasts of the years after it.

python benchmarks/backtest.py VOLCANOES ERUPTIONS LATER_ERUPTIONS

The first two are GVP's lists that end in 2019, and the third any list that covers 2020-2024.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.stats import nbinom

from volcprob.plugin.eruptions import hayes
from volcprob.plugin.eruptions.catalogue import read_eruptions
from volcprob.plugin.eruptions.classes import CLASSES, OTHER
from volcprob.plugin.eruptions.options import FrequencyInput
from volcprob.plugin.eruptions.study import study
from volcprob.plugin.feedback import Feedback
from volcprob.plugin.formats.tables.reading import read_table

PERIODS = ((1919, 1969), (1969, 2019), (1989, 2019), (2019, 2024))
TARGETS = ("any", "VEI 4+")
RECENT = 30  # years whose worldwide total the rescaled forecast matches


def moments(posterior):
    """The mean and variance of the rate, by (target, moment, volcano)."""
    mean, covariance = posterior.moments()
    large = mean[:, 2:].sum(1), covariance[:, 2:, 2:].sum((1, 2))
    return np.array([(mean[:, 0], covariance[:, 0, 0]), large])


def published(base):
    """For any VEI its own total rate is scored, which is lower than the sum of its five bins."""
    found = base.varied(replace(base.options, model="hayes2022"), Feedback())
    priors = {row["class"]: (row["a"], row["b"]) for row in found.posterior.class_table}
    _, classes, record = found.evidence.subjects
    a, b = hayes.updated_rate(*np.array([priors[CLASSES[code]] for code in classes]).T, record).T
    forecast = moments(found.posterior)
    forecast[0] = a / (a + b), a * b / ((a + b) ** 2 * (a + b + 1))
    return forecast


def forecasts(base, alternatives):
    def varied(**changes):
        return moments(base.varied(replace(base.options, **changes), Feedback()).posterior)

    default = moments(base.posterior)
    yield "Default", default
    yield "Published (hayes2022)", published(base)
    if alternatives:
        yield "Default, no fading", varied(fading="none")
        yield "Default, regional pools", varied(pool="regional")
        yield "Default, both pools stacked", varied(pool="both")
        yield "Default, fading over 50 years", varied(fading="50")
        last = base.evidence.last_year
        recent = observed(base.eruptions, base.volcanoes.numbers, last - RECENT, last)[0].sum()
        factor = recent / RECENT / default[0, 0].sum()
        yield f"Trial: scaled to the last {RECENT} years", default * [[factor], [factor**2]]


def observed(eruptions, numbers, cut, end):
    """Confirmed eruptions that began in the test period, by (target, volcano)."""
    within = eruptions.confirmed & (eruptions.year > cut) & (eruptions.year <= end)
    here = eruptions.volcano[within] == np.array(numbers)[:, None]
    return np.array([here.sum(1), here[:, eruptions.vei[within] >= 4].sum(1)])


def backtest(volcanoes, eruptions, later, periods=PERIODS, alternatives=True):
    """A row for each period, model and target. Rates are matched to Gammas by their moments."""
    tables = read_table(volcanoes), read_table(eruptions)
    for cut, end in periods:
        base = study(FrequencyInput(*tables, last_year=cut), Feedback())
        future = base.eruptions
        if end > base.eruptions.last_year:
            future = read_eruptions(read_table(later))
        numbers, classes, record = base.evidence.subjects
        classed = classes != OTHER  # the published model has no result for the others
        seen, active = observed(future, numbers, cut, end), record["explosive"][classed] >= 2
        for model, forecast in forecasts(base, alternatives):
            for target, (mean, variance), count in zip(
                TARGETS, forecast[:, :, classed], seen[:, classed], strict=True
            ):
                counts = nbinom(mean**2 / variance, 1 / (1 + (end - cut) * variance / mean))
                inside = (counts.ppf(0.05) <= count) & (count <= counts.ppf(0.95))
                yield {
                    "cut": cut, "end": end, "model": model, "target": target,
                    "score": counts.logpmf(count).mean(), "cover": inside[active].mean(),
                    "expected": (end - cut) * mean.sum(), "seen": count.sum(),
                }  # fmt: skip


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs=3, type=Path)
    rows = list(backtest(*parser.parse_args().files))
    for small, large in zip(rows[::2], rows[1::2], strict=True):
        if small["model"] == "Default":
            print(
                f"\n| Fit to {small['cut']}, test to {small['end']} | Any VEI: score | cover | "
                f"total (seen {small['seen']:,}) | VEI 4+: score | cover | "
                f"total (seen {large['seen']}) |"
            )
            print("|---" * 7 + "|")
        cells = (
            f"{row['score']:.4f} | {row['cover']:.0%} | {row['expected']:,.0f}"
            for row in (small, large)
        )
        print(f"| {small['model']} | {' | '.join(cells)} |")
