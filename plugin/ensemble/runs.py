"""Which files belong to the same model run, and what different things each run holds."""

import re
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import InputError, listing
from ..feedback import Feedback
from ..formats.producers import MANY_FILES, UNNAMED, producer
from .filenames import (
    DIGITS,
    QUANTITY,
    STATISTIC,
    quantity,
    stem,
    steps_of_one_run,
    unlike_the_rest,
)
from .files import File, model_files
from .member import Member

TEXT = {"name": "NAME", "ash3d": "Ash3d"}
PLAIN = "value"  # the label of a file whose name says nothing


class ModelRun(NamedTuple):
    place: str
    parts: dict[str, Member]  # by a label that VARIABLE can give


def find_runs(source: Any, added: bool, feedback: Feedback) -> list[ModelRun]:
    found = model_files(source, feedback)
    loose, folders = found.loose, found.folders
    if added and not folders:
        for file in loose:
            folders.setdefault(file.folder, []).append(file)
        loose = []
        if len(folders) < 2:
            raise InputError(
                "SUM_SUBFOLDERS is set, but there are no subfolders of runs. Clear it, or choose "
                "the folder above."
            )
    if any(file.kind == "esri" and file.name.endswith(".txt") for file in loose):
        feedback.warn(
            "If TephraProb exported these ESRI ASCII grids, their corner is really a cell centre, "
            "and they lie half a cell too far north-east. If so, set VARIABLE to "
            "value[corner=centre]."
        )
    in_folders = _from_folders(folders, added)
    for run in in_folders if loose else ():
        if sum(part.producer in UNNAMED for part in run.parts.values()) > 1:
            raise InputError(
                f"{loose[0].path} could be a member, but so could the files in {run.place}. "
                f"Choose that folder, or give a pattern such as *{loose[0].path.suffix}."
            )
    from_files = _from_files(loose)
    if from_files and found.whole_folder and not any(file.kind in MANY_FILES for file in loose):
        _check_names([run.place for run in from_files], loose[0].path, feedback)
    runs = _distinctly_named(from_files + in_folders)
    if found.variable:
        runs = [_changed(run, variable=found.variable) for run in runs]
    return runs


def _check_names(names: list[str], file: Path, feedback: Feedback) -> None:
    """Files that nobody picked by hand, whose names suggest that they are not members."""
    cure = f"Choose the members with a pattern: {file.with_name('*' + file.suffix)} takes them all."
    if steps := steps_of_one_run(names):
        raise InputError(f"{listing(steps, 3)} seem to be times of one run, not members. {cure}")
    odd = unlike_the_rest(names)
    summaries = [name for name in names if STATISTIC.search(name.lower())] if odd else []
    if summaries and set(summaries) <= set(odd):
        raise InputError(f"{summaries[0]} seems to summarise the runs, not to be one. {cure}")
    if odd:
        feedback.warn(f"Taken as members, though named unlike the rest: {listing(odd, 6)}.")


def _from_files(files: list[File]) -> list[ModelRun]:
    """Each file is a run, unless its header or name shows that it shares one."""
    mentions = QUANTITY.search("/".join([file.name for file in files]).lower())
    runs: dict[tuple[str, str], ModelRun] = {}
    for file in files:
        path, name = file.path, stem(file.name)
        if file.kind in MANY_FILES:
            try:
                key, name = producer(file.kind).run_of(path)
            except InputError as error:
                raise InputError(f"{path}: {error}") from None
            label = TEXT[file.kind]
        elif mentions:
            key, label = QUANTITY.sub("", name.lower()), quantity(name) or PLAIN
        else:
            key, label = name, PLAIN
        run = runs.get((file.folder, key))
        if run is None:
            runs[file.folder, key] = ModelRun(name, {label: Member(name, file.kind, (path,))})
        elif (part := run.parts.get(label)) is None:
            run.parts[label] = Member(name, file.kind, (path,))
        elif file.kind in MANY_FILES:
            run.parts[label] = part._replace(paths=(*part.paths, path))
        else:
            raise InputError(
                f"{part.paths[0]} and {file.name} seem to be one member in two formats. Remove "
                f"one, or choose with a pattern such as *{path.suffix}."
            )
    return list(runs.values())


def _from_folders(folders: dict[str, list[File]], added: bool) -> list[ModelRun]:
    """Each subfolder is a run. Files that differ only in their numbers follow on in time."""

    def numberless(file: File) -> str:
        return _label(DIGITS.sub("", _own_name(file)))

    def label(file: File) -> str:
        if added:
            return quantity(file.name) or PLAIN
        return _label(_own_name(file)) if numbered and file.kind in UNNAMED else numberless(file)

    numbered = any(
        len(unnamed := [numberless(f) for f in files if f.kind in UNNAMED]) > len(set(unnamed))
        for files in folders.values()
    )
    return [_folder_run(folder, files, label, added) for folder, files in folders.items()]


def _folder_run(
    folder: str, files: list[File], label: Callable[[File], str], added: bool
) -> ModelRun:
    groups: dict[str, list[File]] = {}
    for file in files:
        groups.setdefault(TEXT.get(file.kind) or label(file), []).append(file)
    parts, name = {}, Path(folder).absolute().name
    for key, group in groups.items():
        if any(file.kind != group[0].kind for file in group):
            raise InputError(f"{folder} holds {key} in two formats. Choose one with a pattern.")
        parts[key] = Member(name, group[0].kind, tuple(file.path for file in group), added=added)
    return ModelRun(folder, parts)


def _own_name(file: File) -> str:
    """Without the name of the run, which files often repeat."""
    run = re.escape(Path(file.folder).name)
    return re.sub(rf"(?<![^\W_]){run}(?![^\W_])", "", stem(file.name), count=1)


def _label(text: str) -> str:
    return re.sub(r"([-_. ])[-_. ]+", r"\1", text).strip("-_. ") or PLAIN


def _distinctly_named(runs: list[ModelRun]) -> list[ModelRun]:
    """Files of the same name in different folders go by their folders."""
    firsts = [next(iter(run.parts.values())) for run in runs]
    if len({member.name for member in firsts}) == len(runs):
        return runs
    paths = [member.paths[0].absolute() for member in firsts]
    options = [[path.parent.name for path in paths], [stem(path.name) for path in paths]]
    for depth in range(2, max(len(path.parts) for path in paths) + 1):
        options.append(["/".join([*path.parts[-depth:-1], stem(path.name)]) for path in paths])
    for names in options:
        if len(set(names)) == len(runs):
            return [_changed(run, name=name) for run, name in zip(runs, names, strict=True)]
    twice = Counter(options[-1]).most_common(1)[0][0]
    raise InputError(f"{twice} is listed twice, which would count it twice.")


def _changed(run: ModelRun, **fields: Any) -> ModelRun:
    return run._replace(parts={key: part._replace(**fields) for key, part in run.parts.items()})
