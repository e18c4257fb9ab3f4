"""The forest's input: AMPS and floor-relative features of each window of a stream."""

import numpy as np

from aru.audio.windows import Floats, window_count
from aru.detectors.forest import amps, relative
from aru.model.feature_settings import spectrogram_settings
from aru.model.spectrogram import BANDS, SpectrumStream, band_power

NAMES = amps.NAMES + relative.NAMES
FOREST_HOP_FRAMES = amps.FRAMING.frames_per_hop
WINDOW_FRAMES = 2 * FOREST_HOP_FRAMES
# Large enough to spread the overhead of NumPy's calls, and small enough to fit in the processor's cache.
_HOPS_AT_ONCE, _WINDOWS_AT_ONCE = 5, 20
SETTINGS = {
    **spectrogram_settings(amps.FRAMING),
    "band_limit_bins": [amps.BAND_LIMIT.start, amps.BAND_LIMIT.stop],
    "gate_share": amps.GATE_SHARE,
    "gate_step_frames": amps.GATE_STEP_FRAMES,
    "filter_edge_bins": amps.FILTER_EDGE_BINS.tolist(),
    "kept_filters": amps.KEPT_FILTERS,
    "reduction_frames": amps.REDUCTION_FRAMES,
    "envelope_bins": [[bins.start, bins.stop] for bins in amps.ENVELOPE_BINS],
    "rolloff_share": amps.ROLLOFF_SHARE,
    "am_range_hz": [amps.AM_MIN_HZ, amps.AM_MAX_HZ],
    "am_prominence_range": [amps.AM_MIN_PROMINENCE, amps.AM_MAX_PROMINENCE],
    "am_min_depth": amps.AM_MIN_DEPTH,
    "pitch_threshold": amps.PITCH_THRESHOLD,
    "pitch_lags": amps.PITCH_LAGS,
    "pitch_lags_per_sample": amps.LAGS_PER_SAMPLE,
    "band_groups": relative.GROUPS,
    "ridge_bands": relative.RIDGE_BANDS,
    "noise_peak_db": relative.NOISE_PEAK_DB,
}


class ForestInput:
    """Gives a row of features for each window."""

    def __init__(self) -> None:
        self._spectra = SpectrumStream(amps.FRAMING, _HOPS_AT_ONCE)
        self._amps = amps.AmpsFrames()
        self._frames = np.empty((0, BANDS + amps.AmpsFrames.COLUMNS), np.float32)
        self._windows = 0

    def push(self, samples: Floats) -> Floats:
        self._frames = np.concatenate([self._frames, *map(self._measured, self._spectra.push(samples))])
        return self._take_windows(max(0, len(self._frames) // FOREST_HOP_FRAMES - 1))

    def finish(self) -> Floats:
        if len(power := self._spectra.finish()) or not len(self._frames):
            rest = power if len(power) else np.zeros((1, power.shape[1]), np.float32)
            self._frames = np.concatenate([self._frames, self._measured(rest)])
        return self._take_windows(window_count(self._spectra.samples) - self._windows)

    def _measured(self, power: Floats) -> Floats:
        return np.hstack([10 * np.log10(band_power(power)), self._amps.push(power)])

    def _take_windows(self, count: int) -> Floats:
        features = np.empty((count, len(NAMES)), np.float32)
        for first in range(0, count, _WINDOWS_AT_ONCE):
            starts = FOREST_HOP_FRAMES * np.arange(first, min(count, first + _WINDOWS_AT_ONCE))[:, None]
            # A short window repeats its frames: padding with silence would pull its floor down to nothing.
            frames = self._frames[starts + np.arange(WINDOW_FRAMES) % (len(self._frames) - starts)]
            windows = np.ascontiguousarray(frames.swapaxes(1, 2))
            parts = amps.amps_features(windows[:, BANDS:]), relative.relative_features(windows[:, :BANDS])
            features[first : first + len(starts)] = np.hstack(parts)
        self._frames = self._frames[count * FOREST_HOP_FRAMES :]
        self._windows += count
        return features


def window_features(samples: Floats) -> Floats:
    """A row per window of a whole recording."""
    stream = ForestInput()
    return np.concatenate([stream.push(samples), stream.finish()])
