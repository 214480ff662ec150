"""The bundled core. It imports no QGIS or Qt."""
