"""Mend the labels of training clips with the scores of our own models. What changes is model-labelled.

A label is only ever made unsure, never turned into its opposite.
"""

from dataclasses import replace

import numpy as np

from aru.audio.windows import RATE_HZ, Floats
from aru.labels.recording import BIRD, UNSURE
from aru.labels.splitting import hold_out
from aru.model.interface import Model
from aru.pipeline.scoring import score
from aru.training.clips import NO_SPEECH, TrainingClip
from aru.training.prominence import prominence_db, smooth_bands
from aru.training.scenes import LABEL_HOP_FRAMES

# A noise probably hides a bird if a model that never trained on it scores it this high.
_HIDDEN_BIRD = 0.7
# These are often taken for birds themselves, and are the examples that a model needs most.
_MIMICS, _HIDDEN_AMONG_MIMICS = ("frog", "crickets", "grasshoppers", "summer-night"), 0.93
_HIDDEN_SPEECH = 0.5
_CLEAR_CALL_DB = 16
_NEAR_BEST = 0.9
# A clip that such a model gets wholly wrong comes up this many times more, on top of its usual share.
_MINING = 3.0


def folds_of(clips: list[TrainingClip]) -> list[list[TrainingClip]]:
    """Two halves that share no recording or group."""
    halves = hold_out(list(dict.fromkeys(clip.recording for clip in clips)), 0.5, seed=1)
    return [[clip for clip in clips if clip.recording in half] for half in map(set, halves)]


def relabelled_by(out_of_fold: Model, in_fold: Model, clip: TrainingClip) -> TrainingClip:
    """Brief clips stay as they are, since they have no background to be heard against."""
    return clip if clip.is_brief else relabelled(clip, _scores(out_of_fold, clip), _scores(in_fold, clip))


def _scores(model: Model, clip: TrainingClip) -> Floats:
    return np.array(
        [(window.score, window.speech) for window in score(model, clip.samples, RATE_HZ)], np.float32
    )


def relabelled(clip: TrainingClip, out_of_fold: Floats, in_fold: Floats) -> TrainingClip:
    """The clip with its doubtful labels made unsure.

    The scores are by (window, birds or speech), from a model that did not train on the clip and one that did.
    The first cannot have learned a wrong label, but may never have heard such a bird.
    """
    (bird, speech), (in_fold_bird, _) = (
        _by_frame(scores, len(clip.truth)) for scores in (out_of_fold, in_fold)
    )
    doubted = np.zeros(len(clip.truth), bool)
    if clip.recording.events is None and clip.recording.has_bird:
        doubted = _unlikely_calls(clip, np.maximum(bird, in_fold_bird), speech)
    elif clip.recording.events is None:
        doubted = bird > (_HIDDEN_AMONG_MIMICS if clip.recording.label in _MIMICS else _HIDDEN_BIRD)
    truth = np.where(doubted, UNSURE, clip.truth).astype(np.int8)
    # Recordists talk, and so do those who pass by.
    is_talk = (clip.speech == NO_SPEECH) & (speech > _HIDDEN_SPEECH) & clip.recording.has_bird
    judged = truth == BIRD if BIRD in truth else truth != UNSURE
    error = float(np.abs(bird - truth)[judged].mean()) if judged.any() else 0.0
    return replace(
        clip,
        truth=truth,
        speech=np.where(is_talk, UNSURE, clip.speech).astype(np.int8),
        emphasis=clip.emphasis * (1 + _MINING * error),
    )


def is_unlocated(clip: TrainingClip) -> bool:
    """Whether its label says that it has a call, and not where."""
    return clip.recording.events is None and clip.recording.has_bird and not clip.is_brief


def with_calls_located(clip: TrainingClip, model: Model) -> TrainingClip:
    """The calls are taken to be where the model scores highest."""
    scores = np.array([[window.score] for window in score(model, clip.samples, RATE_HZ)], np.float32)
    (by_frame,) = _by_frame(scores, len(clip.truth))
    return replace(
        clip, truth=np.where(by_frame >= _NEAR_BEST * by_frame.max(), BIRD, UNSURE).astype(np.int8)
    )


def _unlikely_calls(clip: TrainingClip, bird: Floats, speech: Floats) -> np.ndarray:
    """The guessed calls that are gusts, knocks or words. A clear sound has the benefit of the doubt."""
    is_clear = prominence_db(smooth_bands(clip.samples)) >= _CLEAR_CALL_DB
    # The label says that there is a bird, so a clear sound is held only against the clip's best.
    least = np.where(is_clear, 0.15 * bird.max(), 0.35)
    return np.asarray((bird < least) | (speech > np.maximum(bird, _HIDDEN_SPEECH)))


def _by_frame(scores: Floats, frames: int) -> Floats:
    """By (output, frame): the mean of the two windows that hold each frame."""
    padded = np.concatenate([scores[:1], scores, scores[-1:]])
    by_hop = np.asarray((padded[:-1] + padded[1:]) / 2, np.float32)
    return np.repeat(by_hop, LABEL_HOP_FRAMES, axis=0)[:frames].T
