"""The driver used inside QGIS."""
