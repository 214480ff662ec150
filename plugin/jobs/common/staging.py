"""Outputs are written under temporary names, and appear together or not at all."""

import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ...errors import InputError

# What readers keep beside a file. Left from an earlier result, they would misdescribe the new one.
STALE = (".aux.xml", ".ovr", "-wal", "-shm")
STALE_SHAPEFILE = (".qix", ".sbn", ".sbx", ".prj")


class Staging:
    def __init__(self) -> None:
        self._folders: dict[Path, Path] = {}

    def path_for(self, target: Path) -> Path:
        """Where to write `target`, with any sidecars beside it, until the commit."""
        if target.parent not in self._folders:
            target.parent.mkdir(parents=True, exist_ok=True)
            self._folders[target.parent] = Path(tempfile.mkdtemp("", ".volcprob-", target.parent))
        return self._folders[target.parent] / target.name

    def commit(self) -> None:
        """Move everything into place. If one move fails, the earlier results are put back."""
        moved: list[tuple[Path, Path]] = []
        try:
            for home, folder in self._folders.items():
                files = sorted(folder.iterdir())
                earlier = Path(tempfile.mkdtemp(dir=folder))
                old = {home / (file.name + end) for file in files for end in ("", *STALE)}
                shapefiles = (home / file.name for file in files if file.suffix == ".shp")
                old |= {path.with_suffix(end) for path in shapefiles for end in STALE_SHAPEFILE}
                moves = [(path, earlier / path.name) for path in old if path.is_file()]
                for source, target in moves + [(file, home / file.name) for file in files]:
                    source.replace(target)
                    moved.append((source, target))
        except OSError:
            for source, target in reversed(moved):
                target.replace(source)
            raise

    def discard(self) -> None:
        for folder in self._folders.values():
            shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Where to write one file, which takes the target's place only if the block succeeds."""
    staging = Staging()
    try:
        yield staging.path_for(target)
        staging.commit()
    finally:
        staging.discard()


def refuse_overwriting(targets: Iterable[Path], inputs: Iterable[Path]) -> None:
    existing = {_identity(path) for path in targets} - {None}
    for path in inputs if existing else ():
        if _identity(path) in existing:
            raise InputError(f"{path} is an input, so it cannot be an output. Choose another name.")


def _identity(path: Path) -> tuple[int, int] | Path | None:
    try:
        stat = path.stat()
    except (OSError, ValueError):
        return None
    return (stat.st_dev, stat.st_ino) if stat.st_ino else path.resolve()
