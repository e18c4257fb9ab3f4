"""An output folder's tables as records. A row that cannot be read costs no other row."""

import hashlib
import json
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from aru.audio.files import open_file
from aru.errors import AruError
from aru.labels.table import Row, read_table
from aru.output.folder import OutputFolder
from aru.report.records import Clip, Finding, Notes, Station, Stretch
from aru.report.stations import card_of, short_names

Record = TypeVar("Record")

# Longer than any file that a recorder writes.
_MAX_LENGTH_S = 366 * 86_400


def identity_of(folder: OutputFolder) -> str:
    """What every copy of a folder shares, however it has grown. Nothing if its runs are lost."""
    first = next(iter(_read_runs(folder.runs).values()), None)
    # Boards with no clock can share a start, since they all wake at the time of their image.
    return f"{first.get('started')} {first.get('recorder')}" if first else ""


class FolderReader:
    """Reads a folder's copies, from the earliest, as one."""

    def __init__(self, copies: Sequence[OutputFolder], name: str, is_alone: bool, notes: Notes) -> None:
        self._copies = copies
        self._name = name
        self._notes = notes
        self._runs = {number: run for each in copies for number, run in _read_runs(each.runs).items()}
        self._identity = identity_of(copies[0]) or name
        self._detections = _rows((each.detections for each in copies), "file", "start_s", "end_s", "score")
        self._recordings = _rows((each.recordings for each in copies), "file", "duration_s", "size_bytes")
        cards = {card_of(row.text("file")) for row in self._detections + self._recordings} - {""}
        prefix = "" if is_alone else f"{name}/"
        self._card_names = {
            card: prefix + short if is_alone or len(cards) > 1 else name
            for card, short in short_names(list(cards)).items()
        }
        self._station = cache(self._find_station)
        self._card_stations: dict[str, Station] = {}
        self._bytes_per_s_by_run: dict[str, float] = {}

    def findings(self) -> list[Finding]:
        return list(self._each(self._detections, self._finding))

    def stretches(self) -> Iterator[Stretch]:
        """Call after `findings`, which learns each card's station and each run's format."""
        yield from self._each(self._recordings, self._recording)
        minutes = _rows((each.effort for each in self._copies), "timestamp", "heard_s", "lost_s")
        yield from self._each(minutes, self._minute)

    def _each(self, rows: list[Row], read: Callable[[Row], Record]) -> Iterator[Record]:
        for row in rows:
            try:
                yield read(row)
            except AruError as error:
                self._notes.add("Rows left out", error)

    def _finding(self, row: Row) -> Finding:
        start_s, end_s = row.span_s("start_s", "end_s")
        file, run, score = row.text("file"), row.text("run"), _score(row)
        label = _unguarded(row.text("label"))
        station = self._station(row.text("site"), row.text("recorder"), file)
        folder, clip = self._find_clip(row.text("clip"), run)
        clock = row.text("clock")
        if not clock:
            self._card_stations[card_of(file)] = station
        elif clip and run not in self._bytes_per_s_by_run:
            with suppress(AruError), open_file(folder / clip.name) as source:
                self._bytes_per_s_by_run[run] = source.format.bytes_per_s
        key = ascii((self._identity, run, file, round(start_s, 2), label)).encode()
        return Finding(
            # The letter keeps a spreadsheet from taking it for a number.
            "d" + hashlib.blake2b(key, digest_size=7).hexdigest(),
            *(folder, station, file, start_s, end_s - start_s, self._time(row)),
            *(clock == "unverified", label, score, clip, _muted_s(row)),
        )

    def _find_clip(self, name: str, run: str) -> tuple[Path, Clip | None]:
        """With the folder that holds it."""
        if name:
            for copy in self._copies:
                with suppress(OSError, ValueError):
                    # A Path for each of 100,000 clips takes longer than asking the disk.
                    size_bytes = os.stat(f"{copy.path}/{name}").st_size  # noqa: PTH116
                    return copy.path, Clip(name, size_bytes, self._runs.get(run, {}).get("channel", 1))
            self._notes.add("Clips that are listed but not there", f"{self._copies[-1].path}/{name}")
        return self._copies[0].path, None

    def _recording(self, row: Row) -> Stretch:
        file, run = row.text("file"), self._runs.get(row.text("run"))
        station = None if run else self._card_stations.get(card_of(file))
        if not station:
            run = run or next(reversed(self._runs.values()), {})
            station = self._station(run.get("site", ""), run.get("recorder", ""), file)
        heard_s, size_bytes = _length_s(row, "duration_s"), row.seconds("size_bytes")
        return Stretch(station, self._time(row), heard_s, size_bytes, muted_s=_muted_s(row))

    def _minute(self, row: Row) -> Stretch:
        heard_s, lost_s, off_s = _length_s(row, "heard_s"), _length_s(row, "lost_s"), _length_s(row, "off_s")
        clock = row.text("clock")
        if clock not in ("verified", "unverified"):
            raise row.error("the row is cut short.")
        rates = self._bytes_per_s_by_run
        # A run that kept nothing most likely had the microphone of one that did.
        bytes_per_s = rates.get(row.text("run")) or next(iter(rates.values()), None)
        return Stretch(
            self._station(row.text("site"), row.text("recorder"), ""),
            self._time(row) if clock == "verified" else None,
            *(heard_s, bytes_per_s and heard_s * bytes_per_s, True, lost_s, off_s, row.text("fault")),
            muted_s=_muted_s(row),
        )

    def _find_station(self, site: str, recorder: str, file: str) -> Station:
        recorder = _unguarded(recorder) or self._card_names.get(card_of(file), self._name)
        return Station(_unguarded(site) or recorder, recorder)

    def _time(self, row: Row) -> datetime | None:
        text = row.text("timestamp")
        try:
            return datetime.fromisoformat(text) if text else None
        except ValueError:
            self._notes.add("Times taken as unknown", row.error(f"{text!r} is not ISO 8601."))
            return None


def _rows(copies: Iterable[Path], *columns: str) -> list[Row]:
    """Of a table's copies, each without the rows that an earlier one gave."""
    rows: list[Row] = []
    for table in copies:
        # A power cut can come between making a table and writing its header.
        if table.is_file() and table.stat().st_size:
            known = set(map(_place_of, rows))
            found = read_table(table, *([column] for column in columns))
            rows += [row for row in found if _place_of(row) not in known] if known else found
    return rows


def _place_of(row: Row) -> tuple[str, ...]:
    return tuple(map(row.text, ("run", "file", "start_s", "timestamp")))


def _read_runs(folder: Path) -> dict[str, dict[str, Any]]:
    runs = {}
    for path in sorted(folder.glob("[0-9]*.json")):
        with suppress(KeyError, TypeError, ValueError):
            run = json.loads(path.read_bytes())
            runs[str(run["run"])] = run
    return runs


def _score(row: Row) -> float:
    with suppress(ValueError):
        if 0 <= (score := float(row.text("score").replace(",", "."))) <= 1:
            return score
    raise row.error(f"score is {row.text('score')!r}. Write a number from 0 to 1.")


def _length_s(row: Row, column: str) -> float:
    if (length_s := row.seconds(column)) > _MAX_LENGTH_S:
        raise row.error(f"{column} is over a year. Correct it.")
    return length_s


def _muted_s(row: Row) -> float:
    """Folders of format 1 have no such column, and nothing in them was muted."""
    return _length_s(row, "muted_s") if row.text("muted_s") else 0


def _unguarded(cell: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from running it."""
    return cell[1:] if cell.startswith(("'=", "'+", "'-", "'@")) else cell
