import numpy as np
import pytest
from pytest import approx
from scipy import stats

import volcprob
from helpers import UTM, plumes, read_tif, write_members, write_tif
from volcprob.plugin.ensemble import engine
from volcprob.plugin.errors import InputError
from volcprob.plugin.feedback import Feedback
from volcprob.plugin.jobs import load_tool
from volcprob.plugin.jobs.common import demo

EAST = (UTM[0] + 10_000, *UTM[1:])
SITES = {"name": ["In", "Off"], "lon": [105.05, 107], "lat": [-6.37, -7]}  # cell (4, 5), and none


def hazard(scenarios, *outputs, **values):
    targets = dict.fromkeys(outputs or ("rate", "lower", "upper", "status"))
    values = {"scenarios": scenarios, "thresholds": "1, 10", **values}
    return load_tool("annualhazard").execute(values, targets, Feedback())


def exceeding(stack):
    return np.array([(stack >= level).sum(0) for level in (1, 10)])


def gamma_limit(level, mean, variance):
    return stats.gamma.ppf(level, mean**2 / variance, scale=variance / mean)


@pytest.fixture
def two(tmp_path):
    stacks = plumes(10, seed=1), 5 * plumes(6, seed=2)
    files = [write_tif(tmp_path / f"{i}.tif", s, unit="kg/m2") for i, s in enumerate(stacks)]
    return stacks, {"ensemble": list(map(str, files)), "rate": [0.01, 0.002]}


def test_maps_equal_fay_and_feuer_on_independent_counts(two):
    (a, b), table = two
    names = ("rate", "upper", "period", "period_lower", "chance", "chance_upper", "status")
    found = hazard(table, *names, independent_winds=True, years=30)
    rate = 0.001 * exceeding(a) + 0.002 / 6 * exceeding(b)
    variance = 0.001**2 * exceeding(a) + (0.002 / 6) ** 2 * exceeding(b)
    upper = gamma_limit(0.975, rate + 0.001, variance + 0.001**2)
    period = 1 / np.where(rate > 0, rate, np.nan)
    expected = (
        rate,
        upper,
        period,
        1 / upper,
        *(1 - np.exp(-30 * r) for r in (rate, upper)),
        rate == 0,
    )
    for name, values in zip(names, expected, strict=True):
        np.testing.assert_allclose(found[name].values, values, rtol=1e-5, err_msg=name)
    assert (hazard(table).upper.values > found.upper.values).all()


def test_windows_change_nothing(two, monkeypatch):
    options = {"return_periods": "500", "extent": "498000,520000,9290000,9303000", "cell_size": 700}
    whole = hazard(two[1], "upper", "load", "status", **options)
    monkeypatch.setattr(engine, "BUDGET", 200_000)
    for name, values in hazard(two[1], "upper", "load", "status", **options).outputs.items():
        if name != "covered":
            np.testing.assert_allclose(values.values, whole[name].values, rtol=1e-4)


def test_different_grids_and_units(two, tmp_path):
    (a, b), table = two
    table["ensemble"][1] = str(write_tif(tmp_path / "east.tif", 1000 * b, EAST, unit="g/m2"))
    with pytest.raises(InputError, match="set GRID to a raster, or EXTENT"):
        hazard(table)
    found = hazard(table, grid=write_tif(tmp_path / "wide.tif", np.zeros((12, 30), "f4")))
    rate = np.zeros((2, 12, 30))
    rate[:, :, :16] += 0.001 * exceeding(a)
    rate[:, :, 10:26] += 0.002 / 6 * exceeding(b)
    np.testing.assert_allclose(found.rate.values, rate, rtol=1e-6)
    assert found.status.values[0, 0, [0, 12, 20, 28]].tolist() == [2, 0, 2, 3]

    border = np.ones((12, 16), bool)
    border[1:-1, 1:-1] = False
    edge = [exceeding(s)[:, border].max(1)[:, None, None] / len(s) for s in (a, b)]
    k = exceeding(a)[:, :, :10] + 1
    alone = gamma_limit(0.975, 0.001 * k, 0.001**2 * k)
    np.testing.assert_allclose(found.upper.values[:, :, :10], alone + 0.002 * edge[1], rtol=1e-5)
    assert (found.upper.values[:, :, 26:] >= 0.999 * (0.01 * edge[0] + 0.002 * edge[1])).all()


