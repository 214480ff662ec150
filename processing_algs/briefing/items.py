"""Layout items, placed in millimetres on the page last added."""

from collections.abc import Mapping, Sequence
from typing import Any

from qgis import core
from qgis.PyQt.QtCore import QRectF
from qgis.PyQt.QtGui import QColor, QFont

Box = tuple[float, float, float, float]  # left, top, width, height


def add_page(layout: Any) -> None:
    page = core.QgsLayoutItemPage(layout)
    page.setPageSize("A4", core.QgsLayoutItemPage.Orientation.Landscape)
    layout.pageCollection().addPage(page)


def placed(item: Any, box: Box) -> Any:
    layout = item.layout()
    item.attemptResize(core.QgsLayoutSize(*box[2:]))
    item.attemptMove(core.QgsLayoutPoint(*box[:2]), page=layout.pageCollection().pageCount() - 1)
    layout.addLayoutItem(item)
    return item


def text_format(size: float, bold: bool = False) -> Any:
    font, style = QFont(), core.QgsTextFormat()
    font.setBold(bold)
    font.setPointSizeF(size)
    style.setFont(font)
    style.setSize(size)
    return style


def label(layout: Any, text: str, box: Box, size: float = 9, bold: bool = False) -> Any:
    item = core.QgsLayoutItemLabel(layout)
    item.setText(text.replace("[%", "[\u2060%"))  # or QGIS would run it as an expression
    if hasattr(item, "setTextFormat"):  # since QGIS 3.24
        item.setTextFormat(text_format(size, bold))
    else:
        item.setFont(text_format(size, bold).font())
    return placed(item, box)


def map_view(layout: Any, name: str, layers: Sequence[Any], raster: Any, box: Box) -> Any:
    item = core.QgsLayoutItemMap(layout)
    item.setId(name)
    item.attemptSetSceneRect(QRectF(*box))
    item.setCrs(raster.crs())
    item.setLayers([layer for layer in layers if layer is not None])
    item.setKeepLayerSet(True)
    item.setFrameEnabled(True)
    extent = raster.extent()
    extent.scale(1.03)
    placed(item, box).zoomToExtent(extent)
    return item


def legend(layout: Any, view: Any, layer: Any, title: str, box: Box) -> None:
    item = core.QgsLayoutItemLegend(layout)
    item.setLinkedMap(view)
    item.setAutoUpdateModel(False)
    item.model().rootGroup().clear()
    node = item.model().rootGroup().addLayer(layer)
    styles = core.QgsLegendStyle.Style
    core.QgsLegendRenderer.setNodeLegendStyle(node, styles.Hidden)
    entries = range(len(item.model().layerLegendNodes(node)))
    core.QgsMapLayerLegendUtils.setLegendNodeOrder(
        node, list(entries)[:0:-1]
    )  # less the band's name
    item.model().refreshLayerLegend(node)
    item.setTitle(title)
    for part, size, bold in ((styles.Title, 9, True), (styles.SymbolLabel, 8, False)):
        style = item.rstyle(part)
        if hasattr(style, "setTextFormat"):  # since QGIS 3.30
            style.setTextFormat(text_format(size, bold))
        else:
            style.setFont(text_format(size, bold).font())
    item.rstyle(styles.Symbol).setMargin(core.QgsLegendStyle.Side.Top, 1.2)
    item.setBoxSpace(0)
    placed(item, box)


def scale_bar(layout: Any, view: Any, box: Box) -> None:
    item = core.QgsLayoutItemScaleBar(layout)
    item.setLinkedMap(view)
    item.applyDefaultSize(core.QgsUnitTypes.DistanceUnit.DistanceKilometers)
    item.setSegmentSizeMode(core.QgsScaleBarSettings.SegmentSizeMode.SegmentSizeFitWidth)
    item.setMinimumBarWidth(box[2] / 2.5)
    item.setMaximumBarWidth(box[2])
    item.setNumberOfSegments(2)
    item.setHeight(1.5)
    item.setLabelBarSpace(1)
    item.setTextFormat(text_format(8))
    placed(item, box).update()


def picture(layout: Any, path: str, box: Box) -> Any:
    item = core.QgsLayoutItemPicture(layout)
    item.setPicturePath(path)
    return placed(item, box)


def north_arrow(layout: Any, view: Any, box: Box) -> None:
    item = picture(layout, ":/images/north_arrows/layout_default_north_arrow.svg", box)
    item.setLinkedMap(view)
    item.setNorthMode(core.QgsLayoutItemPicture.NorthMode.TrueNorth)


def table(layout: Any, columns: Mapping[str, Sequence[str]], box: Box) -> None:
    item = core.QgsLayoutItemManualTable.create(layout)
    layout.addMultiFrame(item)
    rows = zip(*columns.values(), strict=True)
    item.setTableContents([[core.QgsTableCell(cell[:30]) for cell in row] for row in rows])
    item.setIncludeTableHeader(True)
    item.setHeaders([core.QgsLayoutTableColumn(heading) for heading in columns])
    item.setHeaderTextFormat(text_format(8.5, bold=True))
    item.setContentTextFormat(text_format(8.5))
    item.setVerticalGrid(False)
    item.setGridStrokeWidth(0.15)
    item.setGridColor(QColor("#999999"))
    item.setCellMargin(1.3)
    frame = core.QgsLayoutFrame(layout, item)
    frame.attemptResize(core.QgsLayoutSize(*box[2:]))
    frame.attemptMove(core.QgsLayoutPoint(*box[:2]), page=layout.pageCollection().pageCount() - 1)
    item.addFrame(frame)
