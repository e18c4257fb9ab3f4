"""From the paths that a user names to the output folders under them, and short names for those."""

import os
from collections.abc import Iterator, Sequence
from os.path import commonprefix
from pathlib import Path

from aru.audio.finding import is_hidden_folder
from aru.errors import AruError, Notes
from aru.results.folder import OutputFolder


def find_folders(paths: Sequence[Path], notes: Notes | None = None) -> list[OutputFolder]:
    folders: dict[Path, OutputFolder] = {}
    for path in paths:
        if not path.is_dir():
            raise AruError(f"There is no folder {path}. Give the folder that was aru-detect's --out.")
        found = list(_under(path, notes or Notes()))
        if not found:
            raise AruError(f"{path} holds no results. Run aru-detect first, and give its --out folder.")
        for folder in found:
            folder.check(takes_over=True)
            folders.setdefault(folder.path.resolve(), folder)
    return list(folders.values())


def _under(root: Path, notes: Notes) -> Iterator[OutputFolder]:
    def note_unopened(error: OSError) -> None:
        notes.add("Folders that could not be opened", f"{error.filename}: {error.strerror}")

    # A link may lead back to a folder above it.
    visited = {root.resolve()}
    for parent, children, files in os.walk(root, onerror=note_unopened, followlinks=True):
        folder = OutputFolder(Path(os.path.abspath(parent)))  # noqa: PTH100
        skipped: tuple[str, ...] = ()
        if folder.manifest.name in files or folder.ledger.name in files or _is_from_aru_gate(children, files):
            skipped = (folder.clips.name, folder.aside.name)
            yield folder
        for name in files:
            if not os.path.exists(path := f"{parent}/{name}"):  # noqa: PTH110
                notes.add("Links that lead nowhere, perhaps to a drive that is not mounted", path)
        names, children[:] = sorted(children), []
        for name in names:
            real = Path(parent, name).resolve()
            if not (is_hidden_folder(name) or name in skipped or real in visited):
                visited.add(real)
                children.append(name)


def _is_from_aru_gate(children: list[str], files: list[str]) -> bool:
    """The C program writes only the clips and their table."""
    return "detections.csv" in files and "clips" in children


def short_names(paths: Sequence[str]) -> dict[str, str]:
    """Each path without the folders that all of them begin with, but never without its last."""
    parts = [path.split("/") for path in paths]
    shared = len(commonprefix([part[:-1] for part in parts]))  # noqa: RUF071
    return {path: "/".join(own_parts[shared:]) for path, own_parts in zip(paths, parts, strict=True)}
