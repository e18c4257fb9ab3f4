"""The output folder: what is where, which version of the layout it has, and who is writing to it."""

import itertools
import json
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from aru.errors import AruError
from aru.results import disk

FOLDER_FORMAT = 3
TABLES = ("detections.csv", "recordings.csv", "calls.csv", "effort.csv", "events.csv")
_MANIFEST = json.dumps({"format_version": FOLDER_FORMAT}).encode() + b"\n"
_MAX_MANIFEST_BYTES = 4_096

log = logging.getLogger(__name__)


class OutputFolder:
    """The paths in an output folder, and the checks and lock that guard it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.manifest = path / "aru.json"
        self.ledger = path / "ledger.sqlite"
        # The ledger, with the two files that SQLite may keep beside it.
        self.ledger_files = [path / f"ledger.sqlite{suffix}" for suffix in ("", "-wal", "-journal")]
        self.detections = path / "detections.csv"
        self.status = path / "status.json"
        self.clips = path / "clips"
        self.runs = path / "runs"
        self.aside = path / "set-aside"
        # Clips that have no row yet. Hidden, so that no search for recordings or results looks inside.
        self.staging = path / ".aru-staging"
        self._files = [self.manifest, self.status, *self.ledger_files, *(path / name for name in TABLES)]

    def check(self, takes_over: bool = False) -> None:
        """Raise unless the folder is safe to add to. A recorder `takes_over` any folder, whoever made it."""
        if self.path.is_file():
            raise AruError(f"{self.path} is a file. Give --out a folder.")
        if not takes_over and self.clips.is_symlink() and not self.clips.exists():
            raise AruError(f"{self.clips} is a link to a folder that is not there. Plug in its drive.")
        if self.version() > FOLDER_FORMAT:
            raise AruError(f"A newer aru wrote {self.path}. Upgrade aru, or choose another folder.")
        if not (takes_over or self.version() or self.ledger.exists() or self.run_file(1).exists()):
            for taken in *self._files, self.clips, self.runs:
                is_empty = taken == self.clips and taken.is_dir() and not any(taken.iterdir())
                is_torn = taken == self.manifest and self._has_torn_manifest()
                if taken.exists() and not (is_empty or is_torn):
                    raise AruError(f"{taken} exists, and aru did not make it. Choose another --out folder.")

    def _has_torn_manifest(self) -> bool:
        """Whether aru.json is half written, as a power cut in a folder's first moment leaves it."""
        return self.manifest.is_file() and _MANIFEST.startswith(self._manifest_bytes().rstrip(b"\0"))

    def _manifest_bytes(self) -> bytes:
        with self.manifest.open("rb") as file:
            return file.read(_MAX_MANIFEST_BYTES)

    def version(self) -> int:
        """The folder's format, or 0 if the manifest is missing or damaged."""
        with suppress(FileNotFoundError, IsADirectoryError, KeyError, TypeError, ValueError):
            return int(json.loads(self._manifest_bytes())["format_version"])
        return 0

    @contextmanager
    def held(self, takes_over: bool = False) -> Iterator[None]:
        """Make the folder, or mark it as of this format, and keep other runs out."""
        self.check(takes_over)
        self.path.mkdir(parents=True, exist_ok=True)
        folders = (self.clips, self.runs, self.staging)
        for path in *self._files, *folders:
            if os.path.lexists(path) and path.is_dir() != (path in folders):
                log.warning("%s was in the way, and is now %s.", path, self.set_aside(path))
        if not self.manifest.exists():
            self.manifest.touch()
        with self.manifest.open("r+b") as file:
            self.lock(file)
            if self.version() != FOLDER_FORMAT:
                # In place, since this file is also the lock, and in one write that covers all that it held.
                file.write(_MANIFEST.ljust(len(self._manifest_bytes())))
                file.truncate()
                disk.sync(file)
            yield

    def lock(self, manifest: BinaryIO) -> None:
        """Keep other runs out until the manifest is closed."""
        if not disk.try_lock(manifest):
            raise AruError(
                f"Another aru is writing to {self.path}. Wait, stop it, or use another folder or a copy."
            )

    def make_folder(self, path: Path) -> None:
        """Make a folder and its parents.

        A file in the way is set aside, so that it cannot stop a recorder.
        """
        if not path.is_dir() and path != self.path:
            self.make_folder(path.parent)
            if os.path.lexists(path):
                log.warning("%s was in the way, and is now %s.", path, self.set_aside(path))
            path.mkdir()

    def run_file(self, number: int) -> Path:
        return self.runs / f"{number:05}.json"

    def model_copy(self, sha256: str) -> Path:
        """Where a model that is not shipped is kept, so that later runs need not be given it."""
        return self.runs / f"{sha256[:16]}.aru"

    def set_aside(self, *paths: Path) -> Path:
        """Move files into a new numbered folder, so nothing is overwritten. Gives where the first went."""
        homes = (self.aside / str(number) for number in itertools.count(1))
        home = next(home for home in homes if not home.exists())
        home.mkdir(parents=True)
        for path in filter(os.path.lexists, paths):
            path.rename(home / path.name)
        return home / paths[0].name

    def cell(self, path: Path) -> str:
        """A path as the tables write it: from the output folder, with forward slashes."""
        return path.relative_to(self.path).as_posix()

    def holds_clip(self, cell: str) -> bool:
        """Whether a row's clip is a file inside clips/.

        An edited table could name any other file, which must not be touched.
        """
        path = self.path / cell
        return path.is_file() and self.clips.resolve() in path.resolve().parents


def holds_clips(folder: Path) -> bool:
    """Whether this is where a run put its clips, which must not be mistaken for recordings."""
    return folder.name in ("clips", "audit", "set-aside") and OutputFolder(folder.parent).manifest.is_file()
