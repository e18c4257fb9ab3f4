"""Turn the marks on a model's detections into more examples, and sounds to ignore."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from aru.audio.files import open_file
from aru.audio.windows import Floats
from aru.detectors.model_file import any_of
from aru.detectors.protonet.examples import read_bands
from aru.detectors.protonet.excerpts import Box, Excerpt, around, to_ignore
from aru.detectors.protonet.scorer import Protonet
from aru.detectors.protonet.search import FoundCall, Searchable, search_whole
from aru.errors import AruError
from aru.labels.marks import Mark, marked_channel, read_marks, saved_clip, tell_of_missing
from aru.pipeline.channels import scored_channels
from aru.results.text import unguarded

MAX_MARKS = 5000

log = logging.getLogger(__name__)


def from_marks(table: Path, model: Protonet, channel: int | None) -> list[Excerpt]:
    """A mark is about a whole clip, so the model that found the clip is asked where its call is."""
    targets = {target.label.casefold(): target for target in model.targets}
    marks = [mark for mark in read_marks(table) if mark.is_right is not None]
    clips = [(mark, path) for mark in marks if (path := saved_clip(mark.row))]
    found = {mark.id for mark, _ in clips}
    tell_of_missing(
        table, [mark.row.text("path", "file") for mark in marks if mark.id not in found], not clips
    )
    usable = [
        (mark, path, target)
        for mark, path in clips
        if (target := targets.get(unguarded(mark.detected).casefold()))
    ]
    names = any_of(target.label for target in model.targets)
    if not usable:
        raise AruError(f"{table} marks no detection of {names}. Give the model that made the detections.")
    if len(usable) > MAX_MARKS:
        raise AruError(f"{table} has over {MAX_MARKS:,} marks of {names}. Delete some rows.")
    if left_out := len(clips) - len(usable):
        log.warning("Marks left out because they are not on detections of %s: %d.", names, left_out)
    return [excerpt for each in usable for excerpt in _excerpts(*each, model, channel)]


def excerpts_of_mark(bands: Floats, calls: list[FoundCall], label: str, is_right: bool) -> Iterator[Excerpt]:
    """Only the best of a right clip's calls is surely the target. Nothing in a wrong clip is."""
    if is_right:
        best = max(calls, key=lambda call: call.log_odds)
        return around(bands, [Box(best.first, best.end, label)])
    return (replace(excerpt, absent=[label]) for excerpt in to_ignore(bands, ""))


def _excerpts(
    mark: Mark, path: Path, target: Searchable, model: Protonet, channel: int | None
) -> list[Excerpt]:
    with open_file(path) as source:
        channels = scored_channels(source.format.channels, channel or marked_channel(mark.row))
    by_channel = (read_bands(path, each) for each in channels)
    searched = ((bands, search_whole([target], model.encoder.batches_of(bands))) for bands in by_channel)
    bands, calls = max(searched, key=lambda each: max((call.log_odds for call in each[1]), default=-99))
    if mark.is_right and not calls:
        log.warning("%s is left out, because the model finds no %s in it.", path, target.label)
        return []
    excerpts = excerpts_of_mark(bands, calls, target.label, bool(mark.is_right))
    # The site and day are part of it, since a microphone has one name for all time.
    recording = f"{mark.row.text('group')} {mark.row.text('file')}"
    return [replace(each, source=path.name, recording=recording) for each in excerpts]
