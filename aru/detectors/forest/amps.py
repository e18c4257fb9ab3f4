"""The thesis's 11 AMPS features: amplitude modulation, pitch and spectral shape."""

import numpy as np

from aru.audio.windows import Floats
from aru.detectors.forest.modulation import modulation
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
    centroid_hz = magnitude @ BIN_FREQUENCIES_HZ / (total + np.float32(1e-30))
    return centroid_hz, BIN_FREQUENCIES_HZ[np.argmax(below >= ROLLOFF_SHARE * total[:, None], axis=1)]


def amps_features(frames: Floats) -> list[float]:
    """The features of one window's rows from `AmpsFrames`, in the order of `NAMES`."""
    total, in_band, pitch_hz, centroid_hz, rolloff_hz = frames[:, :5].T
    # A stream has no peak to normalise to, so the window's own loudest frame stands in.
    level = float(np.sqrt(2 * in_band.max() + SILENT_POWER))
    active = active_frames(in_band, total)
    return [
        *modulation(frames[:, 5:], level),
        *moments(pitch_hz[active & ~np.isnan(pitch_hz)]),
        *moments(centroid_hz[active])[:2],
        *moments(rolloff_hz[active])[:2],
    ]


def moments(values_hz: Floats) -> tuple[float, float, float, float]:
    """Mean, variance, skewness and kurtosis. Shape means nothing under 1 Hz of spread, and is then zero."""
    count = len(values_hz)
    if count == 0:
        return 0.0, 0.0, 0.0, 0.0
    mean = float(values_hz.sum(dtype=np.float64)) / count
    deviations = values_hz.astype(np.float64) - mean
    squares = deviations**2
    variance = float(squares.sum()) / count
    if variance < 1:
        return mean, variance, 0.0, 0.0
    skewness = float(squares @ deviations) / count / variance**1.5
    return mean, variance, skewness, float(squares @ squares) / count / variance**2
