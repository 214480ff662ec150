import numpy as np
import pytest
from model_files import members

from helpers import read_tif

core = pytest.importorskip("qgis.core")


def sampled(path, lon, lat):
    """What QGIS shows at a place."""
    layer = core.QgsRasterLayer(str(path))
    lonlat = core.QgsCoordinateReferenceSystem("EPSG:4326")
    onto = core.QgsCoordinateTransform(lonlat, layer.crs(), core.QgsProject.instance())
    return layer.dataProvider().sample(onto.transform(core.QgsPointXY(lon, lat)), 1)[0]


def test_the_flexpart_plume_lies_over_switzerland(process, data, tmp_path):
    path, source = tmp_path / "chance é.tif", data / "flexpart/*cosmo*"
    process("exceedance", ENSEMBLE=source, VARIABLE="spec001", THRESHOLDS="10000", PROBABILITY=path)
    assert sampled(path, 7.1306, 46.9041) == 1
    assert sampled(path, 7.6, 46.9) == 0
    layer = core.QgsRasterLayer(str(path))
    lonlat = core.QgsCoordinateReferenceSystem("EPSG:4326")
    back = core.QgsCoordinateTransform(layer.crs(), lonlat, core.QgsProject.instance())
    box = back.transformBoundingBox(layer.extent())
    assert 1 < box.xMinimum() < box.xMaximum() < 9
    assert 43 < box.yMinimum() < box.yMaximum() < 48


def test_a_global_name_run_lies_over_iceland(process, data, tmp_path):
    path, source = tmp_path / "chance.tif", data / "name/REFIR_*"
    process(
        "exceedance", ENSEMBLE=source, LEVEL="FL000-200", THRESHOLDS="125 mg/m3", PROBABILITY=path
    )
    assert (sampled(path, -19.3864, 63.642), read_tif(path).sum()) == (1, 1)


def test_netcdf_layers(process, data, tmp_path):
    paths = sorted((data / "flexpart").glob("*cosmo*"))
    layers = [core.QgsRasterLayer(f'NETCDF:"{path}":spec001', path.stem) for path in paths]
    process("exceedance", LAYERS=layers, THRESHOLDS="1000", PROBABILITY=tmp_path / "chance.tif")
    chance = read_tif(tmp_path / "chance.tif")
    assert ((chance == 1).sum(), (chance == 0).sum()) == (9, 1087)


def test_describe(process, data, tmp_path, capfd):
    report = tmp_path / "report.html"
    found = process("describe", ENSEMBLE_FILE=data / "tephra2/krakatau_vei4_400.nc", REPORT=report)
    assert found["N_MEMBERS"] == 400
    assert "HDF5-DIAG" not in capfd.readouterr().err
    assert "to 4998.5" in found["SUMMARY"]
    assert "EPSG:32748" in report.read_text("utf-8")


def test_grib_and_netcdf_agree_on_this_gdal(data):
    options = {"level": "500 hPa", "variable": "t"}
    _, cube = members(data / "nwp/era5_members_t.nc", **options)
    _, grib = members(data / "nwp/era5-levels-members.grib", **options)
    np.testing.assert_allclose(np.roll(grib, 60, axis=2), cube, rtol=1e-6)
