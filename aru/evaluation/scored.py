"""Run a model over labelled recordings."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from aru.audio.files import open_file
from aru.audio.samples import check_channel
from aru.audio.source import Source
from aru.errors import AruError
from aru.evaluation.metrics import Doubles
from aru.labels.recording import LabelledRecording
from aru.model.interface import Model
from aru.pipeline.channels import ChannelStream
from aru.pipeline.loop import Detector

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class ScoredRecording:
    """A labelled recording, with the score of each of its windows."""

    recording: LabelledRecording
    # A (start, end) row for each score; there is at least one.
    spans_s: Doubles
    scores: Doubles

    @property
    def duration_s(self) -> float:
        return float(self.spans_s[-1, 1])


def score_recordings(
    model: Model, recordings: Iterable[LabelledRecording], channel: int | None = None
) -> list[ScoredRecording]:
    """Score as detection does: with no channel chosen, a window gets the best score of the live ones."""
    detector, needed_rate_hz = Detector(model, channel=channel), 2 * model.file.band_hz[1]
    scored, low_rate = [], []
    for recording in recordings:
        with open_file(recording.path) as source:
            scored.append(_score(detector, source, recording))
            if source.format.rate_hz < needed_rate_hz:
                low_rate.append(recording.path)
    if low_rate:
        log.warning(
            "Recordings sampled at less than %g Hz: %d, such as %s. The model may miss their high birds.",
            needed_rate_hz,
            len(low_rate),
            low_rate[0],
        )
    return scored


def _score(detector: Detector, source: Source, recording: LabelledRecording) -> ScoredRecording:
    channels = source.format.channels
    check_channel(detector.channel or 1, channels, source.name)
    stream = ChannelStream(
        detector.model, source.format.rate_hz, channels, detector.channel, gaps=source.gaps
    )
    windows = [window for block in source.blocks for window, _ in stream.push(block)[1]]
    windows += [window for window, _ in stream.finish()[1]]
    if not windows:
        raise AruError(f"{recording.path} is too short to score. Remove it or its labels.")
    spans_s = np.array([(window.start_s, window.end_s) for window in windows])
    scored = ScoredRecording(recording, spans_s, np.array([window.score for window in windows], np.float64))
    if late := sum(event.start_s >= scored.duration_s for event in recording.events or ()):
        log.warning("Labels left out because they start after the end of %s: %d.", recording.path, late)
    return scored
