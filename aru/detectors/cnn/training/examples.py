"""Scenes as a CNN trains on them: mixed once, kept small, and varied again in each batch."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from aru.audio.windows import Floats
from aru.detectors.cnn.features import Features
from aru.model.spectrogram import band_power
from aru.training.clips import Truth
from aru.training.prominence import LABEL_FRAME_SAMPLES
from aru.training.scenes import SCENE_FRAMES, SCENE_SAMPLES, Scene

LOG_STEPS = 512
# A teacher's scores hold only for windows that stay nearly where they were.
_MAX_SHIFT_SAMPLES, _MAX_TAUGHT_SHIFT_SAMPLES = 4000, 1000


class TrainingBatch(NamedTuple):
    # What the front end takes.
    inputs: Floats
    # By (scene, birds or speech, frame).
    truth: Truth
    # By (scene, window, birds or speech).
    teacher_logits: Floats | None = None


class Examples(Protocol):
    def batch(self, rng: Generator, size: int) -> TrainingBatch: ...


@dataclass(frozen=True)
class BandExamples:
    """Log band power in steps of 1 / LOG_STEPS, by (scene, frame, band), and the rest as in a batch."""

    features: Features
    scaled: NDArray[np.int16]
    truth: Truth
    teacher_logits: Floats | None = None
    # How far a batch may move the upper bands.
    max_shift_bands: int = 2

    def __len__(self) -> int:
        return len(self.truth)

    def where(self, chosen: np.ndarray | slice) -> "BandExamples":
        logits = None if self.teacher_logits is None else self.teacher_logits[chosen]
        return replace(self, scaled=self.scaled[chosen], truth=self.truth[chosen], teacher_logits=logits)

    def log_bands(self, chosen: np.ndarray) -> Floats:
        return np.asarray(np.divide(self.scaled[chosen], LOG_STEPS, dtype=np.float32))

    def batch(self, rng: Generator, size: int) -> TrainingBatch:
        """Scenes a little earlier or later, higher or lower in pitch, and through other microphones."""
        chosen, count = rng.integers(len(self), size=size), self.features.bands
        bands = np.arange(count)
        moved = np.rint(
            bands
            + rng.integers(-self.max_shift_bands, self.max_shift_bands + 1) * np.minimum(3 * bands / count, 1)
        ).clip(0, count - 1)
        tones = rng.normal(0, 0.4, (size, 1, 4)) @ np.cos(np.outer(range(1, 5), np.pi * bands / count))
        log_bands = self.log_bands(chosen).take(moved.astype(int), axis=2) + tones.astype(np.float32)

        step_samples = self.features.framing.step_samples
        most = (
            _MAX_SHIFT_SAMPLES if self.teacher_logits is None else _MAX_TAUGHT_SHIFT_SAMPLES
        ) // step_samples
        shift = int(rng.integers(-most, most + 1))
        return TrainingBatch(
            log_bands[:, _mirrored(log_bands.shape[1], shift)],
            self.truth[chosen][
                ..., _mirrored(SCENE_FRAMES, round(shift * step_samples / LABEL_FRAME_SAMPLES))
            ],
            None if self.teacher_logits is None else self.teacher_logits[chosen],
        )


def scene_frames(features: Features) -> int:
    return (SCENE_SAMPLES - features.framing.frame_samples) // features.framing.step_samples + 1


def joined(parts: Sequence[BandExamples]) -> BandExamples:
    """All have a teacher's logits, or none has."""
    scaled, truth = np.concatenate([p.scaled for p in parts]), np.concatenate([p.truth for p in parts])
    taught = [part.teacher_logits for part in parts if part.teacher_logits is not None]
    return BandExamples(parts[0].features, scaled, truth, np.concatenate(taught) if taught else None)


def band_examples(wanted: Sequence[Features], scenes: Iterable[Scene], count: int) -> list[BandExamples]:
    """The same scenes, for each of the features."""
    truth = np.empty((count, 2, SCENE_FRAMES), np.int8)
    examples = [BandExamples(f, np.empty((count, scene_frames(f), f.bands), np.int16), truth) for f in wanted]
    for index, scene in enumerate(scenes):
        truth[index] = scene.truth, scene.speech
        for own in examples:
            bands = band_power(own.features.framing.power(scene.samples), own.features.edge_bins)
            own.scaled[index] = np.rint(np.log(bands) * LOG_STEPS)
    return examples


class WaveformExamples:
    """Samples, shifted a little in time. They are kept at full scale, since every front end ignores gain."""

    def __init__(self, scenes: Iterable[Scene], count: int) -> None:
        self._samples = np.empty((count, SCENE_SAMPLES), np.float16)
        self._truth = np.empty((count, 2, SCENE_FRAMES), np.int8)
        for index, scene in enumerate(scenes):
            self._samples[index] = scene.samples / (np.abs(scene.samples).max() or 1)
            self._truth[index] = scene.truth, scene.speech

    def batch(self, rng: Generator, size: int) -> TrainingBatch:
        chosen, most = rng.integers(len(self._truth), size=size), _MAX_SHIFT_SAMPLES // LABEL_FRAME_SAMPLES
        shift = int(rng.integers(-most, most + 1))
        samples = self._samples[chosen].take(_mirrored(SCENE_SAMPLES, shift * LABEL_FRAME_SAMPLES), axis=1)
        return TrainingBatch(
            samples.astype(np.float32), self._truth[chosen][..., _mirrored(SCENE_FRAMES, shift)]
        )


def _mirrored(count: int, shift: int) -> np.ndarray:
    """Shifted indices, which turn back at either end."""
    return np.asarray(count - 1 - np.abs(count - 1 - np.abs(np.arange(count) + shift)))
