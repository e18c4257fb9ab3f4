"""From the paths that a user names to the output folders under them."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from aru.errors import AruError
from aru.results.folder import OutputFolder


def find_folders(paths: Sequence[Path]) -> list[OutputFolder]:
    folders: dict[Path, OutputFolder] = {}
    for path in paths:
        if not path.is_dir():
            raise AruError(f"There is no folder {path}. Give the folder that was aru-detect's --out.")
        found = list(_under(path))
        if not found:
            raise AruError(f"{path} holds no results. Run aru-detect first, and give its --out folder.")
        for folder in found:
            folder.check(takes_over=True)
            folders.setdefault(folder.path.resolve(), folder)
    return list(folders.values())


def _under(root: Path) -> Iterator[OutputFolder]:
    for parent, children, _ in os.walk(root):
        folder = OutputFolder(Path(os.path.abspath(parent)))  # noqa: PTH100
        children[:] = sorted(name for name in children if not name.startswith("."))
        if folder.manifest.is_file() or folder.ledger.is_file() or _is_from_aru_gate(folder):
            children[:] = [name for name in children if name not in (folder.clips.name, folder.aside.name)]
            yield folder


def _is_from_aru_gate(folder: OutputFolder) -> bool:
    """The C program writes only the clips and their table."""
    return folder.detections.is_file() and folder.clips.is_dir()