def test_an_output_grid_in_degrees_agrees_with_sites(two):
    extent = "105.0495,105.0505,-6.3705,-6.3695 [EPSG:4326]"
    found = hazard(two[1], "rate", "curves", sites=SITES, extent=extent, cell_size=0.001)
    a, b = (exceeding(stack)[:, 4, 5] for stack in two[0])
    assert found.rate.values.ravel() == approx(0.001 * a + 0.002 / 6 * b)
    assert found.curves["rate"][:2] == approx(found.rate.values.ravel())
    assert list(found.curves["status"][2:]) == ["outside"] * 2
    assert np.isnan(found.curves["upper"][2:]).all()


def test_an_extent_that_misses_every_scenario_is_refused(two):
    with pytest.raises(InputError, match="beyond every scenario"):
        hazard(two[1], extent="105,106,-7,-6", cell_size=0.1)


def test_a_gap_is_unknown_not_safe(two, tmp_path):
    (a, b), table = two
    a[:, 0, :2] = b[:, 0, 0] = np.nan
    files = [write_tif(tmp_path / f"gap{i}.tif", s, unit="kg/m2") for i, s in enumerate((a, b))]
    found = hazard(table | {"ensemble": list(map(str, files))})
    assert np.isnan(found.rate.values[:, 0, 0]).all()
    assert found.status.values[0, 0, 1] == 4 and found.upper.values[1, 0, 1] > 0.01


def test_load_at_a_return_period_is_the_lognormal_quantile(tmp_path):
    loads = stats.lognorm(1.5, scale=20)
    stack = loads.ppf((np.arange(400) + 0.5) / 400)[:, None, None] * np.ones((5, 6), "f4")
    table = {
        "ensemble": [str(write_tif(tmp_path / "runs.tif", stack.astype("f4")))],
        "rate": [0.01],
    }
    names = ("load", "load_lower", "load_upper", "load_status", "site_loads")
    found = hazard(table, *names, return_periods="50, 200, 1000, 1e6", sites=SITES)
    load, lower, upper, status = (found[name].values[:, 4, 5] for name in names[:4])
    assert load[1:3] == approx(loads.isf([0.5, 0.1]), rel=0.02)
    assert (lower[1:3] < load[1:3]).all() and (load[1:3] < upper[1:3]).all()
    assert status.tolist() == [1, 0, 0, 2] and np.isnan(load[[0, 3]]).all()
    assert found.site_loads["load"][1:3] == approx(load[1:3], rel=1e-6)


def test_a_scenario_can_weight_its_members(tmp_path):
    stack = np.array([5, 0, 0], "f4")[:, None, None] * np.ones((2, 2), "f4")
    write_members(tmp_path / "runs", stack)
    (tmp_path / "m.csv").write_text("member,w\nm001,6\nm002,1\nm003,1\n")
    (tmp_path / "s.csv").write_text("ensemble,rate,members,weight_field\nruns,0.1,m.csv,w\n")
    assert hazard(tmp_path / "s.csv").rate.values[:, 0, 0] == approx([0.075, 0])


@pytest.fixture(scope="module")
def krakatau(rates):
    return rates({"number": [262000, 263050], "name": ["Krakatau", "Salak"]})


