"""Episodes: a few calls of each of many voices, no two of them heard in the same way."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from aru.audio.windows import Floats
from aru.detectors.protonet.encoder import CONTEXT_FRAMES, ROW_FRAMES
from aru.detectors.protonet.features import MIN_CALL_FRAMES, PART_WEIGHTS, Frames, part_edges
from aru.detectors.protonet.training.calls import LONGEST_FRAMES, Mixer, Placing, lifted_calls
from aru.detectors.protonet.training.sounds import Sound
from aru.errors import AruError

WAYS, EXAMPLES, BACKGROUNDS = 32, 3, 8


class _Size(NamedTuple):
    """An episode holds calls of similar length, so that the network cannot tell them apart by that."""

    shortest: int
    longest: int
    # Those that are embedded, which take in the call's flanks.
    frames: int
    chance: float


_SIZES = (_Size(MIN_CALL_FRAMES, 12, 32, 0.33), _Size(9, 32, 56, 0.42), _Size(25, LONGEST_FRAMES, 144, 0.25))
# Timed calls; calls found in clips of birds; sounds found in other clips.
_TIMED, _FOUND, _NOISE = range(3)
_SOURCE_SHARES = np.array([0.3, 0.64, 0.06])


class Episode(NamedTuple):
    # (example, frame, band), voice by voice, and then the backgrounds.
    levels_db: Floats
    # (example, part, frame): averages embedded frames into each call's parts, and into a mistimed call's.
    pooling: Floats
    mistimed_pooling: Floats
    # A voice may be drawn twice in an episode, and must not then count as its own negative.
    voices: NDArray[np.int32]


class EpisodeMaker:
    def __init__(self, sounds: Sequence[Sound]) -> None:
        found = [(index, call) for index, sound in enumerate(sounds) for call in lifted_calls(sound)]
        self._calls = [call for _, call in found]
        if not any(call.frames <= LONGEST_FRAMES for call in self._calls):
            raise AruError("The recordings hold no calls to learn from. Give some with timed labels.")
        self._mixer = Mixer(sounds, self._calls)
        self._sounds = np.array([index for index, _ in found])
        self._sources = np.array(list(map(_source, sounds)))[self._sounds]
        self._lengths = np.array([call.frames for call in self._calls])
        self._bands = np.array([call.band for call in self._calls])
        self._voices = np.unique([call.voice for call in self._calls], return_inverse=True)[1]
        self._trust = self._trust_in(np.array([call.prominence_db for call in self._calls]))
        self._chances = {size: each for size in _SIZES if (each := self._chances_of(size)).any()}

    def episode(self, rng: Generator) -> Episode:
        size = list(self._chances)[_draw(rng, np.array([size.chance for size in self._chances]), 1)[0]]
        # Voices that share a band can be told apart only by how they sound.
        nearness = np.exp(-np.abs(self._bands - rng.uniform(0, 38)) / 6) + 0.03
        anchors = _draw(rng, self._chances[size] * nearness, WAYS)
        placed = [placed for anchor in anchors for placed in self._placed(rng, anchor, size)]
        examples = [self._mixer.example(rng, self._calls[call], placing) for call, placing in placed]
        examples += [self._mixer.no_call(rng, len(examples[0])) for _ in range(BACKGROUNDS)]

        empty_lengths = rng.integers(size.shortest, size.longest + 1, BACKGROUNDS)
        lengths = np.array([*(placing.frames for _, placing in placed), *empty_lengths])
        firsts = [placing.first - CONTEXT_FRAMES for _, placing in placed]
        starts = np.array([*firsts, *(size.frames - empty_lengths) // 2])
        slips = np.ceil(lengths * rng.uniform(0.6, 0.9, len(starts))) * rng.choice([-1, 1], len(starts))
        return Episode(
            np.array(examples),
            _pooling(starts, lengths, size.frames),
            _pooling(starts + slips.astype(int), lengths, size.frames),
            np.array([*self._voices[anchors].repeat(EXAMPLES), *[-1] * BACKGROUNDS], np.int32),
        )

    def _trust_in(self, prominences_db: NDArray[np.float64]) -> NDArray[np.float64]:
        """A faint call teaches little, and one far under a clip's loudest may be another bird's."""
        loudest_db = np.zeros(self._sounds.max() + 1)
        np.maximum.at(loudest_db, self._sounds, prominences_db)
        under_db = (loudest_db[self._sounds] - prominences_db) * (self._sources != _TIMED)
        return np.asarray(np.exp(-under_db / 12) * np.minimum((prominences_db - 8) / 12, 1))

    def _chances_of(self, size: _Size) -> NDArray[np.float64]:
        """Of each call, such that a voice with many calls is drawn only a little more than one with few."""
        fits = (size.shortest <= self._lengths) & (self._lengths <= size.longest)
        weights = fits * self._trust / np.bincount(self._voices, fits)[self._voices].clip(1) ** 0.7
        totals = np.bincount(self._sources, weights, len(_SOURCE_SHARES))
        return np.asarray(weights * (_SOURCE_SHARES / totals.clip(1e-9))[self._sources])

    def _placed(self, rng: Generator, anchor: int, size: _Size) -> Iterator[tuple[int, Placing]]:
        # Shifted and stretched alike, a voice becomes that of another species.
        pitch_steps, speed = 0.0, 1.0
        if rng.random() > (0.6 if self._sources[anchor] == _TIMED else 0.3):
            lowest, highest = -48 if rng.random() < 0.3 else -20, 14 if self._bands[anchor] < 34 else 2
            pitch_steps, speed = rng.uniform(lowest, highest), 2 ** rng.uniform(-0.35, 0.35)
        for call in (anchor, *self._mates(rng, anchor, size)):
            # Each bird has a pitch and a pace of its own, and each person draws a box differently.
            own_speed = max(speed * 2 ** rng.normal(0, 0.12), self._lengths[call] / size.longest)
            drawn = round(self._lengths[call] / own_speed * 2 ** rng.normal(0, 0.15))
            frames = min(max(drawn, MIN_CALL_FRAMES), size.longest)
            first = CONTEXT_FRAMES + (size.frames - frames - ROW_FRAMES) // 2 + int(rng.integers(ROW_FRAMES))
            own_pitch_steps = round(pitch_steps + rng.normal(0, 2.8))
            yield call, Placing(size.frames + 2 * CONTEXT_FRAMES, first, frames, own_speed, own_pitch_steps)

    def _mates(self, rng: Generator, anchor: int, size: _Size) -> Frames:
        """Calls of the same voice, more often those that are like it and from another recording."""
        calls = np.flatnonzero((self._voices == self._voices[anchor]) & (self._lengths <= 1.2 * size.longest))
        unlikeness = np.abs(np.log(self._lengths[calls] / self._lengths[anchor]))
        unlikeness += np.abs(self._bands[calls] - self._bands[anchor]) / 6
        novelty = np.select([calls == anchor, self._sounds[calls] == self._sounds[anchor]], [0.3, 1], 2)
        weights = self._trust[calls] * novelty * np.exp(-unlikeness * rng.choice([2, 5]))
        return calls[_draw(rng, weights, EXAMPLES - 1)]


def _source(sound: Sound) -> int:
    return _TIMED if sound.is_timed else _FOUND if sound.has_bird else _NOISE


def _draw(rng: Generator, weights: NDArray[np.float64], count: int) -> Frames:
    return rng.choice(len(weights), count, p=weights / weights.sum())


def _pooling(starts: Frames, lengths: Frames, frames: int) -> Floats:
    edges = part_edges(starts, lengths)[..., None]
    firsts, ends = edges[:, :-1].clip(0, frames - 1), edges[:, 1:].clip(1, frames)
    is_inside = (firsts <= np.arange(frames)) & (np.arange(frames) < ends)
    return np.asarray(is_inside / (ends - firsts).clip(1) * PART_WEIGHTS[:, None], np.float32)
