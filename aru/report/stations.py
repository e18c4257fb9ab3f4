"""Names for recorders that did not give their own."""

from collections.abc import Sequence
from os.path import commonprefix
from pathlib import Path


def short_names(paths: Sequence[str]) -> dict[str, str]:
    """Each path without the folders that all of them begin with, but never without its last."""
    parts = [path.split("/") for path in paths]
    shared = len(commonprefix([each[:-1] for each in parts]))  # noqa: RUF071
    return {path: "/".join(each[shared:]) for path, each in zip(paths, parts, strict=True)}


def folder_names(folders: Sequence[Path]) -> list[str]:
    paths = [folder.as_posix() for folder in folders]
    return list(map(short_names(paths).__getitem__, paths))
