"""Output folders' ledgers as findings and stretches of effort. What several of them hold counts once."""

import os
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from aru.audio.files import open_file
from aru.errors import AruError
from aru.results.deployments import folder_of
from aru.results.folder import OutputFolder
from aru.results.ledger import DamagedLedger, Ledger, copy_of_ledger
from aru.results.migration import TableImporter
from aru.results.records import Detection, Effort, Recording
from aru.survey.clock import on_clock_of
from aru.survey.folders import short_names
from aru.survey.records import ClipFile, Finding, Notes, Provenance, Station, Stretch
from aru.survey.timeline import Timeline, parse_time, site_zone

# A file that could not be read is sighted with no recording. It may have been mended or unlocked since.
_UNREAD_FILES = """
SELECT DISTINCT path FROM files unread WHERE recording IS NULL AND NOT EXISTS (
    SELECT 1 FROM files
    WHERE recording IS NOT NULL AND name = unread.name AND fingerprint = unread.fingerprint
) AND NOT (fingerprint = 'unknown' AND path IN (SELECT path FROM files WHERE recording IS NOT NULL))
"""


class _Copy(NamedTuple):
    """An output folder, with a temporary copy of its ledger."""

    folder: OutputFolder
    # A temporary file.
    ledger: Path
    identity: str
    # In this order, they tell which copy of a folder is the later.
    runs: int
    detections: int
    minutes: int


class FolderReader:
    """Reads several output folders as one.

    `check_count` is told the number of detections before they are read, and may refuse them.
    """

    def __init__(
        self,
        folders: Sequence[OutputFolder],
        notes: Notes,
        check_count: Callable[[int], None] = lambda _: None,
    ) -> None:
        self._check_count = check_count
        self._folders = folders
        self._notes = notes
        self._seen_ids: set[str] = set()
        # The recordings that were read from files, each with the name of the model that scored it.
        self._seen_tries: set[tuple[str, object]] = set()

    def read(self) -> Iterator[Finding | Stretch]:
        # A drive that is copied at each visit, and put back, repeats its earlier rows in each copy.
        groups: defaultdict[object, list[_Copy]] = defaultdict(list)
        with ExitStack() as stack:
            for folder in self._folders:
                copy = self._copy(folder, stack)
                groups[copy.identity or folder.path].append(copy)
            ordered = [
                sorted(copies, key=attrgetter("runs", "detections", "minutes")) for copies in groups.values()
            ]
            self._check_count(sum(copies[-1].detections for copies in ordered))
            names = short_names([copies[0].folder.path.as_posix() for copies in ordered])
            for copies in ordered:
                for later in copies[1:]:
                    self._notes.add(
                        "Later copies of a folder, whose repeated rows count once", later.folder.path
                    )
                name = names[copies[0].folder.path.as_posix()]
                yield from self._read_copies(copies, name, is_alone=len(ordered) == 1)

    def _copy(self, folder: OutputFolder, stack: ExitStack) -> _Copy:
        """Copy a folder's ledger. If it has no usable one, as in format 1 or from aru-gate, build one."""
        try:
            path = stack.enter_context(copy_of_ledger(folder))
            try:
                ledger = Ledger(path)
            except DamagedLedger:
                self._notes.add("Damaged ledgers, for which the tables and clips were read", folder.ledger)
                ledger = Ledger(path := path.with_name("rebuilt.sqlite"))
            with closing(ledger):
                if ledger.is_new:
                    self._check_count(_rows_in(folder.detections))
                    TableImporter(folder, ledger, self._notes.add).import_all()
                    ledger.commit()
                tables = ("runs", "detections", "effort")
                counts = (ledger.value(f"SELECT count(*) FROM {table}") for table in tables)
                return _Copy(folder, path, ledger.identity, *counts)
        except (OSError, sqlite3.OperationalError) as error:
            raise AruError(
                f"Cannot read {folder.path}: {error}. Check its permissions, and the temporary folder."
            ) from error

    def _read_copies(self, copies: list[_Copy], name: str, is_alone: bool) -> Iterator[Finding | Stretch]:
        """Read the copies of one folder, starting with the latest, which has any corrections."""
        own_ids: set[str] = set()
        seen_minutes: set[tuple[str, str]] = set()
        for folder, ledger in _opened_in_turn(reversed(copies)):
            recordings = {each.recording: each for each in ledger.recordings()}
            provenances = _provenances(ledger, recordings, name, is_alone)
            bytes_per_s: dict[int, float] = {}
            for number, recording in recordings.items():
                timeline = Timeline(ledger, recording, provenances[number])
                where = f"{recording.file} in {folder.path}"
                for finding in self._findings(copies, ledger, recording, timeline):
                    if finding.clip and recording.source == "microphone" and number not in bytes_per_s:
                        with suppress(AruError), open_file(finding.folder / finding.clip.name) as source:
                            bytes_per_s[number] = source.format.bytes_per_s
                    yield finding
                if recording.duration_s and recording.id not in self._seen_ids:
                    self._seen_ids.add(recording.id)
                    yield from timeline.stretches()
                    if recording.stamp and not recording.complete:
                        self._notes.add("Files that were scored only in part", where)
                elif recording.duration_s and recording.id not in own_ids:
                    self._notes.add("Recordings that are in several folders, and count once", where)
                own_ids.add(recording.id)
            for (path,) in ledger.execute(_UNREAD_FILES) if folder is copies[-1].folder else ():
                self._notes.add("Files that aru-detect could not read, and that count for nothing", path)
            if folder is copies[-1].folder:
                self._note_other_thresholds(folder, ledger, recordings.values())
            known_minutes = frozenset(seen_minutes)
            for minute in ledger.select(Effort, "effort"):
                key = (recordings[minute.recording].id, minute.timestamp)
                if len(copies) > 1:
                    seen_minutes.add(key)
                if key not in known_minutes:
                    # A run that kept nothing most likely had the microphone of one that did.
                    rate = bytes_per_s.get(minute.recording) or next(iter(bytes_per_s.values()), None)
                    yield _stretch(minute, provenances[minute.recording], rate)

    def _note_other_thresholds(
        self, folder: OutputFolder, ledger: Ledger, recordings: Collection[Recording]
    ) -> None:
        latest = ledger.run(max((each.run for each in recordings), default=0))
        for each in recordings:
            run = ledger.run(each.run)
            is_same_model = run.get("model_sha256") == latest.get("model_sha256")
            if is_same_model and run.get("threshold") != latest.get("threshold"):
                case = f"{each.file} in {folder.path}, at {run.get('threshold')}"
                self._notes.add("Recordings at an earlier threshold, whose bird time is not comparable", case)

    def _findings(
        self, copies: list[_Copy], ledger: Ledger, recording: Recording, timeline: Timeline
    ) -> Iterator[Finding]:
        run, provenance = ledger.run(recording.run), timeline.provenance
        if recording.stamp:
            if (recording.id, run.get("model")) in self._seen_tries:
                return
            self._seen_tries.add((recording.id, run.get("model")))
        for row in timeline.detections:
            if row.id in self._seen_ids:
                continue
            self._seen_ids.add(row.id)
            home, clip = _find_clip(copies, row, row.channel or run.get("channel") or 1)
            if row.clip and not clip:
                self._notes.add("Clips that are listed but not there", f"{home}/{row.clip}")
            time, named = parse_time(row.timestamp), timeline.named(row)
            bird_s, is_estimate = timeline.bird_s(row)
            yield Finding(
                id=row.id,
                folder=home,
                provenance=provenance,
                start_s=row.start_s,
                length_s=row.end_s - row.start_s,
                time=time and on_clock_of(provenance.zone, time),
                is_unverified=row.clock == "unverified",
                label=row.label,
                score=row.score,
                clip=clip,
                muted_s=row.muted_s,
                bird_s=bird_s,
                is_estimate=is_estimate,
                named=tuple(each for each in named if each.name),
                is_classified=any(each.kind == "species" for each in named),
                awaits_classifier=timeline.awaits_classifier,
                formers=timeline.formers(row),
            )


