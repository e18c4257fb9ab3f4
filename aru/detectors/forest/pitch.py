"""YIN-bird pitch from power spectra: YIN, with a lowest pitch that follows the spectrogram."""

import numpy as np

from aru.audio.windows import RATE_HZ, Floats
from aru.detectors.spectrogram import BIN_FREQUENCIES_HZ, Framing

THRESHOLD = 0.3
# A 7 kHz period is under three samples, so whole-sample lags are too coarse.
LAGS_PER_SAMPLE = 4
LAGS = 84
_LAGS_S = np.arange(LAGS + 1) / (LAGS_PER_SAMPLE * RATE_HZ)
_COSINES = np.cos(2 * np.pi * np.outer(_LAGS_S, BIN_FREQUENCIES_HZ)).astype(np.float32)
# A one-sided spectrum holds 0 Hz once, and every other bin for two.
_COSINES[:, 0] /= 2


class PitchTracker:
    def __init__(self, framing: Framing) -> None:
        self._hop_frames = framing.frames_per_hop
        # The taper shrinks the autocorrelation with lag, and its own autocorrelation says by how much.
        taper = self._autocorrelation(framing.power(np.ones(framing.frame_samples, np.float32)))[0]
        self.taper_correction: Floats = taper[0] / taper

    def pitch_hz(self, power: Floats, lowest_hz: Floats) -> Floats:
        """One pitch per frame, no lower than that frame's `lowest_hz`; NaN where it has none."""
        shares = power / (power.sum(axis=1, keepdims=True) + np.float32(1e-30))
        correlation = self._autocorrelation(shares) * self.taper_correction
        difference = correlation[:, :1] - correlation
        lags = np.arange(LAGS + 1, dtype=np.float32)
        normalised = difference * lags / (np.cumsum(difference, axis=1) + np.float32(1e-30))

        here = normalised[:, 2:-1]
        dips = (here < THRESHOLD) & (here < normalised[:, 1:-2]) & (here <= normalised[:, 3:])
        dips &= (lags[2:-1] - 1) * lowest_hz[:, None] <= LAGS_PER_SAMPLE * RATE_HZ
        lag = 2 + np.argmax(dips, axis=1)

        before, at, after = (difference[np.arange(len(power)), lag + offset] for offset in (-1, 0, 1))
        curvature = np.maximum(before - 2 * at + after, np.float32(1e-12))
        exact_lag = lag + np.clip((before - after) / (2 * curvature), -1, 1)
        return np.where(dips.any(axis=1), LAGS_PER_SAMPLE * RATE_HZ / exact_lag, np.nan).astype(np.float32)

    def _autocorrelation(self, power: Floats) -> Floats:
        """The cosine transform of each spectrum.

        Each hop has its own product, so that how many come at once changes no rounding.
        """
        frames = len(power) if len(power) % self._hop_frames else self._hop_frames
        return (power.reshape(-1, frames, power.shape[1]) @ _COSINES.T).reshape(len(power), -1)
