"""Labels and help are translated here, whole, on their way from the jobs to QGIS."""

from qgis.PyQt.QtCore import QCoreApplication


def tr(text: str) -> str:
    return QCoreApplication.translate("volcprob", text) if text.isascii() else text
