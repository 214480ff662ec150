"""Feature sources to tables, and tables to feature sinks."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from qgis import core
from qgis.PyQt.QtCore import QVariant

from ..plugin.errors import InputError
from ..plugin.feedback import Feedback
from ..plugin.formats.tables.table import Table


def crs_text(crs: Any) -> str:
    preferred = core.QgsCoordinateReferenceSystem.WktVariant.WKT_PREFERRED
    return crs.authid() if crs.authid().startswith("EPSG:") else crs.toWkt(preferred)


def table_getter(
    algorithm: Any, values: dict, name: str, context: Any
) -> Callable[[Feedback], Any]:
    """Called on the main thread. The function it returns gives a path or a Table, on any thread."""
    value = values[name]
    if isinstance(value, str) and Path(value).suffix.lower() == ".csv":
        return lambda feedback: Path(value)
    source = algorithm.parameterAsSource(values, name, context)
    if source is None:
        raise InputError(f"{name}: {value} cannot be opened as a layer.")

    def read(feedback: Feedback) -> Table:
        features = list(source.getFeatures())
        names = source.fields().names()
        columns = {n: [None if f[n] == core.NULL else f[n] for f in features] for n in names}
        geometry = [bytes(f.geometry().asWkb()) or None for f in features]
        return Table(columns, geometry, crs_text(source.sourceCrs()), source.sourceName())

    return read


def fill_sink(
    algorithm: Any, values: dict, name: str, context: Any, table: Table, feedback: Feedback
) -> str:
    """Write to a destination that is not a plain file, such as a scratch layer, and name it."""
    fields = core.QgsFields()
    for field, column in table.columns.items():
        kind = {"f": QVariant.Double, "i": QVariant.LongLong}.get(
            column.dtype.kind, QVariant.String
        )
        fields.append(core.QgsField(field, kind))
    shape = (
        core.QgsWkbTypes.Type.NoGeometry if table.geometry is None else core.QgsWkbTypes.Type.Point
    )
    crs = core.QgsCoordinateReferenceSystem(table.crs or "")
    sink, destination = algorithm.parameterAsSink(values, name, context, fields, shape, crs)
    for index, row in enumerate(zip(*(column.tolist() for column in table.columns.values()))):
        feature = core.QgsFeature(fields)
        feature.setAttributes([None if cell != cell else cell for cell in row])
        if table.geometry is not None and table.geometry[index]:
            geometry = core.QgsGeometry()
            geometry.fromWkb(table.geometry[index])
            feature.setGeometry(geometry)
        sink.addFeature(feature)
    return destination
