"""Rehearsal: some of the shipped models' own training scenes, to learn from beside a user's labels.

Those labels cover few birds and no speech. Trained on them alone, a network forgets the rest, or never
learns it. The scenes ship as band levels, in models/rehearsal.npz, which is called the bank.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.random import Generator

from aru.audio.windows import RATE_HZ, Floats
from aru.detectors.cnn.features import STANDARD_FEATURES, Features
from aru.detectors.cnn.training.examples import LOG_STEPS, BandExamples, joined, scene_frames
from aru.detectors.cnn.training.fitting import logits_of
from aru.detectors.cnn.training.inputs import FixedFrontEnd
from aru.detectors.cnn.training.network import Architecture, Weights, restore
from aru.labels.recording import BIRD, UNSURE
from aru.model.model_file import ModelFile
from aru.resources import shipped_folder
from aru.training.scenes import SCENE_FRAMES, either

# 3.3 dB. Rounding to it adds far less than the flicker of noise in a band.
_LEVEL_STEP = LOG_STEPS * 3 // 4
# The power of one scene's background over the other's, when two are overlaid.
_OVERLAY_DB = (-12, 12)
# Noise seldom rises further than this over its median.
_FLICKER_DB = 6
_AUDIBLE_SHARE = 0.6


class Rehearsal:
    """The bank, and a trained network as the teacher whose scores a new one is to keep."""

    def __init__(self, teacher: ModelFile, bank_birds: int = BIRD) -> None:
        """`bank_birds` is what the bank's birds count as: BIRD, NO_BIRD beside a target, or UNSURE."""
        self.weights = Weights.from_arrays(teacher.arrays, Architecture.of(teacher))
        self.front_end = FixedFrontEnd(self.weights.architecture.features, teacher.arrays)
        self.bank = read_bank(self.weights.architecture.features)
        if bank_birds != BIRD:
            self.bank.truth[:, 0] = bank_birds
        self._network = restore(self.weights)

    def taught(self, examples: BandExamples, birds_too: bool = False) -> BandExamples:
        """With the teacher's logits for speech, and perhaps for birds."""
        logits = logits_of(self.front_end, self._network, examples)
        if not birds_too:
            logits[..., 0] = np.nan
        return replace(examples, teacher_logits=logits)

    def around(self, own: BandExamples, overlays: int, rng: Generator) -> BandExamples:
        """A user's scenes, and more in which the bank's are heard over them.

        The user has not labelled speech, so that output learns only from the teacher's scores.
        """
        truth = own.truth.copy()
        truth[:, 1] = UNSURE
        own = replace(own, truth=truth)
        return self.taught(joined([own, overlaid(own, self.bank, overlays, rng)]))


def bank_path() -> Path:
    return shipped_folder("models") / "rehearsal.npz"


def write_bank(examples: BandExamples, path: Path) -> None:
    """Each band is stored as its usual level and small steps from it, which compress well."""
    levels = np.rint(examples.scaled / _LEVEL_STEP).astype(np.int16)
    usual = np.median(levels, axis=1, keepdims=True).astype(np.int16)
    steps = (levels - usual).astype(np.int8).swapaxes(1, 2)
    np.savez_compressed(path, usual=usual, steps=np.ascontiguousarray(steps), truth=examples.truth)


def read_bank(features: Features) -> BandExamples:
    with np.load(bank_path()) as bank:
        scaled = (bank["steps"].swapaxes(1, 2) + bank["usual"]) * np.int16(_LEVEL_STEP)
        return converted(BandExamples(STANDARD_FEATURES, scaled, bank["truth"]), features)


def converted(examples: BandExamples, features: Features) -> BandExamples:
    """For a model with other frames or bands, each of which takes the level of the nearest one."""
    old, new = examples.features, features
    bands = np.abs(_centres_hz(new)[:, None] - _centres_hz(old)).argmin(axis=1)
    middles = np.arange(scene_frames(new)) * new.framing.step_samples + new.framing.frame_samples // 2
    frames = np.minimum(
        (middles - old.framing.step_samples // 2) // old.framing.step_samples, scene_frames(old) - 1
    )
    change = np.rint(LOG_STEPS * (_log_gains(new) - _log_gains(old)[bands])).astype(np.int16)
    return replace(examples, features=new, scaled=examples.scaled[:, frames][..., bands] + change)


def _centres_hz(features: Features) -> np.ndarray:
    edges = features.edge_bins
    return np.asarray((edges[:-1] + edges[1:] - 1) / 2 * features.framing.bin_hz)


def _log_gains(features: Features) -> np.ndarray:
    """What pre-emphasis does to each band's power."""
    delays = np.exp(-2j * np.pi * _centres_hz(features) / RATE_HZ)
    return np.asarray(2 * np.log(np.abs(1 - features.framing.pre_emphasis * delays)))


def overlaid(first: BandExamples, second: BandExamples, count: int, rng: Generator) -> BandExamples:
    """New scenes, in each of which one of the first is heard together with one of the second."""
    scaled = np.empty((count, *first.scaled.shape[1:]), np.int16)
    truth = np.empty((count, *first.truth.shape[1:]), np.int8)
    for index in range(count):
        (one, one_truth), (other, other_truth) = (_drawn(part, rng) for part in (first, second))
        other *= 10 ** (rng.uniform(*_OVERLAY_DB) / 10)
        scaled[index] = np.rint(np.log(one + other) * LOG_STEPS)
        truth[index] = either(
            [_where_audible(one_truth, one, other), _where_audible(other_truth, other, one)]
        )
    return BandExamples(first.features, scaled, truth)


def _drawn(examples: BandExamples, rng: Generator) -> tuple[Floats, np.ndarray]:
    """A scene's band power, over that of its typical band, and its truth."""
    chosen = rng.integers(len(examples), size=1)
    logs = examples.log_bands(chosen)[0]
    return np.exp(logs - logs.mean()), examples.truth[chosen[0]]


def _where_audible(truth: np.ndarray, bands: Floats, others: Floats) -> np.ndarray:
    """A voice is unsure if the other scene has drowned most of what stood out while it sounded."""
    excess_db = np.maximum(10 * np.log10(bands / np.median(bands, axis=0)) - _FLICKER_DB, 0)
    sounding = truth[:, np.arange(len(bands)) * SCENE_FRAMES // len(bands)] == BIRD
    audible, whole = (sounding @ over_db.sum(axis=1) for over_db in (excess_db * (bands > others), excess_db))
    return np.where((audible < _AUDIBLE_SHARE * whole)[:, None] & (truth == BIRD), UNSURE, truth).astype(
        np.int8
    )
