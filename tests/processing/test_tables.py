import pytest

from helpers import ROOT, read_csv

core = pytest.importorskip("qgis.core")
DEMO = ROOT / "resources/demo"


def curves(process, sites, **outputs):
    ensemble = DEMO / "krakatau_vei4.tif"
    return process("hazardcurves", ENSEMBLE=ensemble, SITES=sites, THRESHOLDS="1", **outputs)


def test_a_loaded_csv_with_a_title_goes_to_our_reader(process, tmp_path):
    (tmp_path / "s.csv").write_text("Towns\n\nName;Lon;Lat\n=1+1;105,83;-6,38\n")
    curves(process, core.QgsVectorLayer(str(tmp_path / "s.csv")), OUTPUT=tmp_path / "o.csv")
    (row,) = read_csv(tmp_path / "o.csv")
    assert (row["Name"], row["Lat"], row["status"]) == ("'=1+1", "-6.38", "ok")


def test_delimited_text_keeps_its_own_crs_and_filter(process, tmp_path):
    (tmp_path / "s.csv").write_text("name,e,n\na,590000,9295000\nb,0,0\n")
    uri = (tmp_path / "s.csv").as_uri() + "?xField=e&yField=n&crs=EPSG:32748"
    layer = core.QgsVectorLayer(uri, "s", "delimitedtext")
    layer.setSubsetString("name = 'a'")
    curves(process, layer, OUTPUT=tmp_path / "o.csv")
    assert [(row["name"], row["status"]) for row in read_csv(tmp_path / "o.csv")] == [("a", "ok")]


@pytest.mark.filterwarnings("error:QgsField:DeprecationWarning")
def test_a_selection_keeps_its_types_in_a_scratch_layer(process):
    from qgis.PyQt.QtCore import QDate

    uri = "MultiPointZ?crs=EPSG:4326&field=code:string&field=beds:integer&field=built:date"
    layer = core.QgsVectorLayer(uri, "sites", "memory")
    for cells in (["007", None, QDate(1999, 2, 1)], ["8", 3, None], ["unselected", 4, None]):
        feature = core.QgsFeature(layer.fields())
        feature.setAttributes(cells)
        feature.setGeometry(core.QgsGeometry.fromWkt("MultiPointZ ((105.83 -6.38 5))"))
        layer.dataProvider().addFeatures([feature])
    layer.selectByIds([1, 2])
    project, context = core.QgsProject(), core.QgsProcessingContext()
    project.addMapLayer(layer)
    context.setProject(project)
    chosen = core.QgsProcessingFeatureSourceDefinition(layer.id(), True)
    ranked = curves(process, chosen, RANKED="memory:", context=context)["RANKED"]
    rows = {feature["code"]: feature for feature in ranked.getFeatures()}
    assert set(rows) == {"007", "8"}
    assert (rows["007"]["built"], rows["007"]["beds"]) == (QDate(1999, 2, 1), core.NULL)
    assert (rows["8"]["beds"], rows["8"].geometry().asPoint().x()) == (3, 105.83)


def test_save_to_geopackage_never_replaces_an_input_or_another_output(process, tmp_path):
    path, sites = tmp_path / "project.gpkg", tmp_path / "s.csv"
    sites.write_text("name,lon,lat\nLabuan,105.83,-6.38\n")
    towns, other = (f"ogr:dbname='{path}' table=\"{name}\" (geom)" for name in ("towns", "other"))
    curves(process, sites, RANKED=towns)
    for source in (path, f"{path}|layername=towns"):
        with pytest.raises(core.QgsProcessingException, match="is an input"):
            curves(process, source, RANKED=towns)
    with pytest.raises(core.QgsProcessingException, match="same layer name"):
        curves(process, sites, RANKED=other, OUTPUT=other)
    curves(process, path, RANKED=other)
    assert [len(core.QgsVectorLayer(f"{path}|layername={n}")) for n in ("towns", "other")] == [1, 1]
