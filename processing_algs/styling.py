"""Gives an output layer its name, style and metadata when QGIS loads it."""

from collections import deque
from typing import Any

from qgis.core import (
    QgsMapLayer,
    QgsProcessingLayerPostProcessorInterface,
    QgsProject,
    QgsRasterLayer,
)
from qgis.PyQt.QtCore import QTimer
from qgis.PyQt.QtXml import QDomDocument

from ..plugin.jobs.common.run import Output, Result
from .translation import tr

# QGIS silently drops a post-processor that Python no longer holds.
_waiting: deque["Styler"] = deque(maxlen=1000)
_arriving: dict[str, "Styler"] = {}


def dress(layer: QgsMapLayer, qml: str, about: dict[str, str]) -> None:
    if qml:
        document = QDomDocument()
        document.setContent(qml)
        layer.importNamedStyle(document)
    metadata = layer.metadata()
    metadata.setAbstract("\n".join(f"{key}: {about[key]}" for key in about if key != "reopen"))
    layer.setMetadata(metadata)
    if "reopen" in about:
        layer.setCustomProperty("volcprob/reopen", about["reopen"])


class Styler(QgsProcessingLayerPostProcessorInterface):
    def __init__(self, qml: str, about: dict[str, str], shown: bool) -> None:
        super().__init__()
        self.qml, self.about, self.shown = qml, about, shown

    def postProcessLayer(self, layer: QgsMapLayer, context: Any, feedback: Any) -> None:
        dress(layer, self.qml, self.about)
        if not _arriving:
            QTimer.singleShot(0, _tidy_legend)  # the layers are not in it yet
        _arriving[layer.id()] = self


def style_when_loaded(details: Any, result: Result, name: str, output: Output, order: int) -> None:
    own = "" if details.name in ("", tr(output.label)) else f"{details.name}: "  # from a model
    details.name, details.forceName = own + result.titles[name], True
    if hasattr(details, "layerSortKey"):  # since QGIS 3.32
        details.layerSortKey = 200 + order if output.kind == "layer" else 100 - order
    _waiting.append(Styler(result.styles.get(name, ""), result.about, output.shown))
    details.setPostProcessor(_waiting[-1])


def _tidy_legend() -> None:
    """Show the maps of one run only: see-through maps on top of each other mix their colours."""
    top_run = None
    for node in QgsProject.instance().layerTreeRoot().findLayers():
        if styler := _arriving.get(node.layerId()):
            shown = styler.shown
            if shown and isinstance(node.layer(), QgsRasterLayer):
                top_run = top_run or styler.about
                shown = styler.about is top_run
            node.setItemVisibilityChecked(shown)
            node.setExpanded(shown)
    _arriving.clear()
