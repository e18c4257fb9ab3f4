"""Storing a file's results so that each second of its recorder counts once."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from aru.audio.signature import offset_frames
from aru.results.overlaps import Overlap, RecordingIndex, StoredRecording, repeated_time
from aru.results.records import Detection, FileRecord, PendingRows, Recording, make_id
from aru.results.store import Store

_MAX_NAMED = 5
# Clips that earlier formats stored are never deleted as repeats.
_FIRST_FORMAT_WITH_SIGNATURES = 3

log = logging.getLogger(__name__)


class Repeats:
    """Adds files to a store, and gathers what is to be said of those that overlap."""

    def __init__(self, store: Store) -> None:
        self._store, self._ledger = store, store.ledger
        self._index: RecordingIndex | None = None
        self._repeats: dict[int | str, str] = {}
        self._clashes: dict[frozenset[int], str] = {}

    def add(
        self, recording: Recording, found: PendingRows, file: FileRecord, earlier: Recording | None
    ) -> list[Detection]:
        """Store a file, in place of any `earlier` try at it. Gives the detections that were kept."""
        store, ledger = self._store, self._ledger
        index = self._index = self._index or RecordingIndex([ledger])
        old_rows = ledger.detections(earlier) if earlier else []
        copies = ledger.files_of(earlier) if earlier and earlier.has_audio_of(recording) else []
        if earlier:
            store.delete_detections(earlier, old_rows)
            ledger.delete(earlier)
        wanted_id = earlier.id if earlier else recording.id
        recording = store.put(recording._replace(recording=0, id=self._unused_id(wanted_id, recording)))
        for seen in *copies, file:
            ledger.note_file(seen, recording)
        # The detections wait, so that they can take the names of the clips that they replace.
        later = PendingRows(found.detections, found.calls, has_targets=found.has_targets)
        store.add(recording, replace(found, detections=[], calls=[]))
        index.add(recording)

        overlaps = index.overlaps(StoredRecording(ledger, recording))
        recording = self._with_id_of_replaced(recording, wanted_id, overlaps)
        for other, offset_s in overlaps:
            if offset_s is not None:
                self._count_once(other.recording.recording, index, may_delete=True)
        rows = store.add(recording, later, {(round(row.start_s, 2), row.label): row.id for row in old_rows})
        if overlaps:
            self._count_once(recording.recording, index, may_delete=True)
            kept = ledger.detections(recording)
            for staged, row in zip(found.detections, rows, strict=True):
                if row.clip and row not in kept:
                    (store.folder.path / staged.clip).unlink()
            rows = kept
        if earlier or overlaps:
            ledger.species.follow_clips(recording, rows)
        return rows

    def mark_all(self) -> None:
        """Find the repeats in a ledger that was upgraded or rebuilt. Every row and clip stays."""
        index = RecordingIndex([self._ledger])
        for number in self._ledger.recording_numbers():
            self._count_once(number, index, may_delete=False)

    def note_copy(self, file: FileRecord, recording: Recording) -> None:
        if file.path != recording.origin.path:
            self._repeats[file.path] = f"{file.path} repeats {recording.file}"

    def tell(self) -> None:
        for kind, cases in (
            ("Files that repeat another's sound, which counts once", list(self._repeats.values())),
            (
                "Files of one recorder and time whose sound differs, so that both count",
                list(self._clashes.values()),
            ),
        ):
            if cases:
                more = f"; and {len(cases) - _MAX_NAMED:,} more" * (len(cases) > _MAX_NAMED)
                log.warning(f"{kind}: {len(cases):,}. {'; '.join(cases[:_MAX_NAMED])}{more}.")

    def _unused_id(self, wanted_id: str, recording: Recording) -> str:
        while self._ledger.recording_by_id(wanted_id):
            wanted_id = make_id("r", wanted_id, recording.origin.audio_crc)
        return wanted_id

    def _with_id_of_replaced(
        self, recording: Recording, wanted_id: str, overlaps: list[Overlap]
    ) -> Recording:
        """A whole file and its beginning want the same id. It goes to the better, whichever came first."""
        sound = StoredRecording(self._ledger, recording)
        for other, offset_s in overlaps:
            if other.recording.id == wanted_id and offset_s == 0 and self._replaces(sound, other):
                self._ledger.put(other.recording._replace(id=self._unused_id(wanted_id, other.recording)))
                return self._ledger.put(recording._replace(id=wanted_id))
        return recording

    def _replaces(self, better: StoredRecording, worse: StoredRecording) -> bool:
        is_whole = repeated_time(worse, [Overlap(better, 0)]).spans == worse.whole.spans
        return is_whole and self._can_replace(better, worse)

    def _can_replace(self, better: StoredRecording, worse: StoredRecording) -> bool:
        """Whether the worse one's rows can go: the sound is surely the same, and no less of it is kept."""
        one, two = better.recording, worse.recording
        # Of a garbled copy and a good one, nothing shows for certain which is which.
        is_sure = one.has_audio_of(two) or (
            offset_frames(better.signature, worse.signature, one.origin.rate_hz) is not None
        )
        keeps_as_much = one.output.clips == "all" and better.run.get("threshold", 1) <= worse.run.get(
            "threshold", 0
        )
        return (
            is_sure
            and better.rank < worse.rank
            and worse.run.get("format_version", 1) >= _FIRST_FORMAT_WITH_SIGNATURES
            and (keeps_as_much or not any(row.clip for row in self._ledger.detections(two)))
        )

    def _count_once(self, number: int, index: RecordingIndex, may_delete: bool) -> None:
        ledger = self._ledger
        sound = StoredRecording(ledger, recording := ledger.recording(number))
        if not (overlaps := index.overlaps(sound)):
            return
        for other, offset_s in overlaps:
            if offset_s is None:
                pair = frozenset([number, other.recording.recording])
                self._clashes[pair] = f"{recording.file} and {other.recording.file}"
        repeated = repeated_time(sound, overlaps)
        ledger.set_cover(recording, "repeated", repeated)
        same = sorted(
            (overlap for overlap in overlaps if overlap.offset_s is not None),
            key=lambda overlap: overlap.other.rank,
        )
        if not (same and same[0].other.rank < sound.rank):
            return
        best = same[0].other.recording
        self._repeats[number] = f"{recording.file} repeats {best.file}"
        repeated_s = round(repeated.without(sound.unheard).total_s, 7)
        recording = recording._replace(time=recording.time._replace(repeated_s=repeated_s, repeats=best.id))
        replacements = [overlap for overlap in same if may_delete and self._can_replace(overlap.other, sound)]
        is_hidden = self._delete_repeated(sound, replacements)
        ledger.put(recording._replace(is_hidden=is_hidden))
        self._store.outdate("recordings", "detections", "calls", "species")

    def _delete_repeated(self, sound: StoredRecording, replacements: Sequence[Overlap]) -> bool:
        """Delete the rows that others hold, and hand on what was joined to them. Says if that was all."""
        ledger, recording, repeated = self._ledger, sound.recording, repeated_time(sound, replacements)
        rows = [row for row in ledger.detections(recording) if repeated.holds(row.start_s, row.end_s)]
        self._store.delete_detections(recording, rows)
        ledger.delete_calls(recording, repeated.spans)
        is_whole = repeated.spans == sound.whole.spans
        for other, offset_s in replacements:
            assert offset_s is not None
            successor = other.recording
            for row in rows:
                if other.whole.shifted(offset_s).seconds(row.start_s, row.end_s):
                    ledger.species.move(row, recording.id, successor.id, -offset_s)
            if successor_rows := ledger.detections(successor):
                ledger.species.follow_clips(successor, successor_rows)
            if is_whole and offset_s <= 0:
                ledger.audit.move(recording.id, successor.id, -offset_s)
            if successor.has_audio_of(recording):
                ledger.move_files(recording, successor)
        if is_whole:
            ledger.delete_scores(recording)
        return is_whole
