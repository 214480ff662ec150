import numpy as np
import pytest
from scipy import stats

import volcprob
from volcprob.plugin.jobs import load_tool


def curve(table, field="x", **settings):
    """Without the report, which takes most of the time."""
    values = {"input": table, "field": field, **settings}
    wanted = {"output": None, "blocks": None}
    return load_tool("returncurve").execute(values, wanted, volcprob.Feedback())


def row(table, **wanted):
    (at,) = np.flatnonzero(np.all([table[key] == value for key, value in wanted.items()], axis=0))
    return {key: values[at] for key, values in table.columns.items()}


def days(first="1980-01-01", last="2010-01-01"):
    dates = np.arange(first, last, dtype="datetime64[D]")
    return dates, np.random.default_rng(0).exponential(5, len(dates))


def test_port_pirie(data):
    found = volcprob.returncurve(data / "extremes/portpirie.csv", "SeaLevel", "mle")
    parameters = found.location, found.scale, found.shape
    assert parameters == pytest.approx((3.87475, 0.19804, -0.05011), abs=5e-6)
    ten, hundred = (row(found.output, one_in=years) for years in (10, 100))
    assert (ten["level"], hundred["level"]) == pytest.approx((4.2962, 4.6884), abs=5e-5)
    assert (ten["status"], hundred["status"]) == ("ok", "extrapolated")
    assert "100-year level of SeaLevel is 4.688" in found.report


def test_daily_rain_is_cut_into_years_unasked(data):
    found = curve(data / "extremes/rain_daily.csv", "rain_mm", method="mle")
    assert found.n_blocks == 48 and not found.warnings
    assert (found.location, found.scale) == pytest.approx((40.783, 9.7284), abs=5e-5)
    assert found.shape == pytest.approx(0.1072, abs=5e-5)
    assert row(found.output, one_in=100)["level"] == pytest.approx(98.64, abs=5e-3)


def test_empirical_periods_use_the_length_of_one_block():
    table = curve({"x": np.arange(1.0, 21)}, block_length=5, thresholds="1; 16; 30").output
    always, some, never = (row(table, curve="empirical", level=level) for level in (1, 16, 30))
    low, high = stats.binomtest(5, 20).proportion_ci()
    periods = [some[key] for key in ("period", "period_lo", "period_hi")]
    assert periods == pytest.approx(-5 / np.log1p(-np.array([0.25, high, low])))
    assert np.isnan([never["period"], never["period_hi"], always["period"]]).all()
    assert never["period_lo"] == pytest.approx(-5 / np.log(0.025 ** (1 / 20)))
    assert always["period_hi"] > 0 and never["status"] == "not reached"


def test_years_are_not_assumed():
    x = np.random.default_rng(0).gumbel(size=30)
    assert set(curve({"x": x}).output["time_unit"]) == {"blocks"}
    assert set(curve({"x": x, "Year": 1900 + np.arange(30)}).output["time_unit"]) == {"years"}
    assert set(curve({"x": x, "Year": 10 * np.arange(30)}).output["time_unit"]) == {"blocks"}


def test_the_n_year_level_does_not_depend_on_the_block_length():
    months = np.random.default_rng(0).gumbel(size=(4000, 12))
    exact = stats.gumbel_r.isf(0.1, np.log(12))
    for x, unit in ((months.ravel(), "months"), (months.max(1), "years")):
        found = curve({"x": x}, block_length=1, block_unit=unit, return_periods=10, thresholds=1)
        assert found.output["level"][0] == pytest.approx(exact, abs=0.06)


def test_incomplete_blocks_are_reported_and_not_counted_as_quiet():
    dates, x = days("1980-11-01")
    year = dates.astype("datetime64[Y]").astype(int) + 1970
    x[np.flatnonzero(year == 1990)[:100]], x[0] = np.nan, 500
    listed = np.random.default_rng(1).permutation(np.flatnonzero(year != 1995))
    found = volcprob.returncurve({"date": dates[listed], "x": x[listed]}, "x", also="blocks")
    complete = sorted(set(range(1981, 2010)) - {1990, 1995})
    maxima = found.blocks["maximum"][found.blocks["status"] == "ok"]
    assert maxima.tolist() == [x[year == y].max() for y in complete]
    assert found.n_blocks == 27
    assert "1980, 1990, 1995" in found.warnings[0] and "highest value, 500" in found.warnings[1]
    assert "Incomplete blocks" in found.report


def test_other_blocks():
    dates, x = days()
    table = {"date": dates, "x": x}
    summers = curve(table, first_month=7)
    assert summers.n_blocks == 29 and summers.blocks["start"][1] == "1980-07"
    assert summers.blocks["maximum"][1] == x[182 : 182 + 365].max()
    assert curve(table, block_length=3, block_unit="months").n_blocks == 120
    tens = curve(table, block_length=10, block_unit="days").blocks
    assert tens["maximum"][:1000].tolist() == x[:10_000].reshape(-1, 10).max(1).tolist()


