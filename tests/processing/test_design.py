from collections import Counter

import numpy as np
from examples import convergence, drawdates

from helpers import read_csv, read_tif, write_members


def test_a_number_needs_no_ensemble(process):
    found = process("samplesize", PROBABILITY=10 / 6000, WIDTH=0.5, METHOD="wald")
    assert found["MEMBERS_NEEDED"] == 36_817
    assert process("samplesize", PROBABILITY=0.1)["MEMBERS_NEEDED"] == 593
    # For a rare event the count is Poisson, whose exact limits are this narrow at 65.7.
    assert 65.6e9 < process("samplesize", PROBABILITY=1e-9)["MEMBERS_NEEDED"] < 65.8e9


def test_a_map_of_members_needed(process, tmp_path):
    stack = np.zeros((10, 1, 3), "f4")
    stack[:1, 0, 0] = stack[:5, 0, 1] = 2
    runs, needed = write_members(tmp_path / "runs", stack), tmp_path / "needed.tif"
    found = process("samplesize", ENSEMBLE=runs, THRESHOLDS="1", METHOD="wald", NEEDED=needed)
    np.testing.assert_array_equal(read_tif(needed).ravel(), [554, 62, np.nan])
    assert found["MEMBERS_NEEDED"] == 554


def test_drawn_dates_follow_the_catalogue(process, tmp_path):
    given = {key.upper(): value for key, value in drawdates.inputs(tmp_path).items()}
    members, report = tmp_path / "members.csv", tmp_path / "report.html"
    assert process("drawdates", **given, MEMBERS=members, REPORT=report)["N_STRATA"] == 3
    assert Counter(row["stratum"] for row in read_csv(members)) == {"W": 15, "N": 10, "NA": 5}
    assert "<img" in report.read_text("utf-8")


def test_convergence_tables_and_report(process, tmp_path):
    given = {key.upper(): value for key, value in convergence.inputs(tmp_path).items()}
    output, report = tmp_path / "output.csv", tmp_path / "report.html"
    process("convergence", **given, OUTPUT=output, REPORT=report)
    assert [row["size"] for row in read_csv(output)] == ["20", "50", "200"] * 4
    assert report.read_text("utf-8").count("<img") == 6
