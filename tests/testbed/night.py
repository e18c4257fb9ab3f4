"""What a model keeps of a night: migrants' flight calls, and noises that a detector took for them."""

import numpy as np
import soundfile

from aru.pipeline.scoring import score
from aru.training.effects import faded_into, own_background

NOISE_S, CLIP_AT_S = 4, 2


def night_scores(model, recordings):
    """By whether they are calls: each clip's highest score, in noise like its own background."""
    rng, scores = np.random.default_rng(0), {True: [], False: []}
    for recording in recordings:
        clip, rate_hz = soundfile.read(recording.path, dtype="float32")
        sound = faded_into(own_background(rng, clip, NOISE_S * rate_hz), clip, CLIP_AT_S * rate_hz, rate_hz)
        scores[recording.has_bird].append(max(window.score for window in score(model, sound, rate_hz)))
    return {is_call: np.array(each) for is_call, each in scores.items()}


def night_figures(scores, threshold):
    kept = {is_call: float(np.mean(each >= threshold)) for is_call, each in scores.items()}
    return {"Night calls kept": kept[True], "Night noises kept": kept[False]}
