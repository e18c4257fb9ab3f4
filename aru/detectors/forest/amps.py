"""The thesis's 11 AMPS features (3.1.2 and 3.1.3): amplitude modulation, pitch and spectral shape.

They are measured on spectra, after its band limit, activity gate and noise reduction.
"""

from functools import reduce

import numpy as np
from numpy.typing import NDArray

from aru.audio.windows import RATE_HZ, Floats
from aru.model.spectrogram import BAND_HZ, BIN_FREQUENCIES_HZ, BIN_HZ, SILENT_POWER, Framing, bins_between

BAND_LIMIT = bins_between(800, BAND_HZ[1])

GATE_SHARE = 0.02
GATE_STEP_FRAMES = 5

KEPT_FILTERS = 3
REDUCTION_FRAMES = 25
# Twenty sixth-octave filters around 2 kHz, the first cut by the band limit.
FILTER_EDGE_BINS = np.maximum(
    np.round(2000 * 2 ** ((np.arange(-8, 13) - 0.5) / 6) / BIN_HZ).astype(np.intp), BAND_LIMIT.start
)
_BINS_PER_FILTER = np.diff(FILTER_EDGE_BINS)


def active_frames(in_band_power: Floats, total_power: Floats) -> NDArray[np.bool_]:
    """Which frames pass the gate, by (window, frame): in-band share over 0.1 s, then a median of five."""
    margins = in_band_power - np.float32(GATE_SHARE) * total_power
    margin = margins.reshape(len(margins), -1, GATE_STEP_FRAMES).sum(axis=2)
    steps = np.arange(margin.shape[1])
    passed = margin + margin.take(steps + 1, axis=1, mode="clip") > 0
    votes = passed.take(steps[:, None] + np.arange(-2, 3), axis=1, mode="clip").sum(axis=2)
    return np.repeat(votes >= 3, GATE_STEP_FRAMES, axis=1)


class NoiseReducer:
    """Keeps, in each frame, the three filters with the most power per bin over the last 0.25 s."""

    def __init__(self) -> None:
        self._recent = np.zeros((REDUCTION_FRAMES - 1, len(_BINS_PER_FILTER)), np.float32)

    def push(self, power: Floats) -> tuple[Floats, Floats]:
        """The reduced spectra, and the lowest frequency that each still holds."""
        density = np.add.reduceat(power, FILTER_EDGE_BINS, axis=1)[:, :-1] / _BINS_PER_FILTER
        history = np.concatenate([self._recent, density.astype(np.float32)])
        self._recent = history[len(power) :]
        recent = reduce(np.add, (history[age : age + len(power)] for age in range(REDUCTION_FRAMES)))
        strongest = np.argsort(-recent, axis=1, kind="stable")[:, :KEPT_FILTERS]

        kept = np.zeros(recent.shape, np.float32)
        np.put_along_axis(kept, strongest, 1, axis=1)
        span = slice(FILTER_EDGE_BINS[0], FILTER_EDGE_BINS[-1])
        reduced = np.zeros_like(power)
        reduced[:, span] = power[:, span] * np.repeat(kept, _BINS_PER_FILTER, axis=1)
        return reduced, (FILTER_EDGE_BINS[strongest.min(axis=1)] * BIN_HZ).astype(np.float32)


Doubles = NDArray[np.float64]

AM_MIN_HZ, AM_MAX_HZ = 1, 10
AM_MIN_PROMINENCE = 3.0
AM_MIN_DEPTH = 0.01
# A clean tone has empty neighbours, and so an unbounded ratio.
AM_MAX_PROMINENCE = 1000.0
_NEIGHBOURS = np.array([-3, -2, -1, 1, 2, 3])


def modulation(envelopes: Floats, levels: Floats) -> Doubles:
    """For each window: frequency in Hz, prominence and depth of the most deeply modulated band, or zeros.

    `envelopes` holds seconds of RMS amplitude, by (window, band, frame). Depth is a share of the `levels`.
    """
    spectra = np.fft.rfft(envelopes.astype(np.float64) / levels[:, None, None])
    power = spectra.real**2 + spectra.imag**2
    # The peak, and then its two harmonics.
    peaks_hz = (AM_MIN_HZ + power[..., AM_MIN_HZ : AM_MAX_HZ + 1].argmax(axis=-1, keepdims=True)) * np.arange(
        1, 4
    )
    prominences = _prominences(power, peaks_hz)
    is_prominent, kept = prominences >= AM_MIN_PROMINENCE, np.zeros_like(spectra)
    np.put_along_axis(kept, peaks_hz, np.take_along_axis(spectra, peaks_hz, -1) * is_prominent, -1)
    rebuilt, tail = np.sort(np.fft.irfft(kept, envelopes.shape[-1])), envelopes.shape[-1] // 20
    depths = rebuilt[..., -1 - tail] - rebuilt[..., tail]
    found = np.stack([peaks_hz[..., 0], prominences[..., 0], depths], axis=-1)
    found[~is_prominent[..., 0] | (depths < AM_MIN_DEPTH)] = 0
    return np.asarray(found[np.arange(len(found)), found[..., 2].argmax(axis=1)])


