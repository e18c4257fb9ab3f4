"""The shipped forest. It has enough examples to refit its votes (after Ren et al. 2015)."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator
from scipy import sparse, special

from aru.audio.windows import Floats
from aru.detectors.forest.features import window_features
from aru.detectors.forest.scorer import LEVELS, STRETCH, Forest
from aru.detectors.forest.training import fit_forest, mixed_windows
from aru.labels.recording import NO_BIRD, UNSURE
from aru.model.model_file import ModelFile
from aru.training.clips import TrainingClip, Truth
from aru.training.prominence import LABEL_FRAMES_PER_S
from aru.training.scenes import SceneMixer, span_truth
from aru.training.stage_cache import SavedArrays, Stage, StageCache

SCENES = 24_000
# Timed recordings are also added unmixed this many times, since only their labels are exact.
TIMED_REPEATS = 8
# This many windows of noise are also added unmixed. With scenes alone, too much real noise is flagged.
NOISE_WINDOWS = 6_000
# While votes are refitted, their mean spans this many logits.
_LOGIT_SPAN = 32
_REFIT_STEPS, _REFIT_RATE, _MOMENTUM = 30, 0.3, 0.9
# A leaf with fewer windows than this moves slowly.
_SMALL_LEAF = 100
# Refitted votes average close to a half. This spreads them enough to set a threshold in hundredths.
_STRETCH = 4.0


def rebuild(name: str, cache: StageCache, clips: Stage[list[TrainingClip]]) -> ModelFile:
    parts = [cache.saved(f"{name}-windows", _mixed_windows, clips, cache.scaled(SCENES)).value]
    parts += [cache.saved(f"{name}-timed-windows", _timed_windows, clips).value] * TIMED_REPEATS
    parts += [cache.saved(f"{name}-noise-windows", _noise_windows, clips, cache.scaled(NOISE_WINDOWS)).value]
    features, truth = (np.concatenate([part[key] for part in parts]) for key in ("features", "truth"))
    return refitted(fit_forest(features, truth, cache.seed), features, truth)


def _mixed_windows(rng: Generator, clips: list[TrainingClip], scenes: int) -> SavedArrays:
    features, truth = mixed_windows(SceneMixer(clips), scenes, rng)
    return {"features": features, "truth": truth}


def _timed_windows(_: Generator, clips: list[TrainingClip]) -> SavedArrays:
    timed = [
        clip for clip in clips if clip.recording.events is not None and len(clip.truth) >= LABEL_FRAMES_PER_S
    ]
    truths = [span_truth(clip.truth) for clip in timed]
    rows = [
        window_features(clip.samples)[: len(own_truth)] for clip, own_truth in zip(timed, truths, strict=True)
    ]
    truth = np.concatenate(truths)
    return {"features": np.concatenate(rows)[truth != UNSURE], "truth": truth[truth != UNSURE]}


def _noise_windows(rng: Generator, clips: list[TrainingClip], count: int) -> SavedArrays:
    noises = [c for c in clips if not c.recording.has_bird and len(c.truth) >= LABEL_FRAMES_PER_S]
    rows, chances = [], []
    for clip in noises:
        truth = span_truth(clip.truth)
        rows.append(sure := window_features(clip.samples)[: len(truth)][truth == NO_BIRD])
        chances += [clip.emphasis / np.sqrt(len(truth))] * len(sure)
    features = rng.choice(np.concatenate(rows), count, p=np.divide(chances, sum(chances)))
    return {"features": features, "truth": np.full(count, NO_BIRD, np.int8)}


def refitted(file: ModelFile, features: Floats, truth: Truth) -> ModelFile:
    """Fit all the leaves' votes together by logistic regression, so each tree makes up for the others."""
    forest, votes = Forest(file), (file.arrays["vote"] / LEVELS - 0.5).astype(np.float32)
    leaves = np.array([forest.leaves(levels) for levels in forest.quantise(features)], np.int32)
    trees = leaves.shape[1]
    columns, starts = leaves.ravel(), np.arange(0, leaves.size + 1, trees)
    reaches = sparse.csr_array((np.ones(leaves.size, np.float32), columns, starts), (len(leaves), len(votes)))
    windows, momentum = np.bincount(columns, minlength=len(votes)), np.zeros(len(votes))
    for _ in range(_REFIT_STEPS):
        errors = truth - special.expit(_LOGIT_SPAN * (reaches @ votes) / trees)
        momentum = _MOMENTUM * momentum + (reaches.T @ errors) / (windows + _SMALL_LEAF)
        votes = (votes + _REFIT_RATE * momentum).clip(-0.5, 0.5).astype(np.float32)
    arrays = {**file.arrays, "vote": np.rint((votes + 0.5) * LEVELS).astype(np.uint8)}
    return replace(file, arrays=arrays, settings={**file.settings, STRETCH: _STRETCH})
