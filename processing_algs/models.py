"""The graphical models that ship with the plugin."""

from pathlib import Path

from qgis.core import QgsProcessingModelAlgorithm


class ShippedModel(QgsProcessingModelAlgorithm):
    """Its id is its file's name, which scripts can rely on; a model's usual id is its title."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.path = path
        self.fromFile(str(path))

    def createInstance(self) -> "ShippedModel":
        return ShippedModel(self.path)

    def name(self) -> str:
        return self.path.stem

    def groupId(self) -> str:
        return "models"

    def tags(self) -> list[str]:
        return ["model", "workflow", *self.path.stem.split("_")]