def _prominences(power: Doubles, peaks_hz: NDArray[np.intp]) -> Doubles:
    around = peaks_hz[..., None] + _NEIGHBOURS
    neighbours = np.take_along_axis(power[..., None, :], around, -1) * (around >= 1)
    ratios = (
        np.take_along_axis(power, peaks_hz, -1)
        * (around >= 1).sum(axis=-1)
        / (neighbours.sum(axis=-1) + 1e-20)
    )
    return np.asarray(np.minimum(ratios, AM_MAX_PROMINENCE))


PITCH_THRESHOLD = 0.3
# A 7 kHz period is under three samples, so whole-sample lags are too coarse.
LAGS_PER_SAMPLE = 4
PITCH_LAGS = 84
_LAGS_S = np.arange(PITCH_LAGS + 1) / (LAGS_PER_SAMPLE * RATE_HZ)
_COSINES = np.cos(2 * np.pi * np.outer(_LAGS_S, BIN_FREQUENCIES_HZ)).astype(np.float32)
# A one-sided spectrum holds 0 Hz once, and every other bin for two.
_COSINES[:, 0] /= 2


class PitchTracker:
    """YIN-bird from power spectra: YIN, with a lowest pitch that follows the spectrogram."""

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
        lags = np.arange(PITCH_LAGS + 1, dtype=np.float32)
        normalised = difference * lags / (np.cumsum(difference, axis=1) + np.float32(1e-30))

        here = normalised[:, 2:-1]
        dips = (here < PITCH_THRESHOLD) & (here < normalised[:, 1:-2]) & (here <= normalised[:, 3:])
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


FRAMING = Framing(frame_samples=320, step_samples=160)
NAMES = (
    *("am_hz", "am_prominence", "am_depth"),
    *("pitch_mean", "pitch_variance", "pitch_skewness", "pitch_kurtosis"),
    *("centroid_mean", "centroid_variance", "rolloff_mean", "rolloff_variance"),
)
ROLLOFF_SHARE = 0.95
# The thesis's four two-octave bands, within the band limit.
ENVELOPE_BINS = tuple(
    bins_between(*hz) for hz in ((800, 2000), (1000, 4000), (2000, BAND_HZ[1]), (4000, BAND_HZ[1]))
)
_PITCH = PitchTracker(FRAMING)


class AmpsFrames:
    """Measures each frame. Columns: total power, in-band power, pitch, centroid, rolloff, 4 envelopes."""

    COLUMNS = 5 + len(ENVELOPE_BINS)

    def __init__(self) -> None:
        self._reducer = NoiseReducer()

    def push(self, power: Floats) -> Floats:
        reduced, lowest_hz = self._reducer.push(power)
        return np.column_stack(
            [
                power.sum(axis=1),
                power[:, BAND_LIMIT].sum(axis=1),
                _PITCH.pitch_hz(reduced, lowest_hz),
                *centroid_and_rolloff_hz(reduced),
                # Noise reduction would itself modulate the envelopes, so they come from before it.
                *(np.sqrt(power[:, bins].sum(axis=1)) for bins in ENVELOPE_BINS),
            ]
        )


def centroid_and_rolloff_hz(power: Floats) -> tuple[Floats, Floats]:
    magnitude = np.sqrt(power)
    below = np.cumsum(magnitude, axis=1)
    total = below[:, -1]
    centroid_hz = np.einsum("fb,b->f", magnitude, BIN_FREQUENCIES_HZ) / (total + np.float32(1e-30))
    return centroid_hz, BIN_FREQUENCIES_HZ[np.argmax(below >= ROLLOFF_SHARE * total[:, None], axis=1)]


def amps_features(windows: Floats) -> Doubles:
    """A row in the order of `NAMES` for each window, from `AmpsFrames` by (window, column, frame)."""
    total, in_band, pitch_hz, centroid_hz, rolloff_hz = windows[:, :5].swapaxes(0, 1)
    # A stream has no peak to normalise to, so the window's own loudest frame stands in.
    levels = np.sqrt(2 * in_band.max(axis=1) + SILENT_POWER)
    active = active_frames(in_band, total)
    pitch, centroid, rolloff = moments(np.where(active, [pitch_hz, centroid_hz, rolloff_hz], np.nan))
    return np.hstack([modulation(windows[:, 5:], levels), pitch, centroid[:, :2], rolloff[:, :2]])


def moments(values_hz: Floats) -> Doubles:
    """Mean, variance, skewness and kurtosis along the last axis, of the values that are not NaN.

    Shape means nothing under 1 Hz of spread, and is then zero.
    """
    is_known = ~np.isnan(values_hz)
    values, count = np.where(is_known, values_hz, 0).astype(np.float64), np.maximum(is_known.sum(axis=-1), 1)
    mean = values.sum(axis=-1) / count
    deviations = (values - mean[..., None]) * is_known
    squares = deviations**2
    variance, third, fourth = ((squares * factor).sum(axis=-1) / count for factor in (1, deviations, squares))
    spread = np.where(variance < 1, np.inf, variance)
    return np.stack([mean, variance, third / spread**1.5, fourth / spread**2], axis=-1)
