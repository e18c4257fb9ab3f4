"""Calls lifted out of their recordings, and set down as other birds and recorders would give them.

All power here is over its own recording's floor, so that any call can be added to any background.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter
from scipy.signal import lfilter

from aru.audio.windows import Floats
from aru.detectors.protonet.encoder import MAX_LEVEL_DB
from aru.detectors.protonet.training.sounds import Sound, Utterance
from aru.model.spectrogram import BAND_EDGE_BINS, BANDS

PITCH_STEPS_PER_OCTAVE = 48
LONGEST_FRAMES = 110
# Notes that are closer than this also count together, as a phrase.
_PAUSE_FRAMES = 20
_MIN_PROMINENCE_DB = 11
_MIN_BACKGROUND_FRAMES = 200
# Tone controls at seven places across the bands.
_TONE_CONTROLS = np.array(
    [np.interp(range(BANDS), np.linspace(0, BANDS - 1, 7), unit_row) for unit_row in np.eye(7)]
)
# The power of steady noise, with a mean of 1.
_GRAIN = np.random.default_rng(0).gamma(2.5, 1 / 2.5, (4000, BANDS)).astype(np.float32)


class LiftedCall(NamedTuple):
    # Its whole recording, as it was and without the steady noise.
    power: Floats
    clean_power: Floats
    first: int
    frames: int
    band: int
    prominence_db: float
    # The class of a timed call, or else the species.
    voice: str


class Placing(NamedTuple):
    """Where a call goes in an example of `total_frames`, and how it is changed."""

    total_frames: int
    first: int
    frames: int
    speed: float
    pitch_steps: int


def lifted_calls(sound: Sound) -> Iterator[LiftedCall]:
    floor = _floor(sound.bands)
    power = sound.bands / floor
    smooth = uniform_filter(power, (5, 1))
    noise = 1.3 * np.sort(smooth, axis=0)[len(smooth) // 4].clip(1e-3)
    clean_power = power * np.clip(1 - 1.8 / uniform_filter(power / noise, 3).clip(1e-3), 0, 1) ** 2
    smooth = uniform_filter(clean_power, (3, 1))
    marks = (
        [utterance for utterance in sound.utterances if utterance.label]
        if sound.is_timed
        else _with_phrases(sound.utterances)
    )
    for mark in marks:
        peaks = smooth[mark.first : mark.end].max(axis=0).clip(0)
        # Between the loudest band and the most prominent. The lowest holds mostly rumble.
        band = 1 + int((peaks * floor**0.4)[1:].argmax())
        if (prominence_db := float(10 * np.log10(peaks[band] + 1))) >= _MIN_PROMINENCE_DB:
            span = mark.first, mark.end - mark.first
            yield LiftedCall(power, clean_power, *span, band, prominence_db, mark.label or sound.species)


def _floor(bands: Floats) -> Floats:
    lows = np.sort(bands, axis=0)[len(bands) // 4]
    # A codec leaves some bands all but empty.
    return np.asarray(lows + 1e-7 * lows.max())


def _with_phrases(notes: Sequence[Utterance]) -> list[Utterance]:
    phrases: list[Utterance] = []
    for note in sorted(notes, key=lambda note: note.first):
        is_near = phrases and note.first - phrases[-1].end < _PAUSE_FRAMES
        if is_near and note.end - phrases[-1].first <= LONGEST_FRAMES:
            note = Utterance(phrases.pop().first, note.end)
        phrases.append(note)
    return list(dict.fromkeys([*notes, *phrases]))


class Mixer:
    def __init__(self, sounds: Sequence[Sound], calls: Sequence[LiftedCall]) -> None:
        self._calls = calls
        self._steady: list[Floats] = []
        self._lively: list[Floats] = []
        self._noises: list[Floats] = []
        for sound in (sound for sound in sounds if len(sound.bands) > _MIN_BACKGROUND_FRAMES):
            power = sound.bands / _floor(sound.bands)
            # How far its busiest band is, on average, over the floor.
            bustle_db = 10 * np.log10(power.mean(axis=0).max())
            if not sound.has_bird:
                self._noises.append(power)
            if bustle_db < 5 and not sound.has_bird:
                self._steady.append(power)
            elif bustle_db < (11 if sound.has_bird else 13):
                self._lively.append(power)

    def no_call(self, rng: Generator, frames: int) -> Floats:
        power = _excerpt(rng, self._noises if rng.random() < 0.6 else self._steady, frames)
        return _levels_db(power, floor_share=1)

    def example(self, rng: Generator, call: LiftedCall, placing: Placing) -> Floats:
        """In dB over the floor."""
        start = call.first + rng.normal(0, 0.05 * call.frames + 0.3)
        times = start + (np.arange(placing.total_frames) - placing.first) * placing.speed
        shift = _pitch_shift(placing.pitch_steps)
        if abs(placing.pitch_steps) < 8 and rng.random() < 0.3:
            # In its own background, with noise in the bands that the shift leaves empty.
            emptied = (1 - shift.sum(axis=0)).clip(1e-3)
            power = _at_times(call.power, times) @ shift + emptied * _excerpt(rng, [], len(times))
        else:
            power = self._elsewhere(rng, call, placing, _at_times(call.clean_power, times) @ shift)
        # A bird that goes on calling lifts the floor.
        return _levels_db(power, floor_share=0.8 * rng.random() ** 2)

    def _elsewhere(self, rng: Generator, call: LiftedCall, placing: Placing, power: Floats) -> Floats:
        band = int(_pitch_shift(placing.pitch_steps)[call.band].argmax())
        if rng.random() < 0.15:
            power = _cut_out(power, placing)
        if rng.random() < 0.7:
            prominence_db = rng.uniform(13, max(call.prominence_db + 5, 19))
        else:
            prominence_db = max(15, call.prominence_db + rng.uniform(-6, 5))
        # Distance takes more of the top, and no two microphones or floors are alike.
        tone_db = (rng.normal(0, 3, 7) + np.linspace(0, rng.normal(-3, 7), 7)) @ _TONE_CONTROLS
        power *= 10 ** ((tone_db - tone_db[band] + prominence_db - call.prominence_db) / 10)
        if rng.random() < 0.5:
            power += _echo(rng, power)
        # A busy background would mask a faint call.
        is_steady = prominence_db < 19 or rng.random() < 0.6
        power += _excerpt(rng, self._steady if is_steady else self._lively, len(power))
        if rng.random() < 0.25:
            other = self._calls[int(rng.integers(len(self._calls)))]
            over_db = rng.uniform(-22, -8) if abs(other.band - band) < 12 else rng.uniform(-15, 5)
            times = other.first - rng.uniform(0, len(power)) + np.arange(len(power))
            gain_db = min(prominence_db + over_db - other.prominence_db, 3)
            power += _at_times(other.clean_power, times) * 10 ** (gain_db / 10)
        return power


def _levels_db(power: Floats, floor_share: float) -> Floats:
    levels_db = 10 * np.log10(power + 1e-3)
    floor_db = floor_share * np.sort(levels_db, axis=0)[len(power) // 4]
    return np.asarray(np.clip(levels_db - floor_db, 0, MAX_LEVEL_DB), np.float32)


def _excerpt(rng: Generator, pool: Sequence[Floats], frames: int) -> Floats:
    """From an empty pool, steady noise whose lower quartile is about 1."""
    power, gain = (pool[int(rng.integers(len(pool)))], 1) if pool else (_GRAIN, 2)
    return gain * _at_times(power, rng.uniform(0, len(power)) + np.arange(frames))


def _at_times(power: Floats, times: NDArray[np.floating]) -> Floats:
    """The nearest frames. Beyond either end the recording is mirrored."""
    last = len(power) - 1
    return np.asarray(power[last - np.abs(np.rint(times).astype(int) % (2 * last) - last)])


@cache
def _pitch_shift(steps: int) -> Floats:
    """(band before, band after): the share of the second that the first comes to cover."""
    edges, moved = BAND_EDGE_BINS, BAND_EDGE_BINS[:, None] * 2 ** (steps / PITCH_STEPS_PER_OCTAVE)
    shared = np.minimum(moved[1:], edges[1:]) - np.maximum(moved[:-1], edges[:-1])
    return np.asarray(shared.clip(0) / np.diff(edges), np.float32)


def _cut_out(power: Floats, placing: Placing) -> Floats:
    """Without its neighbours, as a bird that calls once or a clip that was cut tight."""
    into = np.arange(len(power)) - placing.first
    beyond = np.maximum(-into, into - placing.frames) - 4
    return np.asarray(power * 10 ** (-0.4 * beyond.clip(0, 20))[:, None], np.float32)


def _echo(rng: Generator, power: Floats) -> Floats:
    kept = np.exp(-1 / 2 ** rng.uniform(0.5, 3.7))
    tail = lfilter([0, 1 - kept], [1, -kept], power, axis=0) * 10 ** rng.uniform(-1.3, 0.2)
    return np.asarray(tail * _excerpt(rng, [], len(power)) / 2, np.float32)
