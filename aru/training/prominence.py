"""What stands out of a recording's own background, frame by frame."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from aru.audio.windows import RATE_HZ, Floats
from aru.model.spectrogram import BAND_EDGE_BINS, BANDS, Framing, band_power

# Training labels each frame of this length.
LABEL_FRAME_SAMPLES = 200
LABEL_FRAMES_PER_S = RATE_HZ // LABEL_FRAME_SAMPLES
_FRAMING = Framing(2 * LABEL_FRAME_SAMPLES, LABEL_FRAME_SAMPLES)
# Steady noise seldom rises this far over its own lower quartile.
_CLEAR_RATIO = 8
# Each band's width, less the lowest bands' rumble.
_LOUDNESS_WEIGHTS = np.diff(BAND_EDGE_BINS) * np.minimum(np.arange(1, BANDS + 1) / 5, 1) ** 2


def smooth_bands(samples: Floats) -> Floats:
    """Band power, a row per frame, steadied over three frames."""
    bands = band_power(_FRAMING.power(np.pad(samples, LABEL_FRAME_SAMPLES // 2, "reflect")))
    padded = np.concatenate([bands[:1], bands, bands[-1:]])
    return np.asarray((padded[:-2] + bands + padded[2:]) / 3, np.float32)


def floor_of(bands: Floats) -> Floats:
    """Each band's lower quartile, leaving out digital silence."""
    peaks = bands.max(axis=1)
    sounding = bands[peaks >= 1e-9 * peaks.max()]
    return np.asarray(np.sort(sounding, axis=0)[len(sounding) // 4])


def over_floor(bands: Floats) -> Floats:
    return np.asarray(bands / floor_of(bands))


def leading_band(bands: Floats) -> NDArray[np.intp]:
    """Where each frame's sound is. Prominence alone would pick a faint warbler over a loud duck."""
    floor = floor_of(bands)
    return np.asarray(((bands - 3 * floor) / np.sqrt(floor)).argmax(axis=1))


def prominence_db(bands: Floats) -> Floats:
    over_db = 10 * np.log10(over_floor(bands))
    # Handling noise and gusts lift every band at once, or only the lowest.
    return np.asarray(over_db[:, 2:].max(axis=1) - 0.5 * np.maximum(np.median(over_db, axis=1), 0))


def added_power(bands: Floats) -> Floats:
    """The power of what is clear of the background."""
    return np.asarray((bands * (bands > _CLEAR_RATIO * floor_of(bands))) @ _LOUDNESS_WEIGHTS, np.float32)


def loudest(power: Floats) -> NDArray[np.bool_]:
    return np.asarray(power > np.percentile(power, 98) / 10)


def likely_calls(pieces: Iterable[Floats]) -> NDArray[np.bool_]:
    """Guess in which frames the bird calls, which a clip label does not say. `pieces` hold the clip's bands.

    The guess is its most prominent sounds, which are the whistles, and its loudest, which include the quacks.
    """
    heights_db, power = np.hstack([(prominence_db(bands), added_power(bands)) for bands in pieces])
    top_db = np.percentile(heights_db, 98)
    prominent = heights_db >= max(0.7 * top_db, min(top_db, 12.0))
    return np.asarray(prominent | (loudest(power) & (heights_db >= 10)))
