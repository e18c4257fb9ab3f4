"""Carry out `aru enroll`, from label tables or from the marks on an earlier model's detections."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from aru.audio.files import open_file
from aru.audio.windows import Floats
from aru.detectors.protonet import examples
from aru.detectors.protonet.designs import load_encoder, shipped_encoder
from aru.detectors.protonet.encoder import Encoder
from aru.detectors.protonet.enrolment import enrol
from aru.detectors.protonet.examples import read_bands
from aru.detectors.protonet.excerpts import Box, Excerpt, around, to_ignore
from aru.detectors.protonet.scorer import Protonet
from aru.detectors.protonet.search import FoundCall, Searchable, search_whole
from aru.detectors.protonet.target import EnrolledTarget
from aru.detectors.protonet.thesis import enrolment as thesis
from aru.errors import AruError
from aru.labels.folder import is_audio
from aru.labels.marks import Mark, marked_channel, read_marks, saved_clip, tell_of_missing
from aru.model.loading import load_model
from aru.model.model_file import ModelFile, any_of
from aru.pipeline.channels import scored_channels
from aru.text import unguarded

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
    return [excerpt for marked in usable for excerpt in _marked_excerpts(*marked, model, channel)]


def excerpts_of_mark(bands: Floats, calls: list[FoundCall], label: str, is_right: bool) -> Iterator[Excerpt]:
    """Only the best of a right clip's calls is surely the target. Nothing in a wrong clip is."""
    if is_right:
        best = max(calls, key=lambda call: call.log_odds)
        return around(bands, [Box(best.first, best.end, label)])
    return (replace(excerpt, absent=[label]) for excerpt in to_ignore(bands, ""))


def _marked_excerpts(
    mark: Mark, path: Path, target: Searchable, model: Protonet, channel: int | None
) -> list[Excerpt]:
    with open_file(path) as source:
        channels = scored_channels(source.format.channels, channel or marked_channel(mark.row))
    by_channel = (read_bands(path, channel) for channel in channels)
    searched = ((bands, search_whole([target], model.encoder.batches_of(bands))) for bands in by_channel)
    bands, calls = max(searched, key=lambda marked: max((call.log_odds for call in marked[1]), default=-99))
    if mark.is_right and not calls:
        log.warning("%s is left out, because the model finds no %s in it.", path, target.label)
        return []
    excerpts = excerpts_of_mark(bands, calls, target.label, bool(mark.is_right))
    # The site and day are part of it, since a microphone has one name for all time.
    recording = f"{mark.row.text('group')} {mark.row.text('file')}"
    return [replace(excerpt, source=path.name, recording=recording) for excerpt in excerpts]


class EnrolmentRequest(NamedTuple):
    # A recording with its labels, a folder of clips, or a table of marks.
    examples: Path
    labels: Path | None = None
    earlier_model: Path | None = None
    encoder: Path | None = None
    ignore: Sequence[Path] = ()
    targets: Sequence[str] = ()
    # For examples that have no label.
    name: str | None = None
    channel: int | None = None


def enrolled_model(request: EnrolmentRequest, model_name: str) -> ModelFile:
    if request.earlier_model and request.encoder:
        raise AruError("A model that is added to keeps its own encoder. Leave out --encoder or --from.")
    model = _enrolled_in(request.earlier_model) if request.earlier_model else None
    earlier = [target for target in model.targets if isinstance(target, EnrolledTarget)] if model else []
    if model and earlier:
        encoder = model.encoder
    else:
        encoder = load_encoder(request.encoder) if request.encoder else shipped_encoder()
    if model and not earlier:
        log.warning("%s keeps no examples, so the new model has only the new ones.", request.earlier_model)
    name = request.name or (model.file.label if model and len(model.targets) == 1 else model_name)
    excerpts = _excerpts(request, model, name) + examples.ignored(request.ignore, request.channel or 1)
    if isinstance(encoder, Encoder):
        return enrol(model_name, encoder, excerpts, earlier)
    return thesis.model_file(model_name, encoder, thesis.enrol(encoder, excerpts))


def _enrolled_in(path: Path) -> Protonet:
    if not isinstance(model := load_model(str(path)), Protonet):
        raise AruError(f"{path} was not made by `aru enroll`. Teach it with `aru train --from`.")
    return model


def _excerpts(request: EnrolmentRequest, model: Protonet | None, name: str) -> list[Excerpt]:
    path, channel = request.examples, request.channel or 1
    if not path.exists():
        raise AruError(f"There is no recording, folder or table {path}. Check the path.")
    if path.is_file() and request.labels:
        return examples.from_labels(path, request.labels, name, request.targets, channel, not request.ignore)
    if request.labels or is_audio(path):
        raise AruError("Give a recording and then its labels, or a folder of example clips alone.")
    if path.is_dir():
        return examples.from_clips(path, name, request.targets, channel)
    if model is None:
        raise AruError(
            f"If {path} holds a report's marks, give the model that made the detections as --from. "
            "If it holds labels, give its recording first."
        )
    if request.targets:
        raise AruError("Marks already say which target they are about. Leave out --target.")
    return from_marks(path, model, request.channel)
