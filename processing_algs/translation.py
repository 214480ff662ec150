"""Labels and help are translated here, whole, on their way from the jobs to QGIS."""

from qgis.core import QgsApplication
from qgis.PyQt.QtCore import QCoreApplication, QTranslator

from ..plugin.version import RESOURCES


def tr(text: str) -> str:
    return QCoreApplication.translate("volcprob", text)


def installed_translator() -> QTranslator | None:
    translator = QTranslator()
    if not translator.load(f"volcprob_{QgsApplication.locale()}", str(RESOURCES / "i18n")):
        return None
    QCoreApplication.installTranslator(translator)
    return translator
