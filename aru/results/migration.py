"""Building a ledger from a folder's tables and clips: for format 1, and in place of a ledger that was lost.

It is one transaction, and changes no other file, so it is safe to kill and to run for a reader.
"""

import csv
import json
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime
from functools import cache, partial
from pathlib import Path
from typing import Any

import msgspec

from aru import text
from aru.errors import Notes
from aru.results import guano
from aru.results.clips import OPEN_SUFFIX, read_guano
from aru.results.database import LedgerRow
from aru.results.deployments import Deployment, Deployments
from aru.results.folder import OutputFolder
from aru.results.ledger import Ledger
from aru.results.records import (
    MICROPHONE,
    Detection,
    Effort,
    FileRecord,
    Headers,
    Notice,
    Origin,
    Output,
    Place,
    Recording,
    Time,
    TimedCall,
    detection_id,
    make_id,
    timestamp_after,
)
from aru.results.views import GUARDED

Cells = dict[str, str]

_MAX_LINE_BYTES = 2**16
# Longer than any run.
_MAX_LENGTH_S = 3_660 * 86_400
_BAD_CELLS = (OverflowError, ValueError, msgspec.ValidationError)
_CLOCKS = ("verified", "unverified")
_STREAMS = ("stdin", "synthetic-demo")
_NEEDED = {
    "recordings": ("file", "duration_s", "size_bytes"),
    "detections": ("file", "start_s", "end_s", "score"),
    "calls": ("file", "start_s", "end_s", "score"),
    "effort": ("heard_s", "lost_s"),
    "events": ("timestamp", "level", "message"),
}


