"""QGIS Processing without a desktop, for the demo, the tests and the benchmarks."""

import sys
from functools import cache
from pathlib import Path
from typing import Any

from qgis.core import QgsApplication


@cache
def start() -> tuple[Any, ...]:
    """Start QGIS with our provider. The cache keeps both alive."""
    application = QgsApplication([], True)
    application.initQgis()
    sys.path.append(str(Path(QgsApplication.pkgDataPath()) / "python" / "plugins"))
    from processing.core.Processing import Processing

    from .provider import registered_provider

    Processing.initialize()
    return application, registered_provider()


def run(algorithm: str, values: dict[str, Any], **options: Any) -> dict[str, Any]:
    """`processing.run`. An algorithm without a provider's prefix is ours."""
    start()
    import processing

    return processing.run(
        algorithm if ":" in algorithm else f"volcprob:{algorithm}", values, **options
    )
