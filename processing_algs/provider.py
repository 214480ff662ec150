"""The Processing provider."""

from qgis.core import QgsProcessingProvider
from qgis.PyQt.QtGui import QIcon

from ..plugin.jobs import load_tool, tool_names
from ..plugin.version import RESOURCES, VERSION
from .algorithm import ToolAlgorithm
from .briefing.algorithm import BriefingAlgorithm
from .briefing.content import briefing
from .models import ShippedModel

ICON = str(RESOURCES / "icons" / "volcprob.svg")


class Provider(QgsProcessingProvider):
    def id(self) -> str:
        return "volcprob"

    def name(self) -> str:
        return "volcprob"

    def versionInfo(self) -> str:
        return VERSION

    def icon(self) -> QIcon:
        return QIcon(ICON)

    def svgIconPath(self) -> str:
        return ICON

    def supportedOutputRasterLayerExtensions(self) -> list[str]:
        return ["tif", "tiff"]

    def loadAlgorithms(self) -> None:
        for name in tool_names():
            self.addAlgorithm(ToolAlgorithm(load_tool(name)))
        self.addAlgorithm(BriefingAlgorithm(briefing))
        for path in sorted((RESOURCES / "models").glob("*.model3")):
            self.addAlgorithm(ShippedModel(path))