def _find_clip(copies: list[_Copy], row: Detection, channel: int) -> tuple[Path, ClipFile | None]:
    """The earliest copy of the folder that holds a row's clip, and that clip."""
    for folder, *_ in copies if row.clip else ():
        with suppress(OSError, ValueError):
            # A Path for each of 100,000 clips takes longer than asking the disk.
            size_bytes = os.stat(f"{folder.path}/{row.clip}").st_size  # noqa: PTH116
            return folder.path, ClipFile(row.clip, size_bytes, channel)
    return copies[-1].folder.path, None


def _opened_in_turn(copies: Iterable[_Copy]) -> Iterator[tuple[OutputFolder, Ledger]]:
    for copy in copies:
        with closing(Ledger(copy.ledger)) as ledger:
            yield copy.folder, ledger


def _rows_in(table: Path) -> int:
    if not table.is_file():
        return 0
    with table.open("rb") as file:
        return sum(block.count(b"\n") for block in iter(partial(file.read, 2**20), b"")) - 1


def _provenances(
    ledger: Ledger, recordings: dict[int, Recording], name: str, is_alone: bool
) -> dict[int, Provenance]:
    """Where each recording comes from.

    Recorders that are named after their folders get the shortest names that keep them apart.
    """
    cards = {each.recorder for each in recordings.values() if each.recorder == folder_of(each)} - {""}
    prefix = "" if is_alone else f"{name}/"
    shown = {
        card: prefix + short if is_alone or len(cards) > 1 else name
        for card, short in short_names(list(cards)).items()
    }
    zones_by_line = {str(row.line): row.timezone for row in ledger.deployments().rows}

    def provenance(each: Recording) -> Provenance:
        recorder = shown.get(each.recorder, each.recorder) or name
        latitude, longitude = each.latitude, each.longitude
        position = None if latitude is None or longitude is None else (latitude, longitude)
        station = Station(each.site or recorder, recorder)
        targets = tuple(ledger.run(each.run).get("targets", ()))
        return Provenance(station, each.file, position, site_zone(each, zones_by_line), targets)

    return {number: provenance(each) for number, each in recordings.items()}


def _stretch(minute: Effort, provenance: Provenance, bytes_per_s: float | None) -> Stretch:
    start = parse_time(minute.timestamp)
    return Stretch(
        provenance,
        start and on_clock_of(provenance.zone, start),
        heard_s=minute.heard_s,
        lost_s=minute.lost_s,
        off_s=minute.off_s,
        muted_s=minute.muted_s,
        size_bytes=bytes_per_s and minute.heard_s * bytes_per_s,
        is_live=True,
        is_unverified=minute.clock != "verified",
        fault=minute.fault,
    )
