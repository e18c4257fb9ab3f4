"""Output folders' ledgers as detections and stretches of effort. What several of them hold counts once."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import NamedTuple

from aru.audio.files import open_file
from aru.errors import AruError, Notes
from aru.labels.cover import Cover
from aru.results.deployments import folder_of
from aru.results.folder import OutputFolder
from aru.results.ledger import Ledger
from aru.results.opening import read_ledger
from aru.results.overlaps import Overlap, RecordingIndex, StoredRecording, repeated_time
from aru.results.records import Detection, Effort, FormerDetection, Recording, RunRecord, parse_time
from aru.survey.clock import on_clock_of
from aru.survey.folders import short_names
from aru.survey.records import ClipFile, Gate, PlacedDetection, Provenance, Station, Stretch
from aru.survey.timeline import Timeline, site_zone


class _Copy(NamedTuple):
    """An output folder, with a temporary copy of its ledger."""

    folder: OutputFolder
    ledger: Ledger
    sizes: tuple[int, int, int]


class FolderReader:
    """Reads several output folders as one.

    With `gates_apart`, sound that two folders scored with another model or threshold counts in each.
    `check_count` is told the number of detections before they are read, and may refuse them.
    """

    def __init__(
        self,
        folders: Sequence[OutputFolder],
        notes: Notes,
        check_count: Callable[[int], None] = lambda _: None,
        gates_apart: bool = False,
    ) -> None:
        # The detections that were replaced or are not counted, on which there may still be marks.
        self.formers: list[FormerDetection] = []
        # Every recording that was read, by the output folder and the file that it names.
        self.recordings: defaultdict[tuple[Path, str], list[Recording]] = defaultdict(list)
        self._check_count = check_count
        self._folders = folders
        self._notes = notes
        self._gates_apart = gates_apart
        self._seen_detections: set[tuple[str, Gate | None]] = set()

    def read(self) -> Iterator[PlacedDetection | Stretch]:
        # A drive that is copied at each visit, and put back, repeats its earlier rows in each copy.
        groups: defaultdict[object, list[_Copy]] = defaultdict(list)
        with ExitStack() as stack:
            for folder in self._folders:
                check_size = partial(self._check_table, folder.detections)
                ledger = stack.enter_context(read_ledger(folder, self._notes, check_size))
                groups[ledger.identity or folder.path].append(_Copy(folder, ledger, ledger.sizes()))
                ledger.close()
            ordered = [sorted(copies, key=lambda copy: copy.sizes) for copies in groups.values()]
            self._check_count(sum(copies[-1].sizes[1] for copies in ordered))
            index = RecordingIndex(copies[-1].ledger for copies in ordered)
            names = short_names([copies[0].folder.path.as_posix() for copies in ordered])
            for order, copies in enumerate(ordered):
                for later in copies[1:]:
                    self._notes.add(
                        "Later copies of a folder, whose repeated rows count once", later.folder.path
                    )
                name = names[copies[0].folder.path.as_posix()]
                yield from self._read_copies(copies, order, index, name, is_alone=len(ordered) == 1)

    def _check_table(self, table: Path) -> None:
        if table.is_file():
            with table.open("rb") as file:
                self._check_count(
                    sum(block.count(b"\n") for block in iter(partial(file.read, 2**20), b"")) - 1
                )

    def _read_copies(
        self, copies: list[_Copy], order: int, index: RecordingIndex, name: str, is_alone: bool
    ) -> Iterator[PlacedDetection | Stretch]:
        """Read the copies of one folder, starting with the latest, which has any corrections."""
        seen_ids: set[str] = set()
        seen_minutes: set[tuple[str, str]] = set()
        for folder, ledger, _ in reversed(copies):
            is_latest = folder is copies[-1].folder
            recordings, provenance_of = list(ledger.recordings()), _provenances(ledger, name, is_alone)
            hidden = self._hidden_by_successor(ledger, index, order) if is_latest else {}
            microphones: dict[int, _Microphone] = {}
            for recording in recordings:
                self.recordings[folder.path, recording.file].append(recording)
                if recording.origin.stamp and recording.id in seen_ids:
                    continue
                sound = StoredRecording(ledger, recording, order)
                overlaps = index.overlaps(sound) if is_latest else []
                same_sound = [(o.recording.id, at_s) for o, at_s in overlaps if at_s is not None]
                same_sound += hidden.get(recording.recording, ())
                timeline = Timeline(
                    ledger, recording, provenance_of(recording)._replace(same_sound=(*same_sound,))
                )
                detections = list(
                    self._detections(copies, timeline, self._repeated(sound, overlaps, "model"))
                )
                yield from detections
                if recording.source == "microphone":
                    microphones[recording.recording] = _Microphone(
                        recording, timeline, _bytes_per_s(detections)
                    )
                elif recording.id not in seen_ids:
                    yield from timeline.stretches(self._repeated(sound, overlaps))
                    self._note_troubles(folder, sound, overlaps, timeline)
            seen_ids.update(
                recording.id for recording in ledger.recordings(with_hidden=True) if len(copies) > 1
            )
            self.formers += ledger.former_detections()
            if is_latest:
                self._note_folder(folder, ledger, recordings)
            # A run that kept nothing most likely had the microphone of one that did.
            usual_rate = next(
                filter(None, (microphone.bytes_per_s for microphone in microphones.values())), None
            )
            known_minutes = frozenset(seen_minutes)
            for minute in ledger.minutes():
                microphone = microphones[minute.recording]
                if (key := (microphone.recording.id, minute.timestamp)) not in known_minutes:
                    yield microphone.stretch(minute, usual_rate)
                if len(copies) > 1:
                    seen_minutes.add(key)
            ledger.close()

    def _hidden_by_successor(
        self, ledger: Ledger, index: RecordingIndex, order: int
    ) -> dict[int, list[tuple[str, float]]]:
        """The recordings that each has replaced, whose marks it takes over."""
        by_successor = defaultdict(list)
        for hidden in ledger.hidden_recordings():
            for successor, offset_s in index.overlaps(StoredRecording(ledger, hidden, order)):
                if offset_s is not None and successor.ledger is ledger:
                    by_successor[successor.recording.recording].append((hidden.id, -offset_s))
        return by_successor

    def _repeated(self, sound: StoredRecording, overlaps: list[Overlap], *same: str) -> Cover:
        """The time that counts elsewhere: in its own folder, or in one whose run has the `same` settings."""
        keys = ("model", "threshold") if self._gates_apart else same
        rivals = (
            overlap
            for overlap in overlaps
            if overlap.other.order == sound.order
            or all(overlap.other.run.get(k) == sound.run.get(k) for k in keys)
        )
        return repeated_time(sound, rivals) if overlaps else Cover(())

    def _detections(
        self, copies: list[_Copy], timeline: Timeline, repeated: Cover
    ) -> Iterator[PlacedDetection]:
        provenance = timeline.provenance
        for row in timeline.detections:
            key = row.id, provenance.gate if self._gates_apart else None
            home, clip = _find_clip(copies, row)
            if not (detection := timeline.placed(row, repeated, home, clip)):
                former = provenance.recording_id, row.id, row.start_s, row.end_s, row.label, row.score
                self.formers.append(FormerDetection._make(former))
            elif key not in self._seen_detections:
                self._seen_detections.add(key)
                if row.clip and not clip:
                    self._notes.add("Clips that are listed but not there", f"{home}/{row.clip}")
                yield detection

    def _note_troubles(
        self, folder: OutputFolder, sound: StoredRecording, overlaps: list[Overlap], timeline: Timeline
    ) -> None:
        recording, add = sound.recording, self._notes.add
        where = f"{recording.file} in {folder.path}"
        if recording.origin.stamp and not recording.time.complete:
            add("Files that were scored only in part", where)
        if timeline.excluded.spans:
            add("Recordings with time that the deployments exclude", where)
        if betters := [overlap for overlap in overlaps if overlap.other.rank < sound.rank]:
            other, offset_s = min(betters, key=lambda better: (better.offset_s is None, better.other.rank))
            if offset_s is None:
                kind = "Files of one recorder and time whose sound differs, so that both count"
                add(kind, f"{where}, and {other.recording.file}")
            elif other.order == sound.order:
                add(
                    "Files that repeat another's sound, which counts once",
                    f"{where}, after {other.recording.file}",
                )
            elif self._gates_apart and _gate(other.run) != _gate(sound.run):
                add("Recordings that have rows for each of two models or thresholds", where)
            else:
                add("Recordings that are in several folders, and count once", where)

    def _note_folder(self, folder: OutputFolder, ledger: Ledger, recordings: Sequence[Recording]) -> None:
        for path in ledger.unread_paths():
            self._notes.add("Files that aru-detect could not read, and that count for nothing", path)
        latest = ledger.run(max((recording.run for recording in recordings), default=0))
        for recording in recordings:
            run = ledger.run(recording.run)
            is_same_model = run.get("model_sha256") == latest.get("model_sha256")
            if is_same_model and run.get("threshold") != latest.get("threshold"):
                case = f"{recording.file} in {folder.path}, at {run.get('threshold')}"
                self._notes.add("Recordings at an earlier threshold, whose bird time is not comparable", case)


class _Microphone(NamedTuple):
    recording: Recording
    timeline: Timeline
    bytes_per_s: float | None

    def stretch(self, minute: Effort, usual_bytes_per_s: float | None) -> Stretch:
        provenance, excluded = self.timeline.provenance, self.timeline.excluded
        start, bytes_per_s = parse_time(minute.timestamp), self.bytes_per_s or usual_bytes_per_s
        stretch = Stretch(
            provenance,
            start and on_clock_of(provenance.zone, start),
            heard_s=minute.heard_s,
            lost_s=minute.lost_s,
            off_s=minute.off_s,
            muted_s=minute.muted_s,
            size_bytes=bytes_per_s and minute.heard_s * bytes_per_s,
            is_live=True,
            is_unverified=minute.clock == "unverified",
            fault=minute.fault,
        )
        if excluded.spans and start and (first := parse_time(self.recording.place.timestamp)):
            length_s = minute.heard_s + minute.lost_s + minute.off_s
            middle_s = (start + timedelta(seconds=length_s / 2) - first).total_seconds()
            if excluded.seconds(middle_s, middle_s + 1):
                return replace(
                    stretch, heard_s=0, lost_s=0, off_s=length_s, muted_s=0, size_bytes=0, fault=""
                )
        return stretch


def _bytes_per_s(detections: Sequence[PlacedDetection]) -> float | None:
    for detection in detections:
        if detection.clip:
            with suppress(AruError), open_file(detection.folder / detection.clip.name) as source:
                return source.format.bytes_per_s
    return None


def _find_clip(copies: list[_Copy], row: Detection) -> tuple[Path, ClipFile | None]:
    """The earliest copy of the folder that holds a row's clip, and that clip."""
    for folder, *_ in copies if row.clip else ():
        with suppress(OSError, ValueError):
            # A Path for each of 100,000 clips takes longer than asking the disk.
            size_bytes = os.stat(f"{folder.path}/{row.clip}").st_size  # noqa: PTH116
            return folder.path, ClipFile(row.clip, size_bytes, row.channel or 1)
    return copies[-1].folder.path, None