class TableImporter:
    """Fills a ledger from a folder's tables and clips.

    A row that cannot be read costs no other row, and comes back from its clip if it has one.
    """

    def __init__(self, folder: OutputFolder, ledger: Ledger, notes: Notes) -> None:
        self._folder = folder
        self._ledger = ledger
        self._note = notes.add
        # Format 1 tied rows to their recording by "RUN:FILE".
        self._numbers = {
            f"{recording.run}:{recording.file}": recording.recording for recording in ledger.recordings()
        }
        self._replaced: set[str] = set()
        self._replaced_clips: list[str] = []
        self._latest = Recording()
        self._deployed_run = 0

    def import_all(self) -> None:
        path = self._folder.path
        # Format 1 gathered a recording's results here, and a kill could leave them half added.
        merging = self._folder.staging / "merging"
        self.import_runs()
        self._replaced = {
            cells.get("replaces", "") for parent in (path, merging) for cells in _quiet_rows(parent)
        }
        self._import(path, "recordings", self._add_recording)
        self._import(path, "detections", self._add_detection)
        self._import(path, "calls", partial(self._add_row, TimedCall))
        self._import(path, "effort", partial(self._add_row, Effort))
        self._import(path, "events", partial(self._add_row, Notice))
        self._finish_merge(merging)
        self._doubt_unsynced()
        self.import_clips()
        deployments = self._ledger.deployments()
        for recording in self._ledger.recordings() if deployments.rows else ():
            excluded = deployments.excluded_time(recording, self._ledger.run(recording.run))
            self._ledger.set_cover(recording, "excluded", excluded)

    def import_runs(self) -> None:
        deployments = None
        for path in sorted(self._folder.runs.glob("[0-9]*.json")):
            try:
                record = json.loads(path.read_bytes())
                msgspec.convert(record, _RunFields)
                if not self._ledger.run(record["run"]):
                    self._ledger.add_run(record)
                if given := msgspec.convert(record.get("deployments"), list[Deployment] | None):
                    deployments, self._deployed_run = given, record["run"]
            except (OSError, *_BAD_CELLS):
                self._note("Records of runs that could not be read", path)
        if deployments:
            self._ledger.set_deployments(deployments)

    def import_clips(self) -> None:
        """Give a row to each finished clip that has none."""
        ledger, listed, found = self._ledger, set(), set()
        for recording in ledger.recordings():
            for row in ledger.detections(recording):
                listed.add(row.clip)
                found.add(
                    (row.score, row.start_s, recording.file, recording.source != "file" and recording.run)
                )
        for clip in set(self._replaced_clips) - listed:
            if not ledger.is_pending(clip):
                ledger.set_pending(clip, None)
        for path in _clips_under(self._folder.clips):
            ledger.show_life()
            cell = text.one_line(self._folder.cell(path))
            # A FLAC whose unfinished WAV is still there may be cut short.
            if not (cell in listed or ledger.is_pending(cell) or path.with_suffix(OPEN_SUFFIX).exists()):
                with suppress(KeyError, OSError, *_BAD_CELLS):
                    cells = guano.cells_of(read_guano(path)) | {"clip": cell}
                    # After a power cut, format 1 scored a file again and left the first try's clips unlisted.
                    is_live = cells["file"] in (MICROPHONE, *_STREAMS)
                    key = (
                        float(cells["score"]),
                        float(cells["start_s"]),
                        cells["file"],
                        is_live and int(cells["run"]),
                    )
                    if key not in found:
                        self._add_detection(cells)
                        found.add(key)

    def read_detection(self, cells: Cells) -> tuple[Recording, Detection]:
        """A detection and its recording, which is added if it is new. Raises ValueError for a bad row."""
        row = _record(Detection, cells)
        if not (0 <= row.score <= 1 and row.start_s <= row.end_s):
            raise ValueError("its score or its span is impossible")
        if row.clock not in ("", *_CLOCKS):
            raise ValueError("it is cut short")
        recording = self._recording_of(cells)
        row = row._replace(channel=self._channel_of(cells, recording))
        if not row.id and "format_version" in self._ledger.run(recording.run):
            row = row._replace(id=detection_id(recording, row))
        elif not row.id:
            # As the report of format 1 made it, so that saved marks still load. aru-gate numbers no runs.
            run = str(recording.run) if recording.run else f"{row.clip} {row.end_s} {row.score}"
            parts = (self._identity(), run, recording.file.strip(), round(row.start_s, 2), row.label.strip())
            row = row._replace(id=make_id("d", *parts))
        return recording, row._replace(recording=recording.recording)

    def _import(self, parent: Path, name: str, add: Callable[[Cells], object]) -> None:
        path = parent / f"{name}.csv"
        for number, cells in _rows(path):
            try:
                if not cells or not all(cells.get(column) for column in _NEEDED[name]):
                    raise ValueError("it is cut short, or not UTF-8 text under aru's header")
                if _key(cells) not in self._replaced:
                    add(cells)
                elif cells.get("clip"):
                    self._replaced_clips.append(cells["clip"])
            except _BAD_CELLS as error:
                self._note("Rows left out", f"{path}, line {number}: {error}")

    def _add_recording(self, cells: Cells) -> None:
        recording, run = _recording(cells), self._run_of(cells)
        if not recording.origin.stamp and recording.file in _STREAMS:
            recording = recording._replace(source="stream")
        if "id" not in cells:
            recording = recording._replace(
                headers=Headers(recorded_timestamp=recording.place.timestamp),
                assumed_zone=run.get("zone") or "",
                output=recording.output._replace(audit_share=run.get("audit_share", 0)),
            )
            recording = Deployments().place(recording, run)
        self._put(_key(cells), recording)

    def _put(self, key: str, recording: Recording) -> None:
        run, file, origin = recording.run, recording.file, recording.origin
        recording = recording._replace(id=recording.id or make_id("r", self._identity(), run, file))
        # A row may be there twice. If its recording is known only by its detections, it fills that in.
        known = self._ledger.recording_by_id(recording.id) or Recording()
        self._latest = self._ledger.put(recording._replace(recording=known.recording))
        self._numbers[key] = number = self._latest.recording
        if recording.source == "file":
            self._ledger.add(FileRecord(recording.name, "", origin.stamp, origin.path or file, number))

    def _recording_of(self, cells: Cells) -> Recording:
        if (key := _key(cells)) not in self._numbers:
            self._put(key, self._implied_recording(cells))
        elif self._latest.recording != self._numbers[key]:
            self._latest = self._ledger.recording(self._numbers[key])
        return self._latest

    def _implied_recording(self, cells: Cells) -> Recording:
        """A recording that has no row of its own, from one of its detections or minutes."""
        file, run, given = cells.get("file", MICROPHONE), self._run_of(cells), _record(Place, cells)
        source: Any = "microphone" if file == MICROPHONE else "stream" if file in _STREAMS else "file"
        key = cells.get("recording_id", "")
        key = "" if self._ledger.recording_by_id(key) else key
        start = timestamp_after(given.timestamp, -float(cells.get("start_s", 0)))
        recording = Recording(0, key, run["run"], source, file, headers=Headers(recorded_timestamp=start))
        placed = Deployments().place(recording, run)
        # The row's time is the true one. Before format 3, only a later table corrected a microphone's.
        if source != "microphone" or run.get("format_version", 1) > 2 or self._deployed_run > run["run"]:
            deployments = self._ledger.deployments()
            for row in deployments.rows_of(recording, run):
                on_clock = Headers(recorded_timestamp=timestamp_after(start, row.clock_offset_s))
                trial = deployments.place(recording._replace(headers=on_clock), run)
                if trial.place.deployment_lines == str(row.line):
                    placed = trial
        stated: Any = {
            name: value for name, value in given._asdict().items() if value and name != "timestamp"
        }
        return placed._replace(place=placed.place._replace(**stated))

    def _run_of(self, cells: Cells) -> Any:
        """The record of a row's run. If that is lost, one is made from what the row says."""
        number = int(cells.get("run") or 0)
        if not self._ledger.run(number):
            self._ledger.add_run({"run": number, **{key: cells.get(key, "") for key in ("recorder", "site")}})
        return self._ledger.run(number)

    def _add_detection(self, cells: Cells) -> None:
        recording, row = self.read_detection(cells)
        if "model" not in self._ledger.run(recording.run):
            # The run's record is lost, so its model and site are taken from its rows.
            self._ledger.name_model_of_run(recording.run, cells.get("model"), cells.get("threshold"))
            names: Any = {name: cells[name] for name in ("recorder", "site") if cells.get(name)}
            self._ledger.put(recording._replace(place=recording.place._replace(**names)))
        self._ledger.add(row)

    def _add_row(self, kind: type[TimedCall | Effort | Notice], cells: Cells) -> None:
        row: Any = _record(kind, cells)
        # aru-gate's table has no clock.
        if kind is Effort and "clock" in cells and not (row.timestamp and row.clock in _CLOCKS):
            raise ValueError("it is cut short")
        recording = self._recording_of(cells)
        if kind is TimedCall:
            row = row._replace(channel=self._channel_of(cells, recording))
        self._ledger.add(row._replace(recording=recording.recording))

    def _channel_of(self, cells: Cells, recording: Recording) -> int:
        """A row's channel, or else its run's, since format 1 scored one channel in a run."""
        return int(cells.get("channel") or self._ledger.run(recording.run).get("channel") or 1)

    def _identity(self) -> str:
        return self._ledger.identity or self._folder.path.absolute().name

    def _finish_merge(self, merging: Path) -> None:
        ledger = self._ledger
        if not any(_quiet_rows(merging)):
            return
        self._import(merging, "recordings", self._add_recording)
        recording = self._latest
        added = {row.start_s: row.clip for row in ledger.detections(recording)}

        def add(cells: Cells) -> None:
            staged, start_s = cells.get("clip", ""), float(cells["start_s"])
            clip = added.get(start_s, staged)
            if start_s not in added:
                while clip and os.path.lexists(self._folder.path / clip):
                    clip = "_2.".join(clip.rsplit(".", 1))
                self._add_detection(cells | {"clip": clip})
            if all(name.startswith("clips/") and ".." not in name for name in (clip, staged)):
                ledger.set_pending(clip, self._folder.cell(merging / staged))

        self._import(merging, "detections", add)
        ledger.delete_calls(recording, [(0, _MAX_LENGTH_S)])
        self._import(merging, "calls", partial(self._add_row, TimedCall))

    def _doubt_unsynced(self) -> None:
        """Format 1 noted how many of a run's recordings had reached the disk. The rest are scored again."""
        with suppress(FileNotFoundError, NotADirectoryError, ValueError):
            run, safe = map(int, (self._folder.staging / "checkpoint").read_bytes().split())
            for recording in sorted(self._ledger.recordings_of_run(run))[safe:]:
                self._ledger.put(recording._replace(time=recording.time._replace(complete=0)))


