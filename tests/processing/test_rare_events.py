"""The tools for rare events and assumptions, through QGIS Processing."""

import numpy as np
import pytest
from scipy import stats

from helpers import plumes, read_csv, read_tif, write_tif


def test_returncurve(process, data, tmp_path):
    found = process(
        "returncurve", INPUT=data / "extremes/portpirie.csv", FIELD="SeaLevel", METHOD="mle",
        OUTPUT=tmp_path / "curve.csv", REPORT=tmp_path / "curve.html",
    )  # fmt: skip
    numbers = [found[key] for key in ("LOCATION", "SCALE", "SHAPE")]
    assert numbers == pytest.approx([3.87475, 0.19804, -0.05011], abs=5e-6)
    (row,) = [row for row in read_csv(tmp_path / "curve.csv") if row["one_in"] == "100"]
    assert float(row["level"]) == pytest.approx(4.6884, abs=5e-5)


def test_returncurve_of_a_dated_series(process, data):
    rain = data / "extremes/rain_daily.csv"
    found = process("returncurve", INPUT=rain, FIELD="rain_mm", METHOD="mle", OUTPUT="memory:")
    assert (found["N_BLOCKS"], round(found["SHAPE"], 4)) == (48, 0.1072)


def test_returnlevels(process, tmp_path):
    x = np.random.default_rng(0).gumbel(40, 10, (40, 2, 3))
    process(
        "returnlevels", ENSEMBLE_FILE=write_tif(tmp_path / "x.tif", x), BLOCK_LENGTH=1,
        RETURN_PERIODS="50", METHOD="mle", DISTRIBUTION="gumbel", VALUE=tmp_path / "level.tif",
    )  # fmt: skip
    expected = stats.gumbel_r.isf(0.02, *stats.gumbel_r.fit(x[:, 1, 2]))
    assert read_tif(tmp_path / "level.tif")[0, 1, 2] == pytest.approx(expected, rel=1e-5)


def test_assumptions(process, tmp_path):
    x = plumes()
    found = process(
        "assumptions", ENSEMBLE_FILE=write_tif(tmp_path / "x.tif", x), THRESHOLD="2",
        MAXIMUM=tmp_path / "most.tif", OUTPUT="memory:", REPORT=tmp_path / "report.html",
    )  # fmt: skip
    assert read_tif(tmp_path / "most.tif")[0] == pytest.approx((2 * x >= 2).mean(0))
    assert found["N_UNASSESSED"] == 14


def test_boreholes(process, tmp_path):
    logs = tmp_path / "logs.csv"
    logs.write_text("distance,top,bottom,class\n0,0,2,a\n0,2,4,b\n9,0,2,a\n9,2,4,b\n")
    process("boreholes", INPUT=logs, LIKELIEST=tmp_path / "class.tif", REPORT=tmp_path / "r.html")
    classes = read_tif(tmp_path / "class.tif")[0]
    assert (classes[:25] == 1).all() and (classes[25:] == 2).all()
