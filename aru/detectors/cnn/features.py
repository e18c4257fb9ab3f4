"""The CNN's input: the PCEN spectrogram of each window of a stream, with a margin on either side."""

import numpy as np

from aru.audio.windows import Floats, window_count
from aru.detectors.pcen import Pcen, PcenParameters
from aru.detectors.spectrogram import BANDS, Framing, SpectrumStream, band_power

FRAMING = Framing(frame_samples=400, step_samples=200)
HOP_FRAMES = FRAMING.frames_per_hop
# The margins show the whole of a call that only reaches into the window. Beyond the stream they are zero.
MARGIN_FRAMES = 24
INPUT_FRAMES = 2 * HOP_FRAMES + 2 * MARGIN_FRAMES
# Shares out the cost of NumPy's calls, and still fits in a cache.
_HOPS_AT_ONCE = 4


class CnnInput:
    def __init__(self, parameters: PcenParameters) -> None:
        self._spectra = SpectrumStream(FRAMING, _HOPS_AT_ONCE)
        self._pcen = Pcen(parameters, HOP_FRAMES)
        self._frames = np.zeros((MARGIN_FRAMES, BANDS), np.float32)
        self._windows = 0

    def push(self, samples: Floats) -> list[Floats]:
        windows = []
        for power in self._spectra.push(samples):
            self._append(self._pcen.push(band_power(power)))
            while len(self._frames) >= INPUT_FRAMES:
                windows.append(self._take_window())
        return windows

    def finish(self) -> list[Floats]:
        self._append(self._pcen.push(band_power(self._spectra.finish())))
        self._append(np.zeros((INPUT_FRAMES, BANDS), np.float32))
        return [self._take_window() for _ in range(window_count(self._spectra.samples) - self._windows)]

    def _append(self, frames: Floats) -> None:
        self._frames = np.concatenate([self._frames, frames])

    def _take_window(self) -> Floats:
        window, self._frames = self._frames[:INPUT_FRAMES], self._frames[HOP_FRAMES:]
        self._windows += 1
        return window