class _RunFields(msgspec.Struct):
    """The fields that must be valid in a run's record."""

    run: int
    model: str = ""
    model_sha256: str = ""
    threshold: float = 0
    channel: int | None = 1
    recorder: str = ""
    site: str = ""
    position: tuple[float, float] | None = None
    audit_share: float = 0
    zone: str | None = None


def _key(cells: Cells) -> str:
    return f"{cells.get('run') or 0}:{cells.get('file', MICROPHONE)}"


def _recording(cells: Cells) -> Recording:
    own = (
        0,
        cells.get("id", ""),
        int(cells.get("run") or 0),
        "file",
        cells["file"],
        cells.get("assumed_zone", ""),
        cells.get("recorder_zone", ""),
    )
    parts: dict[str, Any] = {
        kind.__name__.lower(): _record(kind, cells) for kind in (Origin, Headers, Place, Time, Output)
    }
    return Recording(*own, **parts)  # type: ignore[arg-type]


def _record(kind: type[LedgerRow], cells: Cells) -> LedgerRow:
    """A row of this type from its cells. Raises ValueError if one is impossible."""
    values = []
    for name, default, is_number in _fields(kind):
        cell = cells.get(name, "")
        if cell and name.endswith("timestamp"):
            datetime.fromisoformat(cell)
        if cell and is_number:
            cell = cell.replace(",", ".")
            if not (0 <= float(cell) <= _MAX_LENGTH_S if name.endswith("_s") else abs(float(cell)) < 2**62):
                raise ValueError(f"{name} is {cell}")
        values.append(cell or default)
    return msgspec.convert(values, kind, strict=False)


