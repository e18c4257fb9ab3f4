"""From the paths that a user names to the output folders under them."""

import os
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from aru.errors import AruError
from aru.output.folder import OutputFolder

# A page holds them all in memory.
MAX_DETECTIONS = 500_000


def find_folders(paths: Sequence[Path]) -> list[OutputFolder]:
    folders: dict[Path, OutputFolder] = {}
    for path in paths:
        if not path.is_dir():
            raise AruError(f"There is no folder {path}. Give the folder that was aru-detect's --out.")
        found = list(_under(path))
        if not found:
            raise AruError(f"{path} holds no results. Run aru-detect first, and give its --out folder.")
        for folder in found:
            folder.check_version("Copy it from another output folder.", "Upgrade aru.")
            folders.setdefault(folder.path.resolve(), folder)
    if (rows := sum(_rows_in(folder.detections) for folder in folders.values())) > MAX_DETECTIONS:
        raise AruError(
            f"There are {rows:,} detections, and a page holds {MAX_DETECTIONS:,}. "
            "Report on fewer folders at a time."
        )
    return list(folders.values())


def _under(root: Path) -> Iterator[OutputFolder]:
    for parent, children, _ in os.walk(root):
        folder = OutputFolder(Path(os.path.abspath(parent)))  # noqa: PTH100
        children[:] = sorted(name for name in children if not name.startswith("."))
        if folder.manifest.is_file() and folder.detections.is_file():
            children[:] = [name for name in children if name != folder.clips.name]
            yield folder


def _rows_in(table: Path) -> int:
    with table.open("rb") as file:
        return sum(block.count(b"\n") for block in iter(partial(file.read, 2**20), b"")) - 1