def _gate(run: RunRecord) -> Gate:
    return Gate(run.get("model", ""), run.get("threshold"))


def _provenances(ledger: Ledger, name: str, is_alone: bool) -> Callable[[Recording], Provenance]:
    """Where each recording comes from.

    Recorders that are named after their folders get the shortest names that keep them apart.
    """
    cards = {
        recording.place.recorder
        for recording in ledger.recordings()
        if recording.place.recorder == folder_of(recording)
    } - {""}
    prefix = "" if is_alone else f"{name}/"
    shown = {
        card: prefix + short if is_alone or len(cards) > 1 else name
        for card, short in short_names(list(cards)).items()
    }
    deployments = ledger.deployments()
    zones_by_line = {str(row.line): row.timezone for row in deployments.rows}

    def provenance(recording: Recording) -> Provenance:
        place, run = recording.place, ledger.run(recording.run)
        recorder = shown.get(place.recorder, place.recorder) or name
        return Provenance(
            Station(deployments.site_of(recording, recorder), recorder),
            recording.file,
            None if place.latitude is None or place.longitude is None else (place.latitude, place.longitude),
            site_zone(recording, zones_by_line),
            tuple(run.get("targets", ())),
            _gate(run),
            # aru-gate numbers no runs, so all of its sessions pass for one recording.
            recording.id if recording.run else "",
        )

    return provenance
