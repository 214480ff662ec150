"""Against the exact answers for the Ornstein-Uhlenbeck process of the documented example."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import volcprob

ou = SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[2] / "docs/examples/cloning.py")))


def cloned(start=ou.start, step=ou.step, score=ou.score, **settings):
    usual = {"duration": 5, "dt": 0.1, "interval": 1, "tilt": 0.5, "paths": 200, "runs": 3}
    return volcprob.cloning(start, step, score, **usual | settings)


def test_cloning_is_unbiased(reference):
    case = reference["ou_exact"]
    levels, exact = case["input"]["level"], case["expected"]
    assert [ou.exact_chance(level) for level in levels] == pytest.approx(exact["p"])
    found = cloned(duration=50, paths=600, runs=100, levels=levels, keep=lambda x: x > 0)
    # Three standard errors, from the spread of single runs: 0.20, 0.23, 0.31 and 0.52.
    allowed = 3 * np.array([0.20, 0.23, 0.31, 0.52]) / 10
    assert (abs(found.curve["prob"] / exact["p"] - 1) < allowed).all()
    assert (abs(found.curve["period"] / exact["return_time"] - 1) < allowed).all()
    assert found.log_z.mean() == pytest.approx(exact["log_Z"], abs=0.05)
    assert found.values.mean() == pytest.approx(exact["tilted_mean"], abs=0.01)
    by_run = (found.ratios * (found.values >= 0.5)).mean(1)
    half = 1.9842 * by_run.std(ddof=1) / 10  # Student's t with 99 degrees of freedom
    assert found.curve["prob_hi"][1] == pytest.approx(by_run.mean() + half, rel=1e-5)


def test_the_example_reaches_a_thousand_times_further_at_equal_cost(tmp_path):
    assert ou.main(tmp_path) > 1000
    rows = volcprob.plugin.formats.tables.reading.as_table(tmp_path / "output.csv")
    assert set(rows.text("curve")) == {"direct sampling", "cloning", "GEV by L-moments"}
    far = (rows["curve"] == "cloning") & (rows.numbers("period") > 1000 * 50 * 6000)
    exact = [ou.exact_chance(level) for level in rows.numbers("level")[far]]
    assert rows.numbers("prob")[far][:5] == pytest.approx(exact[:5], rel=0.5)


def test_trajectories_are_whole_lines_of_descent():
    def step(states, rng):  # in place, and the second column remembers the first
        states[:, 1] = states[:, 0]
        states[:, 0] = ou.step(states[:, 0], rng)
        return states

    found = cloned(lambda n, rng: rng.normal(size=(n, 2)), step, lambda s: s[:, 0], interval=0.7)
    paths = found.trajectories
    assert paths.shape == (3, 200, 50, 2)
    assert (paths[:, :, 1:, 1] == paths[:, :, :-1, 0]).all()
    assert found.values == pytest.approx(paths[..., 0].mean(2))
    assert found.founders.tolist() == [len(np.unique(run[:, 0, 0])) for run in paths]


def test_any_value_of_the_path_gets_its_natural_chance():
    found = cloned(value=lambda paths: paths[:, 20], levels=[1, 50], runs=40)
    assert found.curve["prob"][0] == pytest.approx(0.0786496, rel=0.1)  # erfc(1) / 2
    assert found.curve["status"].tolist() == ["ok", "not reached"]
    assert found.curve["prob"][1] == 0 < found.curve["prob_hi"][1]


def test_no_tilt_is_direct_sampling_and_seeds_repeat():
    found = cloned(tilt=0)
    assert found.ratios == pytest.approx(1) and (found.founders == 200).all()
    assert (cloned(tilt=0).values == found.values).all()
    assert (cloned(tilt=0, seed=1).values != found.values).all()
    assert "Lower tilt" in cloned(tilt=20).warnings[0]


def test_a_saved_curve_must_share_the_inputs_unit_of_time(tmp_path):
    cloned(time_unit="days", out=tmp_path)
    direct = {"input": {"x": np.arange(20.0)}, "field": "x", "compare": tmp_path / "curve.csv"}
    with pytest.raises(volcprob.InputError, match="is in years, but INPUT is in blocks"):
        volcprob.returncurve(**direct)
    found = volcprob.returncurve(**direct, block_length=5, block_unit="days")
    assert found.output["block"] == pytest.approx(5 / 365.25)
    with pytest.raises(volcprob.InputError, match="COMPARE"):
        volcprob.returncurve(tmp_path / "curve.csv", "level")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"interval": 0.25}, "whole number of steps"),
        ({"runs": 1}, "runs must"),
        ({"confidence": 0.95}, "percent"),
        ({"score": lambda x: x.mean()}, "score must"),
        ({"score": lambda x: x * np.nan}, "finite"),
        ({"duration": 1e6}, "keep="),
    ],
)
def test_refusals(settings, message):
    with pytest.raises(volcprob.InputError, match=message):
        cloned(**settings)
