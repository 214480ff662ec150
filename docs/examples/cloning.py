"""Rare time means of the Ornstein-Uhlenbeck process, dx = -x dt + dW, found in three ways.

Run it as `python cloning.py [FOLDER]`. The report plots direct sampling, a GEV fitted to that
sample, and cloning. Both samples take the same number of model steps.
"""

import sys
from math import erfc, exp, sqrt

import numpy as np

import volcprob

DT, DURATION, PATHS, RUNS = 0.1, 50, 600, 10
STEPS, MEMORY, VARIANCE = round(DURATION / DT), exp(-DT), 0.5


def start(paths, rng):
    return rng.normal(0, sqrt(VARIANCE), paths)


def step(x, rng):
    return MEMORY * x + rng.normal(0, sqrt(VARIANCE * (1 - MEMORY**2)), len(x))


def score(x):
    return x


def direct_means(paths, rng):
    x, total = start(paths, rng), 0
    for _ in range(STEPS):
        x = step(x, rng)
        total += x
    return total / STEPS


def exact_chance(level):
    """The time mean is normal, with a variance that follows from the autocorrelation."""
    lags = np.arange(1, STEPS)
    variance = VARIANCE * (STEPS + 2 * ((STEPS - lags) * MEMORY**lags).sum()) / STEPS**2
    return erfc(level / sqrt(2 * variance)) / 2


def main(folder="cloning-output"):
    cloned = volcprob.cloning(
        start, step, score, duration=DURATION, dt=DT, interval=1, tilt=0.6, paths=PATHS, runs=RUNS
    )
    direct = direct_means(PATHS * RUNS, np.random.default_rng(1))
    result = volcprob.returncurve(
        {"time mean": direct},
        "time mean",
        block_length=DURATION,
        block_unit="model",
        compare=cloned.curve,
        out=folder,
    )
    curve = cloned.curve
    print("level  chance    95% limits            exact")
    for row in range(0, len(curve), 6):
        level, p, low, high = (curve[key][row] for key in ("level", "prob", "prob_lo", "prob_hi"))
        print(f"{level:.3f}  {p:.2e}  {low:.2e} to {high:.2e}  {exact_chance(level):.2e}")
    # Direct sampling can see nothing rarer than once in all of its blocks.
    gain = curve["period"][curve["prob_lo"] > 0].max() / (DURATION * len(direct))
    print(f"Cloning reaches return times {gain:,.0f} times as long. See {result.paths['report']}")
    return gain


if __name__ == "__main__":
    main(*sys.argv[1:])
