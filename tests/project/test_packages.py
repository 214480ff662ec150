"""The zip and the wheel, as users get them."""

import configparser
import os
import subprocess
import sys
import zipfile

import pytest
from numpy.testing import assert_allclose

from helpers import ROOT, read_csv, read_tif
from volcprob.plugin.jobs.common import demo


def test_the_zip_follows_the_official_repositorys_rules(plugin_zip):
    with zipfile.ZipFile(plugin_zip) as archive:
        names, metadata = archive.namelist(), configparser.ConfigParser()
        metadata.read_string(archive.read("volcprob/metadata.txt").decode())
    assert plugin_zip.stat().st_size < 25e6
    assert all(name.startswith("volcprob/") for name in names)
    assert {
        "volcprob/__init__.py",
        "volcprob/LICENSE",
        f"volcprob/{metadata['general']['icon']}",
    } <= set(names)
    assert not [
        name for name in names if "/." in name or name.endswith((".pyc", ".so", ".dll", ".sh"))
    ]
    required = {
        "name",
        "description",
        "about",
        "version",
        "qgisminimumversion",
        "author",
        "email",
        "tracker",
        "repository",
    }
    assert required <= set(metadata["general"])


@pytest.mark.xdist_group("pip")
def test_pip_alone_gives_a_working_command_line(tmp_path):
    """From a git URL, which builds the wheel, into a virtual environment with no QGIS or GDAL."""
    env = {
        k: v
        for k, v in os.environ.items()
        if not k.startswith(("PYTHON", "GDAL", "PROJ", "QGIS", "VOLCPROB"))
    }

    def run(*command):
        done = subprocess.run(command, env=env, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr[-3000:]
        return done

    run(sys.executable, "-m", "venv", "venv")
    run("venv/bin/pip", "install", "-q", "--no-compile", f"git+{ROOT.as_uri()}")
    assert (
        "rasterio"
        in run(
            "venv/bin/python", "-c", "import volcprob.plugin.formats.drivers as d; print(d.name())"
        ).stdout
    )
    assert "frequencymagnitude" in run("venv/bin/volcprob", "demo", "--out", "demo").stdout
    assert any(
        row["name"] == "Krakatau"
        for row in read_csv(tmp_path / "demo/frequencymagnitude/output.csv")
    )
    run("venv/bin/volcprob", "exceedance", demo.ENSEMBLE, "--thresholds", "1,10", "--out", "maps")
    assert_allclose(
        read_tif(tmp_path / "maps/probability.tif")[1],
        (read_tif(demo.ENSEMBLE) >= 10).mean(0),
        1e-6,
    )


def test_the_demo_runs_through_processing(tmp_path):
    printed = subprocess.check_output(
        [sys.executable, "-m", "volcprob.processing_algs.demo", tmp_path], text=True
    )
    paths = [line.partition(": ")[2] for line in printed.splitlines() if line.startswith("  ")]
    assert len(paths) >= 10 and all(map(os.path.getsize, paths))
