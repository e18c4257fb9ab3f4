"""What distance, habitat and recorders do to a sound."""

from typing import NamedTuple, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.random import Generator
from scipy import fft, ndimage

from aru.audio.windows import RATE_HZ, Floats

_TONE_CONTROL_HZ = np.array([0, 250, 600, 1200, 2400, 4000, 6000, 8000])
_LOW_END_DB = np.array([1, 0.7, 0.3, 0, 0, 0, 0, 0])
# Steady noise's power in a bin is exponentially distributed, so its 30th percentile is 0.357 of its mean.
_BACKGROUND_PERCENTILE, _PERCENTILE_OVER_MEAN = 30, 0.357
_FADE_S = 0.014


class Reverb(NamedTuple):
    """Reverberation, as decaying noise."""

    # The time in which it falls by 60 dB, and its energy over that of the direct sound.
    rt60_s: float
    level_db: float

    @classmethod
    def among_trees(cls, rng: Generator) -> Self:
        return cls(10 ** rng.uniform(-1.15, -0.1), rng.uniform(-14, 8))

    @classmethod
    def from_afar(cls, rng: Generator) -> Self:
        return cls(rng.uniform(0.2, 1.5), rng.uniform(-6, 8))

    def response(self, rng: Generator, rate_hz: int = RATE_HZ) -> Floats:
        samples = int(self.rt60_s * rate_hz)
        response = rng.standard_normal(samples, np.float32) * np.logspace(0, -3, samples, dtype=np.float32)
        response *= 10 ** (self.level_db / 20) / np.linalg.norm(response)
        response[0] = 1
        return response


def recoloured(rng: Generator, samples: Floats, echo: Reverb | None = None) -> Floats:
    """The sound as heard through another microphone. An echo that passes its end comes round to its start."""
    gains_db = rng.normal(0, 4, len(_TONE_CONTROL_HZ)) + rng.uniform(-25, 10) * _LOW_END_DB
    gains = np.interp(fft.rfftfreq(len(samples), 1 / RATE_HZ), _TONE_CONTROL_HZ, 10 ** (gains_db / 20))
    spectrum = fft.rfft(samples) * gains.astype(np.float32)
    if echo:
        # What comes from afar has also lost its top.
        spectrum *= np.exp(np.linspace(0, -rng.uniform(0, 2.5), len(spectrum), dtype=np.float32))
        spectrum *= fft.rfft(echo.response(rng), len(samples))
    return np.asarray(fft.irfft(spectrum, len(samples)), np.float32)


def own_background(rng: Generator, clip: Floats, samples: int, frame_samples: int = 256) -> Floats:
    """Steady noise with the spectrum and level of what lies behind a brief call."""
    taper = np.hanning(frame_samples)
    frames = sliding_window_view(clip, frame_samples)[:: frame_samples // 4]
    power = np.abs(fft.rfft(frames * taper)) ** 2 / np.sum(taper**2)
    floor = np.percentile(power, _BACKGROUND_PERCENTILE, axis=0) / _PERCENTILE_OVER_MEAN
    # Smoothing in decibels keeps rumble out of the bins above it.
    amplitudes = np.exp(ndimage.uniform_filter1d(np.log(floor + 1e-30), 5) / 2)
    gains = np.interp(fft.rfftfreq(samples), fft.rfftfreq(frame_samples), amplitudes).astype(np.float32)
    return np.asarray(fft.irfft(fft.rfft(rng.standard_normal(samples, np.float32)) * gains, samples))


def faded_into(
    background: Floats, clip: Floats, start: int, rate_hz: int = RATE_HZ, under: float = 0
) -> Floats:
    """The clip in place of a stretch of the background. A share of its power may go on `under` the clip."""
    to_edge = np.minimum(np.arange(len(clip)), np.arange(len(clip))[::-1])
    share = np.sin(np.pi / 2 * np.minimum(to_edge / (_FADE_S * rate_hz), 1)) ** 2
    sound = background.copy()
    stretch = sound[start : start + len(clip)]
    stretch[:] = np.sqrt(share) * clip + np.sqrt(1 - share * (1 - under)) * stretch
    return sound


def band_passed(samples: Floats, low_hz: float, high_hz: float) -> Floats:
    frequencies_hz = fft.rfftfreq(len(samples), 1 / RATE_HZ)
    gains = np.minimum(frequencies_hz / (low_hz + 1), 1) ** 2 * np.clip(
        (high_hz - frequencies_hz) / 300, 0, 1
    )
    return np.asarray(fft.irfft(fft.rfft(samples) * gains, len(samples)), np.float32)


def recorded(rng: Generator, samples: Floats) -> Floats:
    """The sound at a random gain, which is sometimes far too high or too low."""
    samples = samples / (np.abs(samples).max() + np.float32(1e-20))
    luck = rng.random()
    if luck < 0.04:
        samples = np.clip(samples * 10 ** rng.uniform(0.2, 1.2), -1, 1)
    elif luck < 0.12:
        samples = np.round(samples * 10 ** rng.uniform(1.5, 2.7)) / 2**15
    else:
        samples = samples * 10 ** rng.uniform(-2.5, 0)
    return np.asarray(samples, np.float32)
