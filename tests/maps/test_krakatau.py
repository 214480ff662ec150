"""The main jobs on 400 real Tephra2 runs."""

import netCDF4
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import volcprob
from helpers import read_csv

LEVELS = np.array([0.1, 1, 10, 100], "f4")


@pytest.fixture(scope="module")
def folder(data):
    return data / "tephra2"


@pytest.fixture(scope="module")
def cube(folder):
    return folder / "krakatau_vei4_400.nc"


@pytest.fixture(scope="module")
def loads(cube):
    with netCDF4.Dataset(cube) as dataset:
        return dataset["tephra_load"][:, ::-1].filled(np.nan)


def test_every_cell(cube, loads, driver):
    found = volcprob.exceedance(
        cube, "0.1, 1, 10, 100", also="variance, relative_variance, log_width"
    )
    k = (loads[None] >= LEVELS[:, None, None, None]).sum(1)
    assert_array_equal(np.round(found.probability.values * 400), k)
    lower = np.nan_to_num(stats.beta.ppf(0.025, np.arange(401), 401 - np.arange(401)))[k]
    upper = np.nan_to_num(stats.beta.ppf(0.975, np.arange(401) + 1, 400 - np.arange(401)), nan=1)[k]
    assert_allclose([found.lower, found.upper, found.width], [lower, upper, upper - lower], 1e-6)
    assert_allclose(found.variance, k * (400 - k) / 400**3, 1e-6)
    some = k > 0
    assert_allclose(found.relative_variance.values[some], 1 / k[some] - 1 / 400, 1e-6, 1e-12)
    assert_allclose(found.log_width.values[some], np.log10(upper[some] / lower[some]), 1e-6)
    assert np.isnan(found.log_width.values[~some]).all()


def test_towns(cube, folder, driver, tmp_path):
    volcprob.hazardcurves(cube, folder / "sites.csv", "0.1, 1, 10, 100", out=tmp_path)
    rows = {
        (row["name"], float(row["threshold"])): row for row in read_csv(tmp_path / "output.csv")
    }
    for town in read_csv(folder / "sites_expected.csv"):
        for level in (0.1, 1, 10, 100):
            assert rows[town["name"], level]["n_exceed"] == town[f"n_ge_{level}"]
    labuan, kotabumi, bandung = (rows[name, 1] for name in ("Labuan", "Kotabumi", "Bandung"))
    assert_allclose(
        [float(labuan[f]) for f in ("prob", "lower", "upper")],
        [0.275, 0.231798, 0.321567],
        atol=1e-6,
    )
    assert float(kotabumi["prob"]) == 0 and float(kotabumi["upper"]) == pytest.approx(
        1 - 0.025 ** (1 / 400)
    )
    assert (bandung["status"], bandung["prob"], bandung["upper"]) == ("outside", "", "")


def test_sector_weighted_labuan(cube, folder):
    design = {"members": folder / "members.csv", "strata": folder / "strata.csv"}
    found = volcprob.hazardcurves(
        cube, folder / "sites.csv", "1", stratum_field="wind_sector", **design
    )
    assert found.output["prob"][found.output.text("name").index("Labuan")] == pytest.approx(
        0.275861, abs=1e-6
    )
    assert any("one member" in warning and "NE" in warning for warning in found.warnings)


def test_intensity_and_mean(cube, loads):
    found = volcprob.intensity(cube, "0.1%, 10%, 50%")
    assert_array_equal(
        found.value.values[1:], -np.quantile(-loads, [0.1, 0.5], 0, method="inverted_cdf")
    )
    assert np.isnan(found.value.values[0]).all() and (found.status.values[0] == 2).all()
    assert (found.value.values[2] >= 10).sum() == 105
    mean = volcprob.mean(cube)
    assert_allclose(
        [mean.mean.values[0], mean.spread.values[0]],
        [loads.mean(0, "f8"), loads.std(0, "f8", ddof=1)],
        1e-6,
    )
    assert_allclose(mean.largest_share.values[0], loads.max(0) / loads.sum(0, "f8"), 1e-6)
