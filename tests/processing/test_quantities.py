import numpy as np
import pytest
from timed_runs import clouds, write_runs

from helpers import read_csv, read_tif

STACK = clouds(10, 12)


def test_timeseries(process, tmp_path):
    sites = tmp_path / "sites.csv"
    sites.write_text("name,lon,lat\nA,1,59\n")
    files = {name: tmp_path / f"{name}.csv" for name in ("OUTPUT", "SUMMARY")}
    runs, report = write_runs(tmp_path / "runs", STACK), tmp_path / "report.html"
    process(
        "timeseries", ENSEMBLE=runs, SITES=sites, THRESHOLDS="0.2 mg/m3", REPORT=report, **files
    )
    series, rows = STACK[:, :, 1, 1], read_csv(files["OUTPUT"])
    assert [float(row["mean"]) for row in rows] == pytest.approx(1000 * series.mean(0), rel=1e-5)
    assert [int(row["n_exceed"]) for row in rows] == (series >= 2e-4).sum(0).tolist()
    assert read_csv(files["SUMMARY"])[0]["measure"] == "mean peak"
    assert "data:image/png" in report.read_text()


def test_persistence_with_a_preset(process, tmp_path):
    runs, out = write_runs(tmp_path / "runs", STACK), tmp_path / "p.tif"
    process("exceedance", ENSEMBLE=runs, THRESHOLDS="aviation", PERSISTENCE=3, PROBABILITY=out)
    held = np.lib.stride_tricks.sliding_window_view(STACK, 3, axis=1).min(-1).max(1)
    expected = [(held >= level).mean(0) for level in (2e-4, 2e-3, 5e-3, 1e-2)]
    np.testing.assert_allclose(read_tif(out), expected, rtol=1e-6)
