"""Labelled recordings in memory, at the model rate, with the truth of each short frame."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from aru.audio.dead_air import has_signal
from aru.audio.files import open_file
from aru.audio.resampling import Resampling
from aru.audio.windows import RATE_HZ, Floats
from aru.errors import AruError
from aru.labels.recording import BIRD, NO_BIRD, UNSURE, LabelledRecording
from aru.pipeline.scoring import blocks_at_model_rate
from aru.results.clips import read_guano
from aru.training.prominence import LABEL_FRAME_SAMPLES, LABEL_FRAMES_PER_S, likely_calls, smooth_bands

Truth = NDArray[np.int8]
# The truth of speech takes the same three values as that of birds.
SPEECH, NO_SPEECH = BIRD, NO_BIRD

# Long recordings are cut up. Short pieces sort timed labels into bird and bird-free, however rare the birds.
TIMED_CLIP_FRAMES = 6 * LABEL_FRAMES_PER_S
UNTIMED_CLIP_FRAMES = 60 * LABEL_FRAMES_PER_S
# Each hour takes 230 MB.
MAX_HOURS = 50
MIN_CLIP_FRAMES = 8


@dataclass(frozen=True)
class TrainingClip:
    """A piece of a labelled recording, with the truth of birds and of speech in each frame."""

    samples: Floats
    truth: Truth
    speech: Truth
    recording: LabelledRecording
    # Makes it come up more, or less, often in scenes.
    emphasis: float = 1.0

    @property
    def is_brief(self) -> bool:
        """Whether it was cut tightly around one sound, as another detector's clips are."""
        return self.recording.events is None and len(self.truth) < LABEL_FRAMES_PER_S


def load_clips(
    recordings: Sequence[LabelledRecording],
    channel: int | None = None,
    resampling: Resampling = Resampling.SHORT,
) -> list[TrainingClip]:
    if (hours := sum(_duration_s(recording) for recording in recordings) / 3600) > MAX_HOURS:
        raise AruError(f"The recordings last {hours:.0f} h, and the limit is {MAX_HOURS}. Choose a part.")
    clips = [
        clip
        for recording in recordings
        for clip in clips_of(recording, read_at_model_rate(recording, channel, resampling))
    ]
    if not clips:
        raise AruError("The recordings are too short to train on. Give some of 0.1 s or more.")
    return clips


def read_at_model_rate(
    recording: LabelledRecording, channel: int | None = None, resampling: Resampling = Resampling.SHORT
) -> Floats:
    channel = channel or recording.channel or _likely_channel(recording.path)
    return np.concatenate(list(blocks_at_model_rate(recording.path, channel, resampling)))


def with_labels(clips: Sequence[TrainingClip]) -> list[TrainingClip]:
    if labelled := [clip for clip in clips if (clip.truth != UNSURE).any()]:
        return labelled
    raise AruError("All of the audio is labelled as unknown. Label some as bird or no bird.")


def clips_of(recording: LabelledRecording, samples: Floats) -> Iterator[TrainingClip]:
    frames = UNTIMED_CLIP_FRAMES if recording.events is None else TIMED_CLIP_FRAMES
    truth = _frame_truth(recording, samples)
    for first in range(0, len(truth) - MIN_CLIP_FRAMES + 1, frames):
        piece = truth[first : first + frames]
        sound = samples[first * LABEL_FRAME_SAMPLES : (first + len(piece)) * LABEL_FRAME_SAMPLES]
        yield TrainingClip(sound, piece, np.full_like(piece, NO_SPEECH), recording)


def _likely_channel(path: Path) -> int:
    """The one that aru detected in, if this is its clip, or else the first that has a signal."""
    with open_file(path) as source:
        if (channels := source.format.channels) == 1:
            return 1
        with suppress(KeyError, ValueError):
            return int(read_guano(path)["ARU|Channel"])
        live = (
            index + 1 for block in source.blocks for index in range(channels) if has_signal(block[:, index])
        )
        return next(live, 1)


def _duration_s(recording: LabelledRecording) -> float:
    with open_file(recording.path) as source:
        return (source.frames or 0) / source.format.rate_hz


def _frame_truth(recording: LabelledRecording, samples: Floats) -> Truth:
    truth = np.full(len(samples) // LABEL_FRAME_SAMPLES, NO_BIRD, np.int8)
    if recording.events is not None:
        for kind, value in (("unknown", UNSURE), ("bird", BIRD)):
            for event in recording.events:
                if event.kind == kind:
                    truth[
                        int(event.start_s * LABEL_FRAMES_PER_S) : int(event.end_s * LABEL_FRAMES_PER_S) + 1
                    ] = value
    elif recording.has_bird and len(truth) >= MIN_CLIP_FRAMES:
        piece_samples = UNTIMED_CLIP_FRAMES * LABEL_FRAME_SAMPLES
        pieces = np.split(samples, range(piece_samples, len(samples) - RATE_HZ, piece_samples))
        truth[:] = np.where(likely_calls(map(smooth_bands, pieces)), BIRD, UNSURE)
    return truth
