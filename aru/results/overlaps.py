"""Files that cover the same stretch of one recorder's time, and which of them counts."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import cached_property
from pathlib import PurePath
from typing import NamedTuple

import numpy as np

from aru.audio.metadata import name_prefix
from aru.audio.signature import flat_stretches, is_garbled_copy, offset_frames
from aru.labels.cover import Cover
from aru.results.ledger import Ledger
from aru.results.records import AUDIT_LABEL, Recording, parse_time

_BUCKET_S = 600
# Times are written in whole seconds, so consecutive files can seem to overlap by this much.
_ROUNDED_START_S = 2
# Two decoders can differ by this much in the padding that they keep.
_LENGTH_SLACK_S = 0.2


class StoredRecording:
    """A recording, with what its ledger knows of its sound. Of two equal ones, the lower `order` counts."""

    def __init__(self, ledger: Ledger, recording: Recording, order: int = 0) -> None:
        self.ledger, self.recording, self.order = ledger, recording, order
        self.run = ledger.run(recording.run)
        self.whole = Cover([(0, recording.time.duration_s)])

    @cached_property
    def signature(self) -> bytes:
        return self.ledger.signature(self.recording)

    @cached_property
    def unheard(self) -> Cover:
        return self.ledger.cover(self.recording, "lost", "skipped")

    @cached_property
    def rank(self) -> tuple[object, ...]:
        """The lowest is the best: with a time, the most sound, clips, the fullest headers, the first run."""
        recording, headers = self.recording, self.recording.headers
        start = parse_time(headers.recorded_timestamp)
        return (
            *(not start, -round(recording.time.heard_s, 3), flat_stretches(self.signature)),
            *(recording.output.clips != "all", self._was_copied_again()),
            *(not (start and start.tzinfo), not headers.serial),
            *(recording.origin.audio_crc, -recording.origin.size_bytes),
            *(not self.ledger.species.any(), self.order, recording.run),
            *(*path_rank(recording.origin.path), recording.recording),
        )

    def _was_copied_again(self) -> bool:
        """Whether nearly the same sound has since replaced it at its path, so that it was the garbled one."""
        latest = self.ledger.latest_at(self.recording.origin.path)
        if not latest or latest.has_audio_of(self.recording):
            return False
        return is_garbled_copy(self.signature, self.ledger.signature(latest))


class Overlap(NamedTuple):
    other: StoredRecording
    # How far into this recording the other begins. None is a clash: the same time, with other sound.
    offset_s: float | None


class _Entry(NamedTuple):
    order: int
    number: int
    # On the recorder's own clock. None if it has no time.
    span_s: tuple[float, float] | None
    # A recording can share sound with another only if they share one of these.
    keys: tuple[object, ...]


class RecordingIndex:
    """Finds the recordings that overlap one, in one ledger or across several."""

    def __init__(self, ledgers: Iterable[Ledger]) -> None:
        self._ledgers = list(ledgers)
        self._by_time: defaultdict[int, list[_Entry]] = defaultdict(list)
        self._undated: defaultdict[object, list[_Entry]] = defaultdict(list)
        for order, ledger in enumerate(self._ledgers):
            for recording in ledger.recordings():
                self.add(recording, order)
            if len(self._ledgers) > 1:
                ledger.close()

    def add(self, recording: Recording, order: int = 0) -> None:
        if not (entry := _entry(recording, order)):
            return
        for bucket in _buckets(entry):
            self._by_time[bucket].append(entry)
        if not entry.span_s or "_dated" in self.__dict__:
            for key in entry.keys:
                (self._dated if entry.span_s else self._undated)[key].append(entry)

    def overlaps(self, sound: StoredRecording) -> list[Overlap]:
        found = []
        for order, number in sorted({entry[:2] for entry in self._candidates(sound)}):
            ledger = self._ledgers[order]
            # It may have been replaced or hidden since it was added.
            recording = ledger.recording_if_any(number)
            if (
                recording
                and not recording.is_hidden
                and (order, number) != (sound.order, sound.recording.recording)
            ):
                other = StoredRecording(ledger, recording, order)
                if (offset_s := _offset_s(sound, other)) is not None or _clash(sound.recording, recording):
                    found.append(Overlap(other, offset_s))
        return found

    def _candidates(self, sound: StoredRecording) -> Iterator[_Entry]:
        if not (own := _entry(sound.recording, sound.order)):
            return
        for key in own.keys:
            yield from self._undated.get(key, ())
            yield from () if own.span_s else self._dated.get(key, ())
        for bucket in _buckets(own):
            for entry in self._by_time.get(bucket, ()):
                assert own.span_s and entry.span_s
                is_at_once = entry.span_s[0] < own.span_s[1] and own.span_s[0] < entry.span_s[1]
                if is_at_once and not {*own.keys}.isdisjoint(entry.keys):
                    yield entry

    @cached_property
    def _dated(self) -> defaultdict[object, list[_Entry]]:
        """The dated recordings by key. Only a file with no time needs this, so it is built on demand."""
        by_key = defaultdict(list)
        for entry in {entry for entries in self._by_time.values() for entry in entries}:
            for key in entry.keys:
                by_key[key].append(entry)
        return by_key


def repeated_time(sound: StoredRecording, overlaps: Iterable[Overlap]) -> Cover:
    """The part of a recording that counts in another. Time that either of them heard counts as heard."""
    spans: list[tuple[float, float]] = []
    for other, offset_s in overlaps:
        if offset_s is not None:
            held = other.whole.without(other.unheard).shifted(offset_s)
            is_better = other.rank < sound.rank
            spans += (other.whole.shifted(offset_s) if is_better else held).shared_with(sound.unheard).spans
            spans += held.spans * is_better
    repeated = Cover(spans).shared_with(sound.whole)
    return sound.whole if spans and sound.whole.total_s - repeated.total_s < _LENGTH_SLACK_S else repeated


def path_rank(path: str) -> tuple[int, str]:
    """A copy tends to have the longer name."""
    return len(path.replace("\\", "/").rpartition("/")[2]), path


def _offset_s(sound: StoredRecording, other: StoredRecording) -> float | None:
    one, two = sound.recording, other.recording
    if not _may_be_one_recorder(one, two):
        return None
    starts = [parse_time(recording.headers.recorded_timestamp) for recording in (one, two)]
    if all(starts) and _shared_s(one, two, *starts) <= 0:
        return None
    if one.origin.opening and two.origin.opening:
        # With no time to go by, a part is known by its name. Under another, all of the sound must agree.
        if not all(starts) and PurePath(one.name).stem != PurePath(two.name).stem:
            return 0 if sound.signature == other.signature and one.frames == two.frames else None
        rate_hz = one.origin.rate_hz
        frames = offset_frames(sound.signature, other.signature, rate_hz)
        if frames is None:
            is_one_file = one.origin.path == two.origin.path or "" != one.headers.serial == two.headers.serial
            return 0 if is_one_file and is_garbled_copy(sound.signature, other.signature) else None
        return frames / rate_hz if rate_hz == two.origin.rate_hz else None
    # Dead air, and files that were scored before 0.3.0, have no signature to go by.
    is_one_start = all(starts) and one.headers.recorded_timestamp[:19] == two.headers.recorded_timestamp[:19]
    is_one_source = is_one_start and bool(_names(one) & _names(two))
    if one.has_audio_of(two):
        return 0 if is_one_source or one.name == two.name or one.time.heard_s else None
    if (one.origin.stamp and one.origin.stamp == two.origin.stamp) or _is_same_compressed_file(one, two):
        return 0
    are_alike_in_shape = one.frames == two.frames and one.time.heard_s == two.time.heard_s
    is_grown = not any(starts) and not _fingerprints(sound).isdisjoint(_fingerprints(other))
    return (
        0 if (is_one_source or is_grown) and not are_alike_in_shape and _scored_alike(sound, other) else None
    )


def _is_same_compressed_file(one: Recording, two: Recording) -> bool:
    """Its size is as good as a hash, while its samples can change with the decoder."""
    is_alike = (one.name, one.origin.size_bytes) == (two.name, two.origin.size_bytes)
    return is_alike and one.origin.size_bytes < one.frames * max(one.origin.channels, two.origin.channels, 1)


def _fingerprints(sound: StoredRecording) -> set[str]:
    return {file.fingerprint for file in sound.ledger.files_of(sound.recording)} - {""}


def _scored_alike(sound: StoredRecording, other: StoredRecording) -> bool:
    """Whether their scores leave it open that they begin with the same sound. Two models' always do."""
    if sound.run.get("model_sha256") != other.run.get("model_sha256"):
        return True
    ours, theirs = (b"".join(r.steps for r in s.ledger.scores(s.recording)) for s in (sound, other))
    if count := min(len(ours), len(theirs)):
        steps = np.frombuffer(ours[:count] + theirs[:count], np.uint8).reshape(2, -1)
        return bool(np.mean((steps[0] == steps[1]) | ~steps.all(axis=0)) > 0.5)
    end_s = min(sound.recording.time.duration_s, other.recording.time.duration_s)
    our_starts, their_starts = (
        {r.start_s for r in s.ledger.detections(s.recording) if r.label != AUDIT_LABEL and r.start_s < end_s}
        for s in (sound, other)
    )
    return not (our_starts and their_starts and our_starts.isdisjoint(their_starts))


