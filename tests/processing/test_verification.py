import numpy as np
from examples import rankmap, recalibrate, verify, verifystations
from verification_cases import forecasts

from helpers import read_csv, read_tif


def upper(inputs):
    return {name.upper(): value for name, value in inputs.items()}


def test_verify(process, tmp_path):
    files = {
        "SCORES": tmp_path / "s.csv",
        "RANKS": tmp_path / "r.csv",
        "REPORT": tmp_path / "r.html",
    }
    found = process("verify", **upper(verify.inputs(tmp_path)), **files)
    fields = forecasts(cases=10)
    brier = np.mean(((fields[:, 1:] >= 1).mean(1) - (fields[:, 0] >= 1)) ** 2)
    np.testing.assert_allclose(float(read_csv(files["SCORES"])[0]["brier"]), brier)
    assert [row["rank"] for row in read_csv(files["RANKS"])] == list("1234567")
    assert (found["VERDICT"], found["N_CASES"]) == ("consistent", 10)
    assert "The ensemble is consistent" in files["REPORT"].read_text("utf-8")


def test_verifystations_into_a_scratch_layer(process, tmp_path):
    found = process("verifystations", **upper(verifystations.inputs(tmp_path)), SUMMARY="memory:")
    row = next(found["SUMMARY"].getFeatures())
    assert (row["n_used"], row["n_cases"], row["n_members"]) == (80, 10, 6)


def test_rankmap_opens_with_both_scales(process, tmp_path):
    from qgis.core import QgsRasterLayer

    files = {"RANK": tmp_path / "rank.tif", "UNOBSERVED": tmp_path / "unobserved.tif"}
    found = process("rankmap", **upper(rankmap.inputs(tmp_path)), **files)
    observed, *members = forecasts(cases=1)[0]
    expected = np.where(observed > 0, 1 + (members < observed).sum(0), np.nan)
    np.testing.assert_array_equal(read_tif(files["RANK"])[0], expected)
    assert found["N_ABOVE"] == (expected == 7).sum()
    layers = [QgsRasterLayer(str(path)) for path in files.values()]
    labels = [layer.renderer().legendSymbologyItems()[-1][0] for layer in layers]
    assert labels == ["7: above every member", "75 % of members or more"]


def test_recalibrate(process, tmp_path):
    inputs = recalibrate.inputs(tmp_path)
    files = {"CALIBRATED": tmp_path / "c.tif", "MAPPING": tmp_path / "m.csv"}
    process("recalibrate", **upper(inputs), **files, REPORT=tmp_path / "r.html")
    mapping = np.array([float(row["calibrated"]) for row in read_csv(files["MAPPING"])])
    exceeding = (6 * read_tif(inputs["probability"])).round().astype(int)
    np.testing.assert_allclose(read_tif(files["CALIBRATED"]), mapping[exceeding], atol=1e-6)
