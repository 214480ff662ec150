"""Outputs explain themselves, and nothing is lost."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from osgeo import gdal

import volcprob
from helpers import UTM, plumes, read_tif, write_members, write_tif
from volcprob import Cancelled, Feedback, InputError

pytestmark = pytest.mark.usefixtures("driver")


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture
def runs(tmp_path):
    return write_members(tmp_path / "les éruptions [1]", plumes(), unit="kg/m2")


def test_a_map_says_how_it_was_made(runs, tmp_path):
    found = volcprob.exceedance(runs, "10, 1", out=tmp_path / "out")
    dataset = gdal.Open(str(found.paths["upper"]))
    assert [dataset.GetRasterBand(b).GetDescription() for b in (1, 2)] == [
        ">= 1 kg/m2",
        ">= 10 kg/m2",
    ]
    assert dataset.GetGeoTransform() == UTM
    assert dataset.GetSpatialRef().GetAuthorityCode(None) == "32748"
    tags = dataset.GetMetadata()
    assert (tags["members"], tags["unit"], tags["method"]) == ("30", "kg/m2", "Clopper-Pearson")
    assert volcprob.__version__ in tags["version"] and runs.name in tags["inputs"]
    assert "sampling error" in tags["limits"] and "if this eruption happens" in tags["conditional"]
    assert (
        len({(tmp_path / f"out/{n}.qml").read_text() for n in ("probability", "lower", "upper")})
        == 1
    )


def test_inputs_and_gdal_settings_are_left_alone(runs, tmp_path):
    before, exceptions = contents(runs), gdal.GetUseExceptions()
    volcprob.exceedance(runs, 1, out=tmp_path / "out")
    assert contents(runs) == before
    assert gdal.GetConfigOption("GDAL_DISABLE_READDIR_ON_OPEN") is None
    assert gdal.GetUseExceptions() == exceptions


def test_earlier_outputs_beside_the_members_are_not_members(runs):
    assert [volcprob.exceedance(runs, 1, out=runs).n_members for _ in range(2)] == [30, 30]


def test_an_input_is_never_overwritten(tmp_path):
    path = write_tif(tmp_path / "probability.tif", plumes())
    with pytest.raises(InputError, match="is an input"):
        volcprob.exceedance(path, 1, out=tmp_path)
    assert_array_equal(read_tif(path), plumes())


def test_failure_and_cancellation_keep_the_earlier_result(runs, tmp_path):
    out = tmp_path / "out"
    volcprob.exceedance(runs, 1, out=out)
    before, seen = contents(out), []
    late = Feedback(progress=seen.append, cancelled=lambda: max(seen, default=0) > 0.9)
    with pytest.raises(Cancelled):
        volcprob.exceedance(runs, 5, out=out, feedback=late)
    (runs / "m020.tif").write_bytes((runs / "m020.tif").read_bytes()[:-100])
    with pytest.raises(InputError, match="m020"):
        volcprob.exceedance(runs, 5, out=out)
    assert contents(out) == before


def test_a_locked_output_leaves_the_whole_earlier_set(runs, tmp_path, monkeypatch):
    out, replace = tmp_path / "out", Path.replace
    volcprob.exceedance(runs, 1, out=out)
    before = contents(out)

    def locked(source, target):
        if source == out / "upper.tif":
            raise PermissionError(13, "In use by another program", str(source))
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", locked)
    with pytest.raises(InputError, match=r"upper\.tif: In use"):
        volcprob.exceedance(runs, 5, out=out)
    assert contents(out) == before


def limited(limit, *arguments):
    """The command line, under a shell's ulimit."""
    command = [sys.executable, "-B", "-m", "volcprob", *map(str, arguments)]
    script = f'trap "" XFSZ; ulimit {limit}; exec "$@"'
    return subprocess.run(["bash", "-c", script, "-", *command], capture_output=True, text=True)


@pytest.mark.parametrize("side", [60, 400])  # the first fails only when the file is closed
def test_a_full_disk_is_a_clear_error(tmp_path, side):
    path, out = write_tif(tmp_path / "stack.tif", plumes(20, side, side)), tmp_path / "out"
    volcprob.exceedance(path, 1, out=out)
    before = contents(out)
    done = limited("-f 4", "exceedance", path, "--thresholds", "2;3", "--out", out)
    assert done.returncode == 1 and "space on the disk" in done.stderr
    assert "Traceback" not in done.stderr
    assert contents(out) == before


def test_few_files_are_open_at_once(tmp_path):
    folder = write_members(tmp_path / "runs", np.ones((150, 2, 2), "f4"))
    done = limited("-n 48", "exceedance", folder, "--thresholds", "1", "--out", tmp_path / "out")
    assert "n_members: 150" in done.stdout, done.stderr
