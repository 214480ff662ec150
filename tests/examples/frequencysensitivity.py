from pathlib import Path

from volcprob.plugin.jobs.common import demo


def inputs(folder: Path) -> dict:
    return {"volcanoes": demo.VOLCANOES}
