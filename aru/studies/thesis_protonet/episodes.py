"""Episodes: a few classes with six examples each, so that every example is a query to the other five."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.signal import lfilter

from aru.audio.windows import Floats
from aru.detectors.protonet.features import MIN_CALL_FRAMES, PART_WEIGHTS, part_edges
from aru.detectors.protonet.thesis.encoder import CONTEXT_FRAMES
from aru.detectors.protonet.training.sounds import Sound, Utterance
from aru.errors import AruError
from aru.model.spectrogram import BANDS


def at_times(bands: Floats, times: NDArray[np.float64]) -> Floats:
    """The nearest frames, which stretches time. Beyond either end the recording is mirrored."""
    last = len(bands) - 1
    return np.asarray(bands[last - np.abs(np.rint(times).astype(int) % (2 * last) - last)])


def shifted(bands: Floats, up_bands: int) -> Floats:
    last = BANDS - 1
    return bands[:, last - np.abs(np.abs(np.arange(BANDS) - up_bands) - last)] if up_bands else bands


def echoed(rng: Generator, bands: Floats) -> Floats:
    decay = rng.uniform(0.5, 0.9)
    tail = lfilter([0, 1 - decay], [1, -decay], bands, axis=0)
    return np.asarray(bands + rng.uniform(0.1, 1) * tail, np.float32)


def mixed(bands: Floats, noise: Floats, call: slice, snr_db: float) -> Floats:
    """The ratio holds in the band where the call is most prominent."""
    peaks = bands[call].max(axis=0)
    band = (peaks / np.sort(bands[::4], axis=0)[len(bands) // 16]).argmax()
    return np.asarray(bands + noise * (peaks[band] / noise[:, band].mean() / 10 ** (snr_db / 10)), np.float32)


def masked(rng: Generator, bands: Floats, call: slice) -> Floats:
    """A few bands, and a few of the call's frames, sink to the floor."""
    floor, bands = np.sort(bands, axis=0)[len(bands) // 3], bands.copy()
    low, first = rng.integers(BANDS), rng.integers(call.start, call.stop)
    lost = slice(low, low + rng.integers(5))
    bands[:, lost] = floor[lost]
    bands[first : first + rng.integers((call.stop - call.start) // 4 + 1)] = floor
    return bands


def hiss(rng: Generator, frames: int) -> Floats:
    return rng.gamma(3, size=(frames, BANDS)).astype(np.float32)


WAYS, EXAMPLES = 10, 6
# PCEN settles on these frames, which the encoder never sees.
LEAD_FRAMES = 40
# An episode holds calls of like length, so that length gives no class away. Most calls are short.
_LENGTH_RANGES = ((MIN_CALL_FRAMES, 12), (10, 30), (25, 90))
_LENGTH_CHANCES = (0.5, 0.35, 0.15)
# Timed calls; calls found in clips of birds; sounds found in other clips.
_SOURCE_CHANCES = (0.55, 0.35, 0.1)
_NEAREST_CALLS = 10

_Call = tuple[Sound, Utterance]


class ThesisEpisode(NamedTuple):
    # (example, frame, band), class by class. A background class comes last.
    bands: Floats
    # (example, part, frame): averages embedded frames into each call's parts, and into a mistimed call's.
    pooling: Floats
    mistimed_pooling: Floats


class ThesisEpisodeMaker:
    def __init__(self, sounds: Sequence[Sound], augment: bool, background_class: bool) -> None:
        self._augment, self._background_class = augment, background_class
        self._by_label: dict[str, list[_Call]] = defaultdict(list)
        self._anchors: list[list[list[_Call]]] = [[[] for _ in _SOURCE_CHANCES] for _ in _LENGTH_RANGES]
        for sound in sounds:
            source = 0 if sound.is_timed else 1 if sound.has_bird else 2
            for mark in sound.utterances:
                if mark.label:
                    self._by_label[mark.label].append((sound, mark))
                if mark.label or not sound.is_timed:
                    length = min(mark.end - mark.first, _LENGTH_RANGES[-1][1])
                    for anchors, (shortest, longest) in zip(self._anchors, _LENGTH_RANGES, strict=True):
                        anchors[source] += [(sound, mark)] * (shortest <= length <= longest)
        if not any(map(any, self._anchors)):
            raise AruError("The recordings hold no calls to learn from. Give some with timed labels.")
        self._gaps = [gap for sound in sounds if sound.is_timed for gap in _gaps(sound)]
        self._noises = [sound.bands for sound in sounds if not sound.is_timed and not sound.has_bird]
        self._voices = [sound.bands for sound in sounds if sound.utterances and sound.has_bird]

    def episode(self, rng: Generator) -> ThesisEpisode:
        choice = _weighted(rng, _LENGTH_CHANCES, [any(anchors) for anchors in self._anchors])
        anchors, (shortest, longest) = self._anchors[choice], _LENGTH_RANGES[choice]
        margin = 4 + longest // 5
        start, embedded = LEAD_FRAMES + CONTEXT_FRAMES + margin, longest + 2 * margin
        frames = LEAD_FRAMES + 2 * CONTEXT_FRAMES + embedded
        examples, lengths, taken = [], [], set[object]()
        for _ in range(WAYS):
            sound, mark = self._anchor(rng, anchors, taken)
            # Shifted and stretched alike, a class becomes another species.
            shift = int(rng.integers(-8, 5)) if self._augment and rng.random() < 0.6 else 0
            class_speed = 2 ** rng.uniform(-0.4, 0.3) if self._augment else 1.0
            for bands, call in self._classmates(rng, sound, mark):
                speed = class_speed * rng.uniform(0.9, 1.1) if self._augment else 1.0
                length = int(np.clip(round((call.end - call.first) / speed), MIN_CALL_FRAMES, longest))
                jitter = rng.normal(0, 0.06 * length) if self._augment else 0
                times = call.first + jitter + (np.arange(frames) - start) * speed
                excerpt = shifted(at_times(bands, times), shift)
                examples.append(self._varied(rng, excerpt, slice(start, start + length)))
                lengths.append(length)
        for _ in range(EXAMPLES * self._background_class):
            examples.append(self._background(rng, frames))
            lengths.append(int(rng.integers(shortest, longest + 1)))

        length_of = np.array(lengths)
        offsets = np.ceil(length_of * rng.uniform(0.5, 0.8, len(lengths))).astype(int)
        is_early = rng.random(len(lengths)) < 0.5
        return ThesisEpisode(
            np.array(examples, np.float32),
            _pooling(np.full(len(lengths), margin), length_of, embedded),
            _pooling(margin + np.where(is_early, -offsets, offsets), length_of, embedded),
        )

    def _anchor(self, rng: Generator, anchors: list[list[_Call]], taken: set[object]) -> _Call:
        """A call of a class that the episode lacks, unless there are too few classes."""
        for _ in range(20):
            calls = anchors[_weighted(rng, _SOURCE_CHANCES, list(map(bool, anchors)))]
            sound, mark = calls[rng.integers(len(calls))]
            if (mark.label or id(sound)) not in taken:
                break
        taken.add(mark.label or id(sound))
        return sound, mark

    def _classmates(self, rng: Generator, sound: Sound, anchor: Utterance) -> list[tuple[Floats, Utterance]]:
        def unlikeness(mark: Utterance) -> float:
            ratio = (mark.end - mark.first) / (anchor.end - anchor.first)
            return float(abs(np.log(ratio)) + abs(mark.peak_band - anchor.peak_band) / 6)

        if not anchor.label:
            nearest = sorted(sound.utterances, key=unlikeness)[:_NEAREST_CALLS]
            calls = [(sound, mark) for mark in nearest if unlikeness(mark) < 1]
        elif rng.random() < 0.5:
            calls = [(sound, mark) for mark in sound.utterances if mark.label == anchor.label]
        else:
            calls = self._by_label[anchor.label]
        chosen = np.resize(rng.permutation(len(calls)), EXAMPLES)
        return [(calls[index][0].bands, calls[index][1]) for index in chosen]

    def _varied(self, rng: Generator, bands: Floats, call: slice) -> Floats:
        if not self._augment:
            return bands
        if rng.random() < 0.25:
            bands = echoed(rng, bands)
        if rng.random() < 0.6:
            bands = mixed(bands, self._background(rng, len(bands)), call, rng.uniform(4, 30))
        if self._voices and rng.random() < 0.25:
            voice = _excerpt(rng, self._voices, len(bands))
            bands = mixed(bands, voice, call, rng.uniform(12, 30))
        return masked(rng, bands, call) if rng.random() < 0.2 else bands

    def _background(self, rng: Generator, frames: int) -> Floats:
        pools = [pool for pool in (self._gaps, self._gaps, self._noises) if pool]
        if not pools:
            return hiss(rng, frames)
        return _excerpt(rng, pools[rng.integers(len(pools))], frames)


def _weighted(rng: Generator, chances: Sequence[float], is_possible: Sequence[bool]) -> int:
    totals = np.cumsum(np.multiply(chances, is_possible))
    return int(np.searchsorted(totals, rng.random() * totals[-1], "right"))


def _gaps(sound: Sound) -> list[Floats]:
    gaps, free_from = [], 0
    for mark in [*sorted(sound.utterances, key=lambda mark: mark.first), Utterance(len(sound.bands), 0)]:
        if mark.first - free_from >= LEAD_FRAMES:
            gaps.append(sound.bands[free_from : mark.first])
        free_from = max(free_from, mark.end + CONTEXT_FRAMES)
    return gaps


def _excerpt(rng: Generator, pool: Sequence[Floats], frames: int) -> Floats:
    bands = pool[int(rng.integers(len(pool)))]
    return at_times(bands, rng.integers(len(bands)) + np.arange(frames, dtype=float))


def _pooling(starts: np.ndarray, lengths: np.ndarray, frames: int) -> Floats:
    edges = part_edges(starts, lengths)[..., None]
    firsts, ends = edges[:, :-1].clip(0, frames - 1), edges[:, 1:].clip(1, frames)
    is_inside = (firsts <= np.arange(frames)) & (np.arange(frames) < ends)
    return np.asarray(is_inside / (ends - firsts) * PART_WEIGHTS[:, None], np.float32)
