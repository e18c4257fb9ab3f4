"""Short-time power spectra, and the near-linear bands that all detectors share."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from aru.audio.windows import HOP_SAMPLES, RATE_HZ, Floats

FFT_SAMPLES = 512
BIN_HZ = RATE_HZ / FFT_SAMPLES
BIN_FREQUENCIES_HZ = np.arange(FFT_SAMPLES // 2 + 1, dtype=np.float32) * np.float32(BIN_HZ)


BANDS = 48
# Bands widen evenly from 2 bins: fine enough to tell a dove from a dog, without mel's coarse top.
BAND_EDGE_BINS = 5 + np.round(np.cumsum([0, *np.linspace(2, 8.125, BANDS)])).astype(np.intp)
BAND_HZ = (float(BAND_EDGE_BINS[0] * BIN_HZ), float(BAND_EDGE_BINS[-1] * BIN_HZ))

# 25 dB under the rounding noise of 16-bit audio, so that digital silence divides safely.
SILENT_POWER = 1e-15
# What lies this far under a frame's mean band is leakage, which differs between resamplers.
LEAKAGE_SHARE = 1e-6


@dataclass(frozen=True)
class Framing:
    frame_samples: int
    step_samples: int
    fft_samples: int = FFT_SAMPLES
    taper_shape: Literal["hann", "sine"] = "hann"
    # This share of the sample before is taken from each. It keeps rumble from leaking out of a short frame.
    pre_emphasis: float = 0.0

    @property
    def frames_per_hop(self) -> int:
        return HOP_SAMPLES // self.step_samples

    @property
    def bin_hz(self) -> float:
        return RATE_HZ / self.fft_samples

    @cached_property
    def taper(self) -> Floats:
        """A periodic window, scaled so that a spectrum sums to the frame's mean square.

        It starts at zero, so pre-emphasis needs no sample from before the frame.
        """
        hann = np.hanning(self.frame_samples + 1)[:-1]
        shape = {"hann": hann, "sine": np.sqrt(hann)}[self.taper_shape]
        return np.asarray(shape * np.sqrt(2 / (self.fft_samples * np.sum(shape**2))), np.float32)

    def power(self, samples: Floats) -> Floats:
        """One row per whole frame; frame `i` starts at sample `i * step_samples`."""
        count = max(0, (len(samples) - self.frame_samples) // self.step_samples + 1)
        if self.pre_emphasis:
            given, samples = samples, np.empty_like(samples)
            samples[:1] = 0
            np.multiply(given[:-1], -self.pre_emphasis, out=samples[1:])
            samples += given
        samples, size = np.ascontiguousarray(samples), samples.itemsize
        frames = np.ndarray(
            (count, self.frame_samples), samples.dtype, samples, 0, (self.step_samples * size, size)
        )
        padded = np.empty((count, self.fft_samples), np.float32)
        padded[:, self.frame_samples :] = 0
        np.multiply(frames, self._scaled_taper, out=padded[:, : self.frame_samples])
        parts = np.fft.rfft(padded, norm="forward").view(np.float32)
        np.square(parts, out=parts)
        flat = parts.ravel()
        return (flat[::2] + flat[1::2]).reshape(count, self.fft_samples // 2 + 1)

    @cached_property
    def _scaled_taper(self) -> Floats:
        """NumPy stays in single precision only when it scales. This undoes that scale, exactly."""
        return self.taper * self.fft_samples


class SpectrumStream:
    """Yields spectra in whole half seconds. Fixed batches keep later arithmetic free of block size."""

    def __init__(self, framing: Framing, max_hops: int = 1) -> None:
        self._framing = framing
        self._max_hops = max_hops
        self._pending = np.empty(0, np.float32)
        self.samples = 0

    def push(self, samples: Floats) -> Iterator[Floats]:
        self.samples += len(samples)
        self._pending = np.concatenate([self._pending, samples])
        overlap = self._framing.frame_samples - self._framing.step_samples
        while (hops := min(self._max_hops, (len(self._pending) - overlap) // HOP_SAMPLES)) > 0:
            taken = hops * HOP_SAMPLES
            batch, self._pending = self._pending[: taken + overlap], self._pending[taken:]
            yield self._framing.power(batch)

    def finish(self) -> Floats:
        """The whole frames of the last, short batch. There may be none."""
        return self._framing.power(self._pending)


def band_power(power: Floats, edge_bins: NDArray[np.intp] = BAND_EDGE_BINS) -> Floats:
    """Mean power per bin in each band; always above zero."""
    widths = (edge_bins[1:] - edge_bins[:-1]).astype(np.float32)
    bands = np.add.reduceat(power, edge_bins, axis=1)[:, :-1] / widths
    floored: Floats = bands + (
        bands.sum(axis=1, keepdims=True) * (LEAKAGE_SHARE / len(widths)) + SILENT_POWER
    )
    return floored


def bins_between(low_hz: float, high_hz: float) -> slice:
    return slice(round(low_hz / BIN_HZ), round(high_hz / BIN_HZ))