def test_other_ways_of_dating_a_series():
    dates, x = days()
    expected = curve({"date": dates, "x": x}).location
    year, month, day = np.array([text.split("-") for text in dates.astype(str)], int).T
    tops = [np.flatnonzero(year == y)[x[year == y].argmax()] for y in range(1980, 2010)]
    for table in (
        {"Year": year, "Month": month, "Day": day, "x": x},
        {"when": dates.astype(str), "x": x},
        {"Date": np.tile(dates, 2), "Time": ["6:00", "18:00"] * len(x), "x": np.r_[x / 2, x]},
        {"date of peak": dates[tops], "x": x[tops]},
    ):
        assert curve(table).location == pytest.approx(expected)


def test_importance_sampling_of_the_normal_tail(reference):
    expected, rng = reference["importance_normal_tail"]["expected"], np.random.default_rng(0)
    rows = []
    for x in rng.normal(5, 1, (400, 500)):
        found = curve({"x": x, "w": np.exp(12.5 - 5 * x)}, weight_field="w", thresholds=5)
        rows.append(
            [found.output[key][0] / expected["p"] for key in ("prob", "prob_lo", "prob_hi")]
        )
    p, lower, upper = np.array(rows).T
    assert p.mean() == pytest.approx(1, abs=0.016)
    assert p.std() == pytest.approx(expected["relative_sd"], abs=0.01)
    assert 0.93 < ((lower <= 1) & (upper >= 1)).mean() < 0.99
    assert np.isnan([found.output["period"][0], found.shape]).all()


@pytest.mark.parametrize(
    ("x", "status"),
    [([3.0] * 20, "fit failed"), ([1.0, 2, 5], "too few values"), ([0.0] * 20, "too few values")],
)
def test_without_a_fit_the_empirical_curve_remains(x, status):
    found = volcprob.returncurve({"<b>$x_": x}, "<b>$x_")
    assert found.status == status and np.isnan([found.location, found.scale, found.shape]).all()
    assert row(found.output, curve="empirical", level=min(x))["prob"] == 1
    assert "No distribution was fitted" in found.report and "<b>" not in found.report


@pytest.mark.parametrize(
    ("table", "settings", "message"),
    [
        ({"x": [1, 2], "w": [0.4, 0.6]}, {"weight_field": "w"}, "without normalising"),
        ({"x": [1, 2], "w": [1, -1]}, {"weight_field": "w"}, "row 2"),
        ({"x": [1, 2], "likelihood_ratio": [1, 2]}, {"return_periods": 100}, "no time axis"),
        ({"x": [1, 2], "weight": [1, 3]}, {}, "Set WEIGHT_FIELD"),
        ({"x": [1, -9999]}, {}, "missing value"),
        ({"x": [1, 2], "year": [2000, 2000]}, {}, "several rows"),
        ({"x": [1, 2], "date": ["2000-01-01"] * 2}, {}, "repeats the date"),
        ({"x": [1, 2], "date": ["2000-01-01", "2000-01-02"]}, {}, "No block"),
        ({"x": [1, 2], "date": ["2000-01-01", "2010-01-01"]}, {}, "10 years apart"),
        ({"x": [1, 2], "date": ["2000-01-01", ""]}, {}, "no date"),
        ({"x": [1, 2]}, {"return_periods": 1}, "longer than 1"),
        ({"x": []}, {}, "no numbers"),
    ],
)
def test_refusals(table, settings, message):
    with pytest.raises(volcprob.InputError, match=message):
        curve(table, **settings)


def test_members_that_cover_the_whole_distribution_are_fitted():
    drawn = stats.gumbel_r(11, 2)
    x = drawn.rvs(20_000, random_state=0)
    found = volcprob.returncurve(
        {"x": x, "likelihood_ratio": stats.gumbel_r.pdf(x, 10) / drawn.pdf(x)}, "x"
    )
    assert (found.location, found.scale, found.shape) == pytest.approx((10, 1, 0), abs=0.03)
    rare = row(found.output, one_in=1000)
    assert rare["level_lo"] < stats.gumbel_r.isf(0.001, 10) < rare["level_hi"]
    assert rare["prob"] == 0.001 and np.isnan(rare["period"])
    assert "The 1 in 100 level" in found.report


@pytest.mark.parametrize("method", ["lmoments", "mle"])
def test_equal_ratios_give_the_ordinary_fit_unless_they_stand_for_a_tail(method):
    x = stats.gumbel_r.rvs(10, size=40, random_state=0)
    whole, tail = (
        curve({"x": x, "likelihood_ratio": np.full(40, ratio)}, method=method) for ratio in (1, 0.1)
    )
    assert whole.shape == pytest.approx(curve({"x": x}, method=method).shape)
    assert tail.status == "not fitted" and np.isnan(tail.shape)
