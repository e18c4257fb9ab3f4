"""How often a model's flags stay the same at another gain, rate or place in the stream."""

from collections.abc import Callable, Sequence
from itertools import compress

import numpy as np
import soundfile
import soxr

from aru.audio.windows import Floats
from aru.labels.recording import BIRD, LabelledRecording, window_truth
from aru.model.interface import Model
from aru.pipeline.scoring import score

Sound = tuple[Floats, int]
Change = Callable[[Floats, int], Sound]


def _gain(decibels: float) -> Change:
    return lambda samples, rate_hz: (samples * 10 ** (decibels / 20), rate_hz)


def _rate(new_hz: int) -> Change:
    return lambda samples, rate_hz: (soxr.resample(samples, rate_hz, new_hz), new_hz)


def _in_16_bits(change: Change) -> Change:
    def rounded(samples: Floats, rate_hz: int) -> Sound:
        samples, rate_hz = change(samples, rate_hz)
        return np.clip(np.round(samples * 2**15) / 2**15, -1, 1), rate_hz

    return rounded


CHANGES = {
    **{f"{decibels:+} dB": _gain(decibels) for decibels in (20, -20)},
    **{f"{decibels:+} dB, rounded to 16 bits": _in_16_bits(_gain(decibels)) for decibels in (20, -20)},
    **{f"{hz / 1000:g} kHz": _in_16_bits(_rate(hz)) for hz in (22_050, 32_000, 48_000, 96_000)},
}


def flags(model: Model, sound: Sound) -> np.ndarray:
    return np.array([window.score >= model.file.threshold for window in score(model, *sound)])


def agreement(model: Model, sounds: Sequence[Sound], change: Change) -> float:
    pairs = (zip(flags(model, sound), flags(model, change(*sound)), strict=False) for sound in sounds)
    return float(np.mean([before == after for windows in pairs for before, after in windows]))


def opening_recalls(model: Model, recordings: Sequence[LabelledRecording]) -> tuple[float, float]:
    """The recall of bird windows in mid-stream, and of the same windows when the stream starts with them."""
    pairs = []
    for recording in recordings:
        samples, rate_hz = soundfile.read(recording.path, dtype="float32")
        later = score(model, samples, rate_hz)[2:-1:2]
        truth = window_truth(
            recording.events or (), np.array([(w.start_s, w.end_s) for w in later]).reshape(-1, 2)
        )
        for window in compress(later, truth == BIRD):
            first = score(model, samples[round(window.start_s * rate_hz) :][: 2 * rate_hz], rate_hz)[0]
            pairs.append((window.score, first.score))
    mid_stream, opening = (np.array(pairs) >= model.file.threshold).mean(axis=0)
    return mid_stream, opening