def _clash(one: Recording, two: Recording) -> bool:
    starts = parse_time(one.place.timestamp), parse_time(two.place.timestamp)
    if not all(starts) or one.place.recorder != two.place.recorder:
        return False
    return starts[0] == starts[1] or _shared_s(one, two, *starts) > _ROUNDED_START_S


def _may_be_one_recorder(one: Recording, two: Recording) -> bool:
    """A copy can lose its serial, and gain words in front of its name."""
    if one.headers.serial and two.headers.serial:
        return one.headers.serial == two.headers.serial
    ours, theirs = (name_prefix(recording.name).casefold() for recording in (one, two))
    return ours in theirs or theirs in ours


def _shared_s(one: Recording, two: Recording, *starts: datetime | None) -> float:
    """How long both lasted. If either has no zone, they are taken to share one."""
    first, second = starts
    assert first and second
    if not (first.tzinfo and second.tzinfo):
        first, second = first.replace(tzinfo=None), second.replace(tzinfo=None)
    later_s = (second - first).total_seconds()
    return min(one.time.duration_s, later_s + two.time.duration_s) - max(0, later_s)


def _names(recording: Recording) -> set[str]:
    return {recording.place.recorder, recording.headers.serial, name_prefix(recording.name)} - {""}


def _entry(recording: Recording, order: int) -> _Entry | None:
    if recording.source != "file" or not recording.time.duration_s:
        return None
    origin, span_s = recording.origin, None
    keys: tuple[object, ...] = (origin.opening, origin.audio_crc)
    if start := parse_time(recording.headers.recorded_timestamp):
        first_s = (start.replace(tzinfo=None) - datetime.min).total_seconds()
        span_s, keys = (first_s, first_s + recording.time.duration_s), (*keys, *_names(recording))
    else:
        keys = (*keys, origin.path)
    return _Entry(order, recording.recording, span_s, tuple(filter(None, keys)))


def _buckets(entry: _Entry) -> range:
    first_s, end_s = entry.span_s or (0, -_BUCKET_S)
    return range(int(first_s // _BUCKET_S), int(end_s // _BUCKET_S) + 1)
