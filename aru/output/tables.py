"""The CSV tables: ones that grow from run to run, and the one with a row per window."""

import csv
import io
import itertools
import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, fields
from datetime import datetime
from pathlib import Path

from aru.errors import AruError
from aru.output import disk, text

AUDIT_LABEL = "audit"
_MAX_TORN_BYTES = 2**16

Row = dict[str, str]

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Detection:
    """A row of the detections table."""

    file: str
    start_s: float
    end_s: float
    timestamp: datetime | None
    label: str
    score: float
    clip: str
    model: str
    threshold: float
    run: int
    recorder: str
    site: str
    clock: str
    muted_s: float = 0

    def cells(self) -> tuple[object, ...]:
        span = (text.seconds(self.start_s), text.seconds(self.end_s), text.timestamp(self.timestamp))
        finding = (text.cell(self.label), f"{self.score:.6f}", self.clip, text.cell(self.model))
        origin = (self.run, text.cell(self.recorder), text.cell(self.site), self.clock)
        return (
            text.path_cell(self.file),
            *span,
            *finding,
            self.threshold,
            *origin,
            text.seconds(self.muted_s),
        )


DETECTION_COLUMNS = tuple(field.name for field in fields(Detection))
CALL_COLUMNS = ("file", "start_s", "end_s", "timestamp", "label", "score", "run")


def read_rows(path: Path) -> Iterator[Row]:
    """A table that was never needed has none."""
    if path.exists():
        with path.open(encoding="utf-8-sig", errors="surrogateescape", newline="") as file:
            yield from csv.DictReader(file, restval="")


def line(cells: Iterable[object]) -> bytes:
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n").writerow(cells)
    return buffer.getvalue().encode(errors="surrogateescape")


def plain_header(start: bytes) -> bytes:
    """Without what a spreadsheet adds when it saves a table."""
    return start.removeprefix(b"\xef\xbb\xbf").replace(b"\r", b"")


class Table:
    """Adds to the rows of earlier runs. Each row is handed to the system as it is written."""

    def __init__(self, path: Path, columns: Sequence[str]) -> None:
        self.path = path
        self._header = line(columns)
        self.open()

    def open(self) -> None:
        self.path.touch()
        self._file = self.path.open("r+b", buffering=0)
        self._draft_bytes = 0
        try:
            self._end = self._whole_bytes()
            self.had_rows = self._end > len(self._header)
            if not self._end:
                self._write(self._header, is_final=True)
        except BaseException:
            self.close()
            raise

    def add(self, cells: Iterable[object]) -> None:
        self._write(line(cells), is_final=True)

    def draft(self, cells: Iterable[object]) -> None:
        """Write a row that is still growing. The next draft or row takes its place, unless we die first."""
        self._write(line(cells), is_final=False)

    def rows(self) -> Iterator[Row]:
        return read_rows(self.path)

    def rewrite(self, rows: Iterable[Row], draft: Path | None = None) -> None:
        draft = draft or self.path.with_name(f"{self.path.name}.draft")
        with draft.open("wb") as file:
            file.write(self._header)
            file.writelines(line(row.values()) for row in rows)
            disk.sync(file)
        self.close()
        draft.replace(self.path)
        disk.sync_folder(self.path.parent)
        self.open()

    def sync(self) -> None:
        disk.sync(self._file)

    def close(self) -> None:
        self._file.close()

    def _write(self, row: bytes, is_final: bool) -> None:
        # One write covers the whole of the old draft, so no moment has neither.
        unwritten = row.ljust(self._draft_bytes, b"\n")
        self._file.seek(self._end)
        while unwritten:
            unwritten = unwritten[self._file.write(unwritten) :]
        if len(row) < self._draft_bytes:
            self._file.truncate(self._end + len(row))
        self._end += len(row) * is_final
        self._draft_bytes = 0 if is_final else len(row)

    def _whole_bytes(self) -> int:
        """Check the header, and cut off a last row that a crash tore."""
        first = plain_header(self._file.read(2 * len(self._header)))
        if not (first.startswith(self._header) or self._header.startswith(first.rstrip(b"\0"))):
            raise AruError(f"{self.path} has other columns than aru writes. Choose another --out folder.")
        size = self._file.seek(0, os.SEEK_END)
        self._file.seek(max(0, size - _MAX_TORN_BYTES))
        if torn := self._file.read().rpartition(b"\n")[2]:
            self._file.truncate(size - len(torn))
            shown = torn.strip(b"\0").decode(errors="replace")
            log.warning("Removed an unfinished last row from %s: %s", self.path, shown)
        return size - len(torn)


class ScoreTable(AbstractContextManager["ScoreTable"]):
    """One that `waits` takes its name only once it is whole, so the same command can resume a run."""

    def __init__(self, path: Path, waits: bool = False) -> None:
        _check_is_free(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        self.is_whole = True
        self._path = path
        self._draft = path.with_name(f"{path.name}.unfinished") if waits else path
        self._file = self._draft.open("w" if waits else "x", encoding="utf-8", newline="")
        self._writer = csv.writer(self._file, lineterminator="\n")
        self._has_rows = False
        self._writer.writerow(("file", "start_s", "end_s", "score", "flagged"))

    def add(self, file: str, start_s: float, end_s: float, score: float, flagged: bool) -> None:
        self._writer.writerow(
            (text.path_cell(file), text.seconds(start_s), text.seconds(end_s), f"{score:.6f}", int(flagged))
        )
        self._has_rows = True

    def add_table(self, path: Path) -> None:
        with path.open(encoding="utf-8", newline="") as file:
            self._file.writelines(itertools.islice(file, 1, None))
        self._has_rows = True

    def flush(self) -> None:
        self._file.flush()

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        """A run that scored nothing leaves no table to stand in the way of the next try."""
        self._file.close()
        if not self._has_rows:
            self._draft.unlink()
        elif self._draft != self._path and self.is_whole and not error_type:
            _check_is_free(self._path)
            self._draft.rename(self._path)


def _check_is_free(path: Path) -> None:
    if os.path.lexists(path):
        raise AruError(f"{path} exists, and aru overwrites nothing. Give --scores a new file name.")