def test_shares_sources_and_missing_classes(two, krakatau):
    (a, b), table = two
    mean = {key: row["mean"] for key, row in krakatau.rows.items()}
    table = {
        "ensemble": [*table["ensemble"], table["ensemble"][1]],
        "volcano": ["krakatau", "262000", "Salak"],
        "vei": ["4", "VEI 4", "2"],
        "share": [0.25, 0.75, 0.5],
    }
    names = ("curves", "sources", "missing_classes", "chance", "report")
    found = hazard(table, *names, rates=krakatau.output, sites=SITES, thresholds="1")
    p, q = ((stack[:, 4, 5] >= 1).mean() for stack in (a, b))
    parts = np.array([mean["262000", "4"] * (p + 3 * q) / 4, mean["263050", "<=3"] * q / 2])
    assert found.curves["rate"][0] == approx(parts.sum())
    assert list(found.sources["volcano"][:2]) == ["Krakatau", "Salak"]
    assert found.sources["share"][:2] == approx(parts / parts.sum())

    missing = found.missing_classes
    left = dict(
        zip(zip(missing["number"], missing["vei"], strict=True), missing["of_volcano"], strict=True)
    )
    assert len(left) == 9 and ("262000", "4") not in left
    assert left["263050", "<=3"] == approx(mean["263050", "<=3"] / 2 / mean["263050", "any"])
    modelled = mean["262000", "4"] + mean["263050", "<=3"] / 2
    assert found.covered == approx(modelled / (mean["262000", "any"] + mean["263050", "any"]))
    assert "lower bound" in found.titles["chance"] and "lower bound" in found.report
    assert "lower bound" in found.chance.about["coverage"]
    assert "100 times too low" in found.chance.about["limits"]


def test_a_flag_on_a_rate_is_passed_on(two, krakatau):
    table = {"ensemble": two[1]["ensemble"], "volcano": ["Krakatau"] * 2, "vei": [4, 6]}
    warning = hazard(table, rates=krakatau.output).warnings[0]
    assert warning == "The rate of Krakatau, VEI 6 is flagged: rests on one eruption."


def test_the_limits_carry_the_uncertain_rate(two, krakatau):
    table = {"ensemble": two[1]["ensemble"][:1], "volcano": ["Krakatau"], "vei": [4]}
    row, k = krakatau.rows["262000", "4"], exceeding(two[0][0]) + 1
    variance = row["sd"] ** 2 * (k / 10) ** 2 + (row["sd"] ** 2 + row["mean"] ** 2) * k / 100
    upper = gamma_limit(0.975, row["mean"] * k / 10, variance)
    np.testing.assert_allclose(hazard(table, rates=krakatau.output).upper.values, upper, rtol=1e-5)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"volcano": ["Krakatau"] * 2, "vei": [2, 3]}, "field called share"),
        ({"volcano": ["Krakatau"] * 2, "vei": [4, 4], "share": [0.7, 0.7]}, "at most 1"),
        ({"volcano": ["Krakatau"] * 2, "vei": ["any", "4"]}, "count twice"),
        ({"volcano": ["Salak", "Krakatoa"], "vei": [4, 4]}, "row 2.*Did you mean Krakatau"),
        ({"volcano": ["Salak", "Salak"], "vei": [4, 11]}, "row 2: give either a rate"),
        ({"rate": [0.1, -1]}, "0 or more"),
    ],
)
def test_refusals(two, krakatau, columns, message):
    with pytest.raises(InputError, match=message):
        hazard({"ensemble": two[1]["ensemble"], **columns}, rates=krakatau.output)


def test_from_gvp_downloads_to_a_50_year_map(gvp, tmp_path):
    tables = {"volcanoes": gvp["volcanoes5"], "eruptions": gvp["eruptions5"]}
    targets = {"output": tmp_path / "rates.csv"}
    rates = load_tool("frequencymagnitude").execute(tables, targets, Feedback()).output
    volcprob.annualhazard(demo.DEMO / "scenarios.csv", "10", targets["output"], out=tmp_path)
    (mean,) = rates["mean"][(rates["Volcano Name"] == "Krakatau") & (rates["vei"] == "4")]
    chance = 1 - np.exp(-50 * mean * (read_tif(demo.ENSEMBLE) >= 10).mean(0))
    np.testing.assert_allclose(read_tif(tmp_path / "chance.tif")[0], chance, rtol=1e-5)
