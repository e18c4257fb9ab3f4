"""Recordings as band power, and the calls in them that episodes are drawn from."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter1d

from aru.audio.resampling import Resampling
from aru.audio.windows import Floats
from aru.detectors.protonet.features import MIN_CALL_FRAMES, bands_of, span_frames
from aru.labels.recording import LabelledRecording
from aru.training.clips import read_at_model_rate

_MIN_PROMINENCE_DB = 14.0
# A call lasts while it is within this of its peak.
_CALL_RANGE_DB = 16.0
_MAX_CALLS_PER_CLIP = 40
_HUMAN_WORDS = ("speech", "human", "voice", "coffee-shop", "laughing", "crying")


@dataclass(frozen=True, slots=True)
class Utterance:
    first: int
    end: int
    # Empty where the sound is unknown, or was found by its prominence.
    label: str = ""
    peak_band: int = 0


@dataclass(frozen=True)
class Sound:
    bands: Floats
    utterances: list[Utterance]
    is_timed: bool
    has_bird: bool
    # Sounds of one species share it. Any other sound has its own.
    species: str
    is_human: bool = False


def load_sounds(recordings: Iterable[LabelledRecording], channel: int = 1) -> list[Sound]:
    sounds = []
    for recording in recordings:
        bands = bands_of(read_at_model_rate(recording, channel, Resampling.SOXR))
        bands = bands[audible_frames(recording, bands)]
        if len(bands) > 4 * MIN_CALL_FRAMES:
            marks = prominent_calls(bands) if recording.events is None else _marks(recording, len(bands))
            species = (recording.has_bird and recording.label) or str(recording.path)
            is_timed, is_human = recording.events is not None, _holds_people(recording)
            sounds.append(Sound(bands, marks, is_timed, recording.has_bird, species, is_human))
    return sounds


def _holds_people(recording: LabelledRecording) -> bool:
    labels = [recording.label, *(event.label for event in recording.events or ())]
    return any(word in label.casefold() for label in labels for word in _HUMAN_WORDS)


def audible_frames(recording: LabelledRecording, bands: Floats) -> NDArray[np.bool_]:
    """Clips are often padded with digital silence, which no microphone gives. Timed ones stay whole."""
    return np.asarray((bands.max(axis=1) > 1e-13) | (recording.events is not None))


def prominent_calls(bands: Floats) -> list[Utterance]:
    """A clip's label does not say when it calls, so these stand in: its loudest sounds, loudest first."""
    smooth = uniform_filter1d(bands.astype(np.float64), 3, axis=0).clip(1e-15)
    over_db = 10 * np.log10(smooth / np.sort(smooth, axis=0)[len(smooth) // 4])
    level_db = 10 * np.log10(uniform_filter1d(bands[:, 2:].max(axis=1), 3, output=float).clip(1e-15))
    prominence_db = over_db[:, 2:].max(axis=1)
    is_free, calls = np.ones(len(bands), bool), list[Utterance]()
    for peak in np.argsort(-level_db, kind="stable"):
        if len(calls) == _MAX_CALLS_PER_CLIP or level_db[peak] < level_db.max() - 20:
            break
        if is_free[peak] and prominence_db[peak] >= _MIN_PROMINENCE_DB:
            is_quiet = level_db < level_db[peak] - _CALL_RANGE_DB
            quiet = np.flatnonzero(is_quiet | (prominence_db < 0.6 * _MIN_PROMINENCE_DB))
            first, end = quiet[quiet < peak].max(initial=-1) + 1, quiet[quiet > peak].min(initial=len(bands))
            if is_free[first:end].all() and end - first >= MIN_CALL_FRAMES:
                calls.append(Utterance(int(first), int(end), peak_band=2 + int(bands[peak, 2:].argmax())))
            is_free[first:end] = False
    return calls


def _marks(recording: LabelledRecording, frames: int) -> list[Utterance]:
    marks = (
        Utterance(
            *span_frames(event.start_s, event.end_s), "" if event.kind == "unknown" else event.label or "call"
        )
        for event in recording.events or ()
    )
    return [mark for mark in marks if mark.first < frames]
