"""Joining a species classifier's results on our clips back to recorder, site and true time."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from itertools import groupby
from operator import attrgetter
from os.path import commonprefix
from pathlib import Path
from typing import NamedTuple

from aru import text
from aru.errors import AruError, Notes
from aru.pipeline.segments import MIN_SEGMENT_S
from aru.results.folder import OutputFolder
from aru.results.opening import open_store
from aru.results.records import AUDIT_LABEL, Detection, timestamp_after
from aru.results.species import SpeciesRow
from aru.results.store import Store
from aru.survey.birdnet import Prediction

_ROUNDING_S = 0.01


class JoinSummary(NamedTuple):
    """What one output folder gained."""

    table: Path
    rows: int
    species: int
    clips: int


class _ListedClip(NamedTuple):
    store: Store
    recording_id: str
    row: Detection

    @property
    def names(self) -> list[str]:
        return _last_first(f"{self.store.folder.path.as_posix()}/{self.row.clip.rpartition('.')[0]}")

    @property
    def folder(self) -> tuple[Store, str]:
        return self.store, self.row.clip.rpartition("/")[0]

    @property
    def is_too_short(self) -> bool:
        return self.row.end_s - self.row.start_s < MIN_SEGMENT_S - 1e-5


def join_species(
    folders: Sequence[OutputFolder], predictions: Iterable[Prediction], notes: Notes
) -> list[JoinSummary]:
    with ExitStack() as stack:
        stores = [stack.enter_context(open_store(folder, takes_over=True)) for folder in folders]
        clips, first_audio, has_match = _ClipIndex(stores), "", False
        for store in stores:
            store.ledger.species.begin_join()
        for table, of_table in groupby(predictions, attrgetter("table")):
            source, named = text.one_line(os.path.realpath(table)), set[_ListedClip]()
            for audio, of_audio in groupby(of_table, attrgetter("audio")):
                matches, trouble = clips.match(audio)
                named.update(matches)
                for prediction in of_audio:
                    first_audio = first_audio or audio * bool(prediction.line)
                    _offer(prediction, matches, trouble, source, notes)
            for clip in clips.heard_with(named, table):
                clip.store.ledger.species.offer([_heard(clip, source)])
            has_match |= bool(named)
        if first_audio and not has_match:
            raise AruError(
                f"No row of the results names one of these clips. The first is of {first_audio}. "
                "Run the classifier on the output folder's clips, and keep their names."
            )
        for clip in clips.too_short():
            notes.add(f"Clips under {MIN_SEGMENT_S} s, which BirdNET-Analyzer passes over", clip.row.clip)
        return list(map(_finish, stores))


class _ClipIndex:
    """Finds the clip that a prediction is of.

    Results are often made on another computer, so a clip is known by the end of its path.
    """

    def __init__(self, stores: Sequence[Store]) -> None:
        self._by_name: defaultdict[str, list[_ListedClip]] = defaultdict(list)
        self._by_folder: defaultdict[tuple[Store, str], list[_ListedClip]] = defaultdict(list)
        for store in stores:
            ids = {recording.recording: recording.id for recording in store.ledger.recordings()}
            for row in store.ledger.detections_with_clips():
                clip = _ListedClip(store, ids[row.recording], row)
                self._by_name[clip.names[0]].append(clip)
                self._by_folder[clip.folder].append(clip)

    def match(self, audio: str) -> tuple[list[_ListedClip], str]:
        """The clip that a path names, once for each copy of its output folder, or else what is wrong."""
        names = _last_first(audio)
        alike = [
            (len(commonprefix([names, clip.names])), clip)  # noqa: RUF071
            for clip in self._by_name.get(names[0], ())
            if not _is_another_clip(names, clip.names, clip.row.clip.count("/"))
        ]
        most = max((shared for shared, _ in alike), default=0)
        best = {clip.row.id for shared, clip in alike if shared == most}
        if len(best) > 1:
            return [], "Rows left out, whose clip's name is in several folders"
        return [clip for _, clip in alike if clip.row.id in best], "Rows that match no clip"

    def heard_with(self, named: set[_ListedClip], table: Path) -> Iterator[_ListedClip]:
        """The clips that a table names, and those that it shows to have been heard.

        A combined table omits the clips in which nothing was found. The classifier takes a folder's clips in
        order, so it heard any that lie between two of the table's, unless they were made since.
        """
        by_folder, written_s = defaultdict(set), table.stat().st_mtime
        for clip in named:
            by_folder[clip.folder].add(clip.row.clip)
        yield from named
        for folder, own in by_folder.items():
            first, last = min(own), max(own)
            for clip in self._by_folder[folder] if first < last else ():
                if first < clip.row.clip < last and clip.row.clip not in own:
                    path = clip.store.folder.path / clip.row.clip
                    if path.exists() and path.stat().st_mtime <= written_s and not clip.is_too_short:
                        yield clip

    def too_short(self) -> Iterator[_ListedClip]:
        return (clip for listed in self._by_name.values() for clip in listed if clip.is_too_short)


def _last_first(path: str) -> list[str]:
    """A path's names from last to first, folded so that no file system's changes to them matter."""
    return unicodedata.normalize("NFC", path).casefold().split("/")[::-1]


def _is_another_clip(names: list[str], own: list[str], depth: int) -> bool:
    """Whether a path is another site's or day's clip.

    Recorders on one schedule give theirs the same names.
    """
    return names[depth : depth + 1] == ["clips"] and names[:depth] != own[:depth]


def _offer(prediction: Prediction, clips: list[_ListedClip], trouble: str, source: str, notes: Notes) -> None:
    if not prediction.common_name:
        return
    if clips and clips[0].row.start_s + prediction.start_s > clips[0].row.end_s - _ROUNDING_S:
        clips, trouble = [], "Rows left out, which start after their clip has ended"
    if not clips:
        notes.add(trouble, f"{prediction.table}, line {prediction.line}: {prediction.audio}")
    for store, recording_id, row in clips:
        # Some versions count the silence with which they fill out a short last piece.
        span_s = row.start_s + prediction.start_s, min(row.end_s, row.start_s + prediction.end_s)
        found = prediction.common_name, prediction.scientific_name, prediction.confidence
        live_timestamp = timestamp_after(row.timestamp, prediction.start_s) if row.clock else ""
        where = row.clip, int(row.label == AUDIT_LABEL), live_timestamp, row.clock, source
        store.ledger.species.offer([SpeciesRow._make((recording_id, *span_s, *found, *where))])


def _heard(clip: _ListedClip, source: str) -> SpeciesRow:
    row = clip.row
    where = row.clip, int(row.label == AUDIT_LABEL), "", row.clock, source
    return SpeciesRow(clip.recording_id, row.start_s, row.end_s, "", "", 0, *where)


def _finish(store: Store) -> JoinSummary:
    counts, table = store.ledger.species.finish_join(), store.tables["species"]
    table.is_wanted = True
    table.outdate()
    return JoinSummary(table.path, *counts)
