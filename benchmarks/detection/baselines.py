"""Detectors to compare with, wrapped as models so that the same code judges them."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from scipy import signal

from aru.audio.windows import HOP_SAMPLES, RATE_HZ, WINDOW_SAMPLES, Floats, window_count
from aru.model.model_file import ModelFile

# The trigger's score is its peak level, from -100 dBFS at 0 to full scale at 1. This is -50 dBFS.
TRIGGER_THRESHOLD = 0.5


def windows_of(samples: Floats) -> Floats:
    count = window_count(len(samples))
    padded = np.pad(samples, (0, (count + 1) * HOP_SAMPLES - len(samples)), "reflect")
    return np.lib.stride_tricks.sliding_window_view(padded, WINDOW_SAMPLES)[::HOP_SAMPLES].copy()


def amplitude_trigger(samples: Floats) -> Floats:
    """What recorders do today: a threshold on the peak between 1 and 8 kHz."""
    filtered = signal.sosfilt(signal.butter(4, 1000, "highpass", fs=RATE_HZ, output="sos"), samples)
    peaks = np.abs(windows_of(filtered.astype(np.float32))).max(axis=1)
    return np.clip(1 + 20 * np.log10(peaks + 1e-9) / 100, 0, 1)


@dataclass
class _WholeFileScorer:
    score_all: Callable[[Floats], Floats]
    blocks: list[Floats] = field(default_factory=list)

    def push(self, samples: Floats) -> list[float]:
        self.blocks.append(samples)
        return []

    def finish(self) -> list[float]:
        return [float(score) for score in self.score_all(np.concatenate(self.blocks))]


class Baseline:
    def __init__(self, name: str, score_all: Callable[[Floats], Floats], threshold: float) -> None:
        self.file = ModelFile(name, "baseline", threshold, (0, RATE_HZ / 2))
        self._score_all = score_all

    def scorer(self) -> _WholeFileScorer:
        return _WholeFileScorer(self._score_all)
