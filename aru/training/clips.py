"""Labelled recordings in memory, at the model rate, with the truth of each short frame."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from aru.audio.files import open_file
from aru.audio.windows import RATE_HZ, Floats
from aru.detectors.spectrogram import Framing, band_power
from aru.errors import AruError
from aru.labels.recording import BIRD, NO_BIRD, UNSURE, Recording
from aru.pipeline.reading import blocks_at_model_rate

Truth = NDArray[np.int8]

# The frames that truth is given for.
FRAMING = Framing(frame_samples=400, step_samples=200)
HOP_FRAMES = FRAMING.frames_per_hop
FRAMES_PER_S = RATE_HZ // FRAMING.step_samples
# Long recordings are cut up. Short pieces sort timed labels into bird and bird-free, however rare the birds.
TIMED_CLIP_FRAMES = 6 * FRAMES_PER_S
UNTIMED_CLIP_FRAMES = 60 * FRAMES_PER_S
# Each hour takes 230 MB.
MAX_HOURS = 50
MIN_CLIP_FRAMES = 8


@dataclass(frozen=True)
class Clip:
    samples: Floats
    truth: Truth
    recording: Recording


def load_clips(recordings: Sequence[Recording], channel: int = 1) -> list[Clip]:
    if (hours := sum(_duration_s(recording) for recording in recordings) / 3600) > MAX_HOURS:
        raise AruError(f"The recordings last {hours:.0f} h, and the limit is {MAX_HOURS}. Choose a part.")
    return [
        clip
        for recording in recordings
        for clip in _clips_of(recording, read_at_model_rate(recording, channel))
    ]


def read_at_model_rate(recording: Recording, channel: int = 1) -> Floats:
    return np.concatenate(list(blocks_at_model_rate(recording.path, channel)))


def _duration_s(recording: Recording) -> float:
    with open_file(recording.path) as source:
        return (source.frames or 0) / source.format.rate_hz


def smooth_bands(samples: Floats) -> Floats:
    """Band power, a row per frame of truth, steadied over three frames."""
    bands = band_power(FRAMING.power(np.pad(samples, FRAMING.step_samples // 2, "reflect")))
    padded = np.concatenate([bands[:1], bands, bands[-1:]])
    return np.asarray((padded[:-2] + bands + padded[2:]) / 3, np.float32)


def over_floor(bands: Floats) -> Floats:
    ratio: Floats = bands / np.sort(bands, axis=0)[len(bands) // 4]
    return ratio


def _clips_of(recording: Recording, samples: Floats) -> Iterator[Clip]:
    frames = UNTIMED_CLIP_FRAMES if recording.events is None else TIMED_CLIP_FRAMES
    truth = _frame_truth(recording, samples)
    for first in range(0, len(truth) - MIN_CLIP_FRAMES + 1, frames):
        piece = truth[first : first + frames]
        start = first * FRAMING.step_samples
        yield Clip(samples[start : start + len(piece) * FRAMING.step_samples], piece, recording)


def _frame_truth(recording: Recording, samples: Floats) -> Truth:
    truth = np.full(len(samples) // FRAMING.step_samples, NO_BIRD, np.int8)
    if recording.events is not None:
        for kind, value in (("unknown", UNSURE), ("bird", BIRD)):
            for event in recording.events:
                if event.kind == kind:
                    truth[int(event.start_s * FRAMES_PER_S) : int(event.end_s * FRAMES_PER_S) + 1] = value
    elif recording.has_bird and len(truth) >= MIN_CLIP_FRAMES:
        truth[:] = np.where(_likely_calls(samples), BIRD, UNSURE)
    return truth


def _likely_calls(samples: Floats) -> NDArray[np.bool_]:
    """A clip label does not say when the bird calls. Its most prominent sounds are the best guess."""
    piece_samples = UNTIMED_CLIP_FRAMES * FRAMING.step_samples
    pieces = np.split(samples, range(piece_samples, len(samples) - RATE_HZ, piece_samples))
    prominence_db = np.concatenate([_prominence_db(piece) for piece in pieces])
    top_db = np.percentile(prominence_db, 98)
    likely: NDArray[np.bool_] = prominence_db >= max(0.7 * top_db, min(top_db, 12.0))
    return likely


def _prominence_db(samples: Floats) -> Floats:
    over_db = 10 * np.log10(over_floor(smooth_bands(samples)))
    # Handling noise and gusts lift every band at once, or only the lowest.
    prominence_db: Floats = over_db[:, 2:].max(axis=1) - 0.5 * np.maximum(np.median(over_db, axis=1), 0)
    return prominence_db
