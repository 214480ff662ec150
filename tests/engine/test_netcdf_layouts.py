"""Files opened as HDF5, because their layout is known, give what netCDF4 gives."""

import subprocess
import sys

import netCDF4
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import volcprob
from helpers import plumes
from volcprob.plugin.formats.drivers.with_osgeo import netcdf, netcdf_contents

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or not netcdf_contents.FINDS_CHUNKS, reason="needs GDAL 3.12 on Linux"
)
STEPS = plumes(24, 190, 180).reshape(6, 4, 190, 180)  # of six runs


@pytest.fixture(autouse=True)
def fresh(monkeypatch):
    monkeypatch.setenv("VOLCPROB_DRIVER", "osgeo")
    monkeypatch.setenv("VOLCPROB_WORKERS", "1")
    for name, value in {"layout": None, "compared": False, "order": ()}.items():
        monkeypatch.setattr(netcdf_contents._Last, name, value)


def write(path, run, steps=4, unlimited=False, change=lambda file: None, **storage):
    with netCDF4.Dataset(path, "w") as file:
        file.history = "run " * run + "done"
        for name, size in {"time": 4, "y": 190, "x": 180}.items():
            file.createDimension(name, None if unlimited and name == "time" else size)
            file.createVariable(name, "f8", (name,))[:] = np.arange(size)
        file["time"].units = f"hours since 2020-01-{run + 1:02}"
        file.createVariable("note", str, ("time",))[:] = np.array(["a", "", "é", f"run {run}"])
        storage = storage or {"zlib": True, "complevel": 1}
        ash = file.createVariable("ash", "f4", ("time", "y", "x"), fill_value=-9 - run, **storage)
        ash[:steps], ash.units = STEPS[run, :steps], "mg/m3"
        change(file)
    return path


def opened(path):
    """Which of GDAL's drivers served, and all that it told."""
    file = netcdf.Dataset(path)
    values = {
        name: file.read(name, (0,) * len(v.shape), v.shape) if v.dtype else file.strings(name)
        for name, v in file.variables.items()
    }
    driver = file._file.GetDriver().ShortName
    file.close()
    return driver, file, values


def assert_as_netcdf4(path):
    driver, file, values = opened(path)
    with netCDF4.Dataset(path) as truth:
        truth.set_auto_maskandscale(False)
        assert file.attributes == truth.__dict__
        assert list(file.variables) == list(truth.variables)
        for name, variable in truth.variables.items():
            assert file.variables[name].dimensions == variable.dimensions
            assert file.variables[name].attributes == variable.__dict__
            assert_array_equal(values[name], variable[:])
    return driver


@pytest.mark.parametrize("storage", [{}, {"fletcher32": True}, {"chunksizes": (3, 20, 20)}])
def test_later_runs_keep_their_own_attributes_and_values(tmp_path, storage):
    paths = [write(tmp_path / f"{run}.nc", run, **storage) for run in range(4)]
    assert [assert_as_netcdf4(path) for path in paths] == ["netCDF", "netCDF", "HDF5", "HDF5"]


@pytest.mark.parametrize(
    "odd",
    [
        {"steps": 2, "unlimited": True},
        {"change": lambda file: setattr(file["ash"], "scale_factor", 2.0)},
        {"change": lambda file: file.createVariable("more", "i2", ("x",))},
        {"change": lambda file: file.renameVariable("ash", "dust")},
    ],
)
def test_another_layout_goes_to_libnetcdf(tmp_path, odd):
    assert [opened(write(tmp_path / f"{run}.nc", run))[0] for run in range(3)][-1] == "HDF5"
    assert assert_as_netcdf4(write(tmp_path / "odd.nc", 3, **odd)) == "netCDF"


def test_an_unlimited_dimension_stays_with_libnetcdf(tmp_path):
    """In HDF5 the last run's variable is shorter than its time axis, which GDAL does not say."""
    paths = [write(tmp_path / f"{run}.nc", run, 4 - run // 3, unlimited=True) for run in range(4)]
    assert {assert_as_netcdf4(path) for path in paths} == {"netCDF"}


def test_a_layout_that_the_drivers_disagree_on_stays_with_libnetcdf(tmp_path):
    def letters(file):
        file.createVariable("letters", "S1", ("time", "x"))

    paths = [write(tmp_path / f"{run}.nc", run, change=letters) for run in range(4)]
    assert {opened(path)[0] for path in paths} == {"netCDF"}


def test_so_does_one_where_they_differ_only_in_a_value(tmp_path, monkeypatch):
    real = netcdf_contents._as_hdf5
    monkeypatch.setattr(
        netcdf_contents, "_as_hdf5", lambda path: real(path)._replace(attributes={"history": "?"})
    )
    assert {assert_as_netcdf4(write(tmp_path / f"{run}.nc", run)) for run in range(4)} == {"netCDF"}


def test_persistence_over_such_runs(tmp_path):
    for run in range(6):
        write(tmp_path / f"run{run}.nc", run)
    found = volcprob.exceedance(tmp_path, 1, variable="ash", persistence=2).probability.values
    held = np.minimum(STEPS[:, :-1], STEPS[:, 1:]).max(1)
    assert netcdf_contents._Last.order
    assert_array_equal(np.round(found[0] * 6), (held >= 1).sum(0)[::-1])


def test_a_truncated_run_is_named(tmp_path):
    last = [write(tmp_path / f"run{run}.nc", run) for run in range(6)][-1]
    last.write_bytes(last.read_bytes()[:-100])
    with pytest.raises(volcprob.InputError, match=r"run5\.nc.*truncated"):
        volcprob.exceedance(tmp_path, 1, variable="ash")


def test_a_run_that_is_still_being_written_is_named(tmp_path, monkeypatch):
    monkeypatch.delenv("HDF5_USE_FILE_LOCKING", raising=False)
    last = [write(tmp_path / f"run{run}.nc", run) for run in range(6)][-1]
    script = "import netCDF4, sys; file = netCDF4.Dataset(sys.argv[1], 'a'); print(); input()"
    command = [sys.executable, "-uc", script, last]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as model:
        model.stdout.readline()
        with pytest.raises(volcprob.InputError, match=r"run5\.nc.*still being written"):
            volcprob.exceedance(tmp_path, 1, variable="ash")
        model.communicate(b"\n")
