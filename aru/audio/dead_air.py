"""Telling sound from dead air: zeros, one fixed value, a flickering last bit, or NaN."""

import itertools
import math
from collections import deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from aru.audio.samples import Samples, to_floats
from aru.audio.source import Portion
from aru.audio.windows import HOP_S

# Within a 16-bit step of full scale.
CLIPPING_LEVEL = 1 - 2**-15
# A last bit that flickers gives three values, which span two steps of 16 bits or of 24.
_FLICKER_VALUES = 3
_WIDEST_FLICKER = 2 * 2**-15
_NARROWEST_FLICKER = 2 * 2**-23
# Half a second counts as clipped if this share of its samples are at full scale.
_CLIPPED_SHARE = 0.01
# A last piece shorter than this is too short to be called dead by itself.
_MIN_JUDGED_S = 0.05


class Health(NamedTuple):
    """How much of a source was clipped, and which of its channels were dead."""

    clipped_s: float = 0
    # The channels that were dead for most of the time in which another had sound, counted from 1.
    dead_channels: tuple[int, ...] = ()


def has_signal(mono: Samples) -> bool:
    """Whether a channel holds sound. Even the quietest place moves a microphone more than this needs."""
    sound = to_floats(mono)
    sound = sound[np.isfinite(sound)]
    span = float(sound.max()) - float(sound.min()) if len(sound) else 0
    return span > _WIDEST_FLICKER or (span > _NARROWEST_FLICKER and len(np.unique(sound)) > _FLICKER_VALUES)


class DeadAir:
    """Judges each half second of each channel, and so divides a source into time heard, lost and skipped."""

    def __init__(self, rate_hz: int, channels: Sequence[int], gaps: Sequence[Portion] = ()) -> None:
        # For each half second so far, the channels that had a signal. The caller takes them away.
        self.live: deque[list[int]] = deque()
        self._rate_hz = rate_hz
        self._channels = channels
        self._gaps = gaps
        self._held: Samples = np.empty(0)
        self._last_live: list[int] = []
        self._hops = self._frames = self._past_gaps = self._clipped_frames = self._live_frames = 0
        self._dead_frames = dict.fromkeys(channels, 0)

    @property
    def health(self) -> Health:
        dead = (channel for channel, frames in self._dead_frames.items() if 2 * frames > self._live_frames)
        return Health(self._clipped_frames / self._rate_hz, tuple(dead))

    def push(self, block: Samples) -> list[Portion]:
        held, edges = np.concatenate([self._held, block]) if len(self._held) else block, [0]
        while (edge := int((self._hops + len(edges)) * HOP_S * self._rate_hz) - self._frames) <= len(held):
            edges.append(edge)
        self._held = held[edges[-1] :]
        return self._judge(held[: edges[-1]], edges)

    def finish(self) -> list[Portion]:
        return self._judge(self._held, [0, len(self._held)])

    def _judge(self, samples: Samples, edges: list[int]) -> list[Portion]:
        if not len(samples):
            return []
        # The extremes settle nearly every case, and cost far less than a look at each sample.
        extremes = [
            [
                to_floats(way.reduceat(samples[:, channel - 1], edges[:-1])).tolist()
                for way in (np.minimum, np.maximum)
            ]
            for channel in self._channels
        ]
        portions: list[Portion] = []
        for index, (start, end) in enumerate(itertools.pairwise(edges)):
            live, is_clipped = [], False
            for channel, (lows, highs) in zip(self._channels, extremes, strict=True):
                low, high, mono = lows[index], highs[index], samples[start:end, channel - 1]
                is_brief = end - start < _MIN_JUDGED_S * self._rate_hz and channel in self._last_live
                if _WIDEST_FLICKER < high - low < math.inf or is_brief or (low != high and has_signal(mono)):
                    live.append(channel)
                    is_clipped = is_clipped or (max(high, -low) >= CLIPPING_LEVEL and _is_clipped(mono))
            self._note(live, is_clipped, end - start)
            for portion in self._divide(self._frames - (end - start), self._frames, bool(live)):
                if portions and portions[-1].kind == portion.kind:
                    portion = portion._replace(start_frame=portions.pop().start_frame)
                portions.append(portion)
        return portions

    def _note(self, live: list[int], is_clipped: bool, frames: int) -> None:
        self.live.append(live)
        self._last_live = live
        self._hops += 1
        self._frames += frames
        self._clipped_frames += frames * is_clipped
        if live:
            self._live_frames += frames
            for channel in self._dead_frames.keys() - live:
                self._dead_frames[channel] += frames

    def _divide(self, start: int, end: int, is_live: bool) -> Iterator[Portion]:
        """Split a half second into portions: the source's known gaps, and the rest as heard or lost."""
        gap = self._next_gap()
        # An AudioMoth stores the ends of a stretch that it skips as zeros.
        silent_kind = gap.kind if gap and gap.start_frame < end else "lost"
        while start < end:
            if (gap := self._next_gap()) and gap.start_frame <= start:
                portion = Portion(start, min(end, gap.end_frame), gap.kind)
                self._past_gaps += gap.end_frame <= end
            else:
                until = min(end, gap.start_frame) if gap else end
                portion = Portion(start, until, "heard" if is_live else silent_kind)
            yield portion
            start = portion.end_frame

    def _next_gap(self) -> Portion | None:
        return self._gaps[self._past_gaps] if self._past_gaps < len(self._gaps) else None


def _is_clipped(mono: Samples) -> bool:
    levels = np.abs(to_floats(mono))
    is_full = levels >= CLIPPING_LEVEL
    if levels.max() > 1:
        # Floats can go past full scale unharmed, so there only a flat top shows clipping.
        is_full = (levels[1:] == levels.max()) & (mono[1:] == mono[:-1])
    return bool(np.mean(is_full) >= _CLIPPED_SHARE)
