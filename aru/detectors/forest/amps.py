"""The thesis's 11 AMPS features: amplitude modulation, pitch and spectral shape."""

import numpy as np

from aru.audio.windows import Floats
from aru.detectors.forest.modulation import Doubles, modulation
from aru.detectors.forest.pitch import PitchTracker
from aru.detectors.forest.preprocessing import BAND_LIMIT, NoiseReducer, active_frames
from aru.detectors.spectrogram import BAND_HZ, BIN_FREQUENCIES_HZ, SILENT_POWER, Framing, bins_between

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
    variance, third, fourth = ((squares * each).sum(axis=-1) / count for each in (1, deviations, squares))
    spread = np.where(variance < 1, np.inf, variance)
    return np.stack([mean, variance, third / spread**1.5, fourth / spread**2], axis=-1)
