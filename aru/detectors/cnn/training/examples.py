"""Scenes as the CNN trains on them: mixed once, kept small, and varied again in each batch."""

from collections.abc import Iterable
from typing import Protocol

import numpy as np
from numpy.random import Generator

from aru.audio.windows import Floats
from aru.detectors.cnn.features import FRAMING
from aru.detectors.spectrogram import BANDS, band_power
from aru.training.clips import Truth
from aru.training.scenes import SCENE_FRAMES, SCENE_SAMPLES, Scene

# The last frame of a scene is not whole, just as at the end of a file.
_WHOLE_FRAMES = SCENE_FRAMES - 1
_LOG_STEPS = 512
_MAX_SHIFT_FRAMES = 20


class Examples(Protocol):
    def batch(self, rng: Generator, size: int) -> tuple[Floats, Truth]:
        """What a front end takes, and the truth of each frame."""


class BandExamples:
    """Log band power, shifted a little in time and pitch."""

    def __init__(self, scenes: Iterable[Scene], count: int) -> None:
        self._scaled = np.empty((count, _WHOLE_FRAMES, BANDS), np.int16)
        self._truth = np.empty((count, SCENE_FRAMES), np.int8)
        for index, scene in enumerate(scenes):
            self._scaled[index] = np.rint(np.log(band_power(FRAMING.power(scene.samples))) * _LOG_STEPS)
            self._truth[index] = scene.truth

    def batch(self, rng: Generator, size: int) -> tuple[Floats, Truth]:
        chosen = rng.integers(len(self._truth), size=size)
        frames = _shifted(SCENE_FRAMES, _WHOLE_FRAMES - 1, _shift_frames(rng))
        bands = np.arange(BANDS)
        bands = (
            np.rint(bands + rng.integers(-2, 3) * np.minimum(bands / 16, 1)).astype(int).clip(0, BANDS - 1)
        )
        scaled = self._scaled[chosen][:, frames[:_WHOLE_FRAMES]][:, :, bands]
        return np.divide(scaled, _LOG_STEPS, dtype=np.float32), self._truth[chosen][:, frames]


class WaveformExamples:
    """Samples, shifted a little in time. They are kept at full scale, since every front end ignores gain."""

    def __init__(self, scenes: Iterable[Scene], count: int) -> None:
        self._samples = np.empty((count, SCENE_SAMPLES), np.float16)
        self._truth = np.empty((count, SCENE_FRAMES), np.int8)
        for index, scene in enumerate(scenes):
            self._samples[index] = scene.samples / (np.abs(scene.samples).max() or 1)
            self._truth[index] = scene.truth

    def batch(self, rng: Generator, size: int) -> tuple[Floats, Truth]:
        chosen, shift = rng.integers(len(self._truth), size=size), _shift_frames(rng)
        samples = _shifted(SCENE_SAMPLES, SCENE_SAMPLES - 1, shift * FRAMING.step_samples)
        frames = _shifted(SCENE_FRAMES, SCENE_FRAMES - 1, shift)
        return self._samples[chosen].take(samples, axis=1).astype(np.float32), self._truth[chosen][:, frames]


def _shift_frames(rng: Generator) -> int:
    return int(rng.integers(-_MAX_SHIFT_FRAMES, _MAX_SHIFT_FRAMES + 1))


def _shifted(count: int, last: int, shift: int) -> np.ndarray:
    """Indices, mirrored at 0 and at `last`."""
    return np.asarray(last - np.abs(last - np.abs(np.arange(count) + shift)))
