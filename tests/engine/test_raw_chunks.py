"""Chunks inflated by us give what the NetCDF library gives."""

import netCDF4
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import volcprob
from helpers import plumes
from volcprob.plugin.formats import drivers

pytestmark = pytest.mark.usefixtures("driver")
VALUES = plumes(5, 300, 200)
VALUES[:, :23], VALUES[1:, 260:], VALUES[1::2] = 0, 0, 0  # dry ends are not unshuffled


def write(path, dtype="f4", members=5, **storage):
    with netCDF4.Dataset(path, "w") as file:
        for name, size in zip(("member", "y", "x"), VALUES.shape, strict=True):
            file.createDimension(name, size)
            file.createVariable(name, "f8", (name,))[:] = np.arange(size)
        variable = file.createVariable(
            "load", dtype, ("member", "y", "x"), fill_value=-9, **storage
        )
        variable[:members] = VALUES[:members]
        variable.set_auto_mask(False)
        return variable[:]


@pytest.mark.parametrize(
    ("dtype", "storage", "fast"),
    [
        ("f4", {"chunksizes": (1, 300, 200)}, True),
        ("f8", {"chunksizes": (2, 70, 90)}, True),
        ("i2", {"chunksizes": (3, 128, 128)}, True),
        ("f4", {"chunksizes": (1, 300, 200), "shuffle": False}, True),
        ("f4", {"chunksizes": (1, 300, 200), "fletcher32": True}, False),
        (">f4", {"chunksizes": (1, 300, 200), "endian": "big"}, False),
        ("f4", {"chunksizes": (1, 10, 10)}, False),
        ("f4", {"chunksizes": (1, 300, 200), "members": 3}, False),
    ],
)
def test_slabs_equal_the_librarys(tmp_path, monkeypatch, dtype, storage, fast):
    expected = write(tmp_path / "cube.nc", dtype, zlib=True, complevel=1, **storage)
    file, used, real = drivers.netcdf.Dataset(tmp_path / "cube.nc"), [], drivers.netcdf.from_chunks
    monkeypatch.setattr(drivers.netcdf, "from_chunks", lambda *a: used.append(real(*a)) or used[-1])
    for start, count in [
        ((4, 0, 0), (1, 300, 200)),
        ((1, 69, 5), (3, 200, 190)),
        ((2, 299, 0), (1, 1, 200)),
        ((0, 0, 0), (5, 300, 200)),
    ]:
        where = tuple(slice(a, a + n) for a, n in zip(start, count, strict=True))
        assert_array_equal(file.read("load", start, count), expected[where])
    file.close()
    assert (used[0] is not None) == fast


def test_a_damaged_chunk_is_named(tmp_path):
    write(tmp_path / "cube.nc", zlib=True, chunksizes=(1, 300, 200))
    data = bytearray((tmp_path / "cube.nc").read_bytes())
    data[len(data) // 2] ^= 0xFF
    (tmp_path / "cube.nc").write_bytes(data)
    with pytest.raises(volcprob.InputError, match=r"cube\.nc, member 2"):
        volcprob.exceedance(tmp_path / "cube.nc", 1)
