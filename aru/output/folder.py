"""The output folder: what is where, which version of the layout it has, and who is writing to it."""

import errno
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from aru.errors import AruError
from aru.output import disk

FORMAT_VERSION = 2
_MANIFEST = json.dumps({"format_version": FORMAT_VERSION}).encode() + b"\n"


@dataclass(frozen=True)
class OutputFolder:
    path: Path

    @property
    def manifest(self) -> Path:
        return self.path / "aru.json"

    @property
    def detections(self) -> Path:
        return self.path / "detections.csv"

    @property
    def recordings(self) -> Path:
        return self.path / "recordings.csv"

    @property
    def calls(self) -> Path:
        return self.path / "calls.csv"

    @property
    def effort(self) -> Path:
        return self.path / "effort.csv"

    @property
    def events(self) -> Path:
        return self.path / "events.csv"

    @property
    def status(self) -> Path:
        return self.path / "status.json"

    @property
    def clips(self) -> Path:
        return self.path / "clips"

    @property
    def runs(self) -> Path:
        return self.path / "runs"

    @property
    def staging(self) -> Path:
        """Hidden, so that no search for recordings or results looks inside."""
        return self.path / ".aru-staging"

    @property
    def merging(self) -> Path:
        """The stage whose results are being added."""
        return self.staging / "merging"

    @property
    def scores(self) -> Path:
        """Only in a stage."""
        return self.path / "scores.csv"

    def prepare(self) -> None:
        """Make the folder, or check that it is safe to add to."""
        if self.manifest.exists() and self.manifest.stat().st_size:
            self.check_version("Choose another --out folder.", "Upgrade aru, or choose another --out folder.")
            return
        tables = (self.detections, self.recordings, self.calls, self.effort, self.events)
        for taken in *tables, self.status, self.clips, self.runs:
            if taken.exists():
                raise AruError(f"{taken} exists, and aru did not make it. Choose another --out folder.")
        if self.path.is_file():
            raise AruError(f"{self.path} is a file. Give --out a folder.")
        self.path.mkdir(parents=True, exist_ok=True)
        with self.manifest.open("wb") as file:
            file.write(_MANIFEST)
            disk.sync(file)

    def update_version(self) -> None:
        """In place, since this file is also the lock, and in one write that covers all that it held."""
        content = self.manifest.read_bytes()
        if json.loads(content)["format_version"] != FORMAT_VERSION:
            with self.manifest.open("r+b") as file:
                file.write(_MANIFEST.ljust(len(content)))
                disk.sync(file)

    @contextmanager
    def locked(self) -> Iterator[None]:
        with self.manifest.open("r+b") as file:
            if not disk.try_lock(file):
                raise AruError(f"Another aru is writing to {self.path}. Stop it, or choose another --out.")
            yield

    def check_present(self) -> None:
        """Files that are open can still be written after their drive or folder has gone."""
        if not self.detections.exists():
            raise OSError(errno.ENODEV, "the folder or its drive has gone", str(self.path))

    def record_run(self, description: Mapping[str, object]) -> int:
        """Gives the run's number, which orders runs whatever the clock says."""
        self.runs.mkdir(exist_ok=True)
        stems = (name.removesuffix(".json") for name in os.listdir(self.runs))  # noqa: PTH208
        number = 1 + max((int(stem) for stem in stems if stem.isdecimal()), default=0)
        content = json.dumps({"run": number, **description}, indent=2, default=str)
        disk.replace_text(self.runs / f"{number:05}.json", content + "\n")
        disk.sync_folder(self.runs)
        return number

    def read_run(self, number: int) -> Mapping[str, object]:
        """Empty if the record is lost."""
        try:
            return dict(json.loads((self.runs / f"{number:05}.json").read_bytes()))
        except (FileNotFoundError, TypeError, ValueError):
            return {}

    def delete_clip(self, cell: str) -> bool:
        """Whether there was one. A table may have been edited, so nothing outside the clips is touched."""
        path = self.path / cell
        if is_clip := path.is_file() and self.clips.resolve() in path.resolve().parents:
            path.unlink()
        return is_clip

    def check_version(self, if_damaged: str, if_newer: str) -> None:
        try:
            is_newer = json.loads(self.manifest.read_bytes())["format_version"] > FORMAT_VERSION
        except (KeyError, TypeError, ValueError) as error:
            raise AruError(f"{self.manifest} is damaged. {if_damaged}") from error
        if is_newer:
            raise AruError(f"A newer aru wrote {self.path}. {if_newer}")


def holds_clips(folder: Path) -> bool:
    """Whether this is where a run put its clips, which must not be mistaken for recordings."""
    output = OutputFolder(folder.parent)
    return folder == output.clips and output.manifest.is_file()
