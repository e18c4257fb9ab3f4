"""Scores paired with their truth: by window for timed labels, and by clip for the rest."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from aru.evaluation.metrics import Doubles
from aru.evaluation.scored import ScoredRecording
from aru.labels.recording import UNSURE, window_truth


class Trials(NamedTuple):
    truth: NDArray[np.int8]
    scores: Doubles


def window_trials(scored: Sequence[ScoredRecording]) -> Trials:
    """Every window with a sure truth, in the recordings that have timed labels."""
    truths, scores = [np.empty(0, np.int8)], [np.empty(0)]
    for result in scored:
        if result.recording.events is not None:
            truth = window_truth(result.recording.events, result.spans_s)
            truths.append(truth[truth != UNSURE])
            scores.append(result.scores[truth != UNSURE])
    return Trials(np.concatenate(truths), np.concatenate(scores))


def clip_trials(scored: Sequence[ScoredRecording]) -> Trials:
    """The highest window of each recording that is labelled as a whole."""
    clips = [result for result in scored if result.recording.events is None]
    return Trials(
        np.array([clip.recording.has_bird for clip in clips], np.int8),
        np.array([clip.scores.max() for clip in clips], np.float64),
    )