@cache
def _fields(kind: Any) -> list[tuple[str, object, bool]]:
    return [(name, default, not isinstance(default, str)) for name, default in kind._field_defaults.items()]


def _quiet_rows(parent: Path) -> Iterator[Cells]:
    return (cells for _, cells in _rows(parent / "recordings.csv") if cells)


def _rows(path: Path) -> Iterator[tuple[int, Cells | None]]:
    """A table's rows, read line by line so that damage spreads no further. A bad line gives None."""
    if not path.is_file():
        return
    header: list[str] = []
    delimiter = ","
    with path.open("rb") as file:
        for number, line in enumerate(iter(partial(file.readline, _MAX_LINE_BYTES), b""), 1):
            if not (content := line.strip(b"\0\r\n")).strip(b",;\t"):
                continue
            try:
                decoded = content.decode("utf-8-sig")
                delimiter = delimiter if header else max(",;\t", key=decoded.count)
                cells = next(csv.reader([decoded], delimiter=delimiter, strict=True))
            except (csv.Error, UnicodeDecodeError):
                cells = []
            if not header and "timestamp" in (names := [cell.strip().lower() for cell in cells]):
                header = names
            elif cells and len(cells) == len(header):
                pairs = zip(header, map(text.one_line, cells), strict=True)
                yield (
                    number,
                    {name: text.unguarded(cell) if name in GUARDED else cell for name, cell in pairs},
                )
            else:
                yield number, None


def _clips_under(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders.sort()
        yield from (Path(parent, name) for name in sorted(names) if name.endswith((".wav", ".flac")))
