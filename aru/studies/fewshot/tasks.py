"""Run DCASE Task 5 tasks with one of the methods, and write the predictions."""

import csv
import io
from collections.abc import Callable, Mapping, Sequence
from enum import StrEnum
from functools import partial
from importlib import import_module
from pathlib import Path

from aru.audio.windows import Floats
from aru.detectors.protonet.designs import AnyEncoder, load_encoder, targets_in
from aru.detectors.protonet.encoder import Encoder
from aru.detectors.protonet.enrolment import enrol
from aru.detectors.protonet.examples import frames_within, read_bands
from aru.detectors.protonet.excerpts import Box, around
from aru.detectors.protonet.features import FrameSpan
from aru.detectors.protonet.search import score_of, search_whole
from aru.detectors.protonet.thesis import enrolment as thesis
from aru.errors import AruError
from aru.labels.dcase import COLUMNS, SHOTS, Span, Task
from aru.libraries import importing_extra, load_tensorflow
from aru.model.loading import shipped_path
from aru.studies.fewshot.postprocessing import FrameVerdicts, events
from aru.text import path_cell, seconds


def find_with_protonet(encoder: AnyEncoder, bands: Floats, shots: Sequence[FrameSpan]) -> FrameVerdicts:
    """Today's encoder gives the very model that `aru enroll` would. The thesis's learns the gaps too."""
    excerpts = list(around(bands, [Box(*shot, "shot") for shot in shots]))
    if isinstance(encoder, Encoder):
        file = enrol("shot", encoder, excerpts)
    else:
        file = thesis.model_file("shot", encoder, thesis.enrol(encoder, excerpts, same_recording=True))
    found = search_whole(targets_in(file), encoder.batches_of(bands))
    calls = (call for call in found if score_of(call.log_odds) >= file.threshold)
    return FrameVerdicts.of(((call.first, call.end) for call in calls), len(bands))


# Sees the audio and the shots, and no other label.
Finder = Callable[[Floats, Sequence[FrameSpan]], FrameVerdicts]


class Method(StrEnum):
    PROTONET = "protonet"
    ENROLLED = "enrolled"
    TEMPLATE = "template"
    XGBOOST = "xgboost"
    SCRATCH = "scratch-protonet"


_SHIPPED_ENCODERS = {Method.PROTONET: "protonet-thesis", Method.ENROLLED: "protonet"}
_MODULES = {Method.TEMPLATE: "template", Method.XGBOOST: "boosting", Method.SCRATCH: "scratch"}


def finder(method: Method, encoder: Path | None = None) -> Finder:
    """Loads only what the method needs."""
    if method in _SHIPPED_ENCODERS:
        return partial(find_with_protonet, load_encoder(encoder or shipped_path(_SHIPPED_ENCODERS[method])))
    if encoder:
        raise AruError(f"The method {method} has no encoder. Leave out --encoder or --method.")
    with importing_extra("train", f"The method {method}"):
        if method is Method.SCRATCH:
            load_tensorflow()
        find: Finder = import_module(f"aru.studies.fewshot.{_MODULES[method]}").find
    return find


def predict(task: Task, find: Finder, channel: int = 1) -> list[Span]:
    if len(task.positives) < SHOTS:
        raise AruError(f"{task.table} has {len(task.positives)} POS rows for {task.name}. Mark {SHOTS}.")
    bands = read_bands(task.audio(), channel)
    shots = [frames_within(span, len(bands), task.table) for span in task.positives[:SHOTS]]
    return events(find(bands, shots), shots)


def as_csv(predictions: Mapping[str, Sequence[Span]]) -> str:
    text = io.StringIO()
    rows = [[path_cell(name), *map(seconds, span)] for name, spans in predictions.items() for span in spans]
    csv.writer(text, lineterminator="\n").writerows([COLUMNS, *rows])
    return text.getvalue()
