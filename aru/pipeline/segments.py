"""From window scores to the stretches of audio that are kept.

Windows and padding are whole hops, so each hop is kept or dropped whole. It is kept if it lies in a flagged
window or in the padding of one, and is decided as soon as the last window that could reach it is scored.
By then both windows that cover it have their verdict on speech, and it is muted if either holds any.
"""

import random
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from operator import itemgetter

import numpy as np

from aru.audio.samples import Samples
from aru.audio.windows import HOP_S
from aru.labels.cover import Cover
from aru.pipeline.padding import PADDING_HOPS, REACH_WINDOWS, WINDOW_HOPS

MAX_SEGMENT_S = 60.0
# BirdNET-Analyzer passes over a shorter clip.
MIN_SEGMENT_S = 1
MAX_SEGMENT_HOPS = round(MAX_SEGMENT_S / HOP_S)
# The audit keeps or drops this much at a time, which is long enough to judge by ear.
AUDIT_STRETCH_S = 5
_AUDIT_HOPS = round(AUDIT_STRETCH_S / HOP_S)


@dataclass(frozen=True, slots=True)
class SegmentAudio:
    """More audio for the segment that began at `start_s`, with that segment's best window so far."""

    start_s: float
    score: float
    samples: Samples
    is_audit: bool = False
    label: str = ""
    # Whether the samples are silence, in place of speech.
    is_muted: bool = False
    channel: int = 1


@dataclass(frozen=True, slots=True)
class Muted:
    """A hop that holds speech, whether or not it is kept."""

    frames: int
    start_s: float


@dataclass(frozen=True, slots=True)
class SegmentEnd:
    """A segment is whole: it is all the audio kept since the one before."""

    start_s: float
    end_s: float
    score: float
    is_audit: bool = False
    label: str = ""
    channel: int = 1


class Segmenter:
    """Turns scores into segments, and holds only the audio that is still undecided.

    For an audit it also keeps a random share of the rest.
    """

    def __init__(
        self,
        rate_hz: int,
        threshold: float = 0,
        audit_share: float = 0,
        draw: Callable[[], float] = random.random,
        muted_by_recorder: Cover | None = None,
    ) -> None:
        self._muted_by_recorder = muted_by_recorder or Cover(())
        self._draw = draw
        self._rate_hz = rate_hz
        self._threshold = threshold
        self._audit_share = audit_share
        self._is_drawn = False
        self._undecided: deque[Samples] = deque()
        self._decided_frames = 0
        self._hop = -PADDING_HOPS
        self._in_reach: deque[tuple[float, str, int]] = deque(maxlen=REACH_WINDOWS)
        # Whether there is speech in the windows that cover the hop to be decided, and then those in its
        # padding.
        self._speech = deque([False] * (WINDOW_HOPS + PADDING_HOPS), WINDOW_HOPS + PADDING_HOPS)
        self._open: SegmentEnd | None = None
        self._open_hops = 0

    def hear(self, block: Samples) -> None:
        if len(block):
            self._undecided.append(block)

    def judge(
        self, score: float | None, label: str = "", is_speech: bool = False, channel: int = 1
    ) -> Iterator[SegmentAudio | Muted | SegmentEnd]:
        """Take the next window's score, or None if there is no window."""
        self._in_reach.append((-1.0 if score is None else score, label, channel))
        self._speech.append(is_speech)
        if self._hop % _AUDIT_HOPS == 0:
            self._is_drawn = self._draw() < self._audit_share
        self._hop += 1
        start_s = self._decided_frames / self._rate_hz
        pieces = self._take_until(int(self._hop * HOP_S * self._rate_hz))
        if is_muted := any(islice(self._speech, WINDOW_HOPS)) or self._came_muted(start_s, pieces):
            pieces = [np.zeros_like(piece) for piece in pieces]
            yield Muted(sum(map(len, pieces)), start_s)
        best, label, channel = max(self._in_reach, key=itemgetter(0))
        is_flagged = best >= self._threshold
        is_audit = self._is_drawn and not is_flagged
        goes_on = self._open and (is_audit if self._open.is_audit else is_flagged)
        if not goes_on or (self._open_hops >= MAX_SEGMENT_HOPS and self._can_cut(pieces, is_audit)):
            yield from self._close()
        if pieces and (is_flagged or is_audit):
            so_far = self._open or SegmentEnd(start_s, start_s, 0.0, is_audit, label, channel)
            if best <= so_far.score:
                best, label, channel = so_far.score, so_far.label, so_far.channel
            end_s = self._decided_frames / self._rate_hz
            self._open = SegmentEnd(so_far.start_s, end_s, best, is_audit, label, channel)
            self._open_hops += 1
            for piece in pieces:
                yield SegmentAudio(so_far.start_s, best, piece, is_audit, label, is_muted, channel)

    def finish(self) -> Iterator[SegmentAudio | Muted | SegmentEnd]:
        while self._undecided:
            # Resampling can round away the last few frames. They share the last window's verdict.
            yield from self.judge(None, is_speech=self._speech[-1])
        yield from self._close()

    def _came_muted(self, start_s: float, pieces: list[Samples]) -> bool:
        muted = self._muted_by_recorder
        return (
            bool(muted.spans)
            and muted.seconds(start_s, start_s + HOP_S) > HOP_S / 2
            and not any(map(np.any, pieces))
        )

    def _can_cut(self, pieces: list[Samples], is_audit: bool) -> bool:
        """Whether a long segment can be cut before these pieces, and leave enough for another."""
        reaching_on = islice(self._in_reach, round(MIN_SEGMENT_S / HOP_S) - 1, None)
        is_kept_on = is_audit or any(score >= self._threshold for score, *_ in reaching_on)
        return is_kept_on and sum(map(len, [*pieces, *self._undecided])) >= MIN_SEGMENT_S * self._rate_hz

    def _take_until(self, frame: int) -> list[Samples]:
        pieces = []
        while self._undecided and (wanted := frame - self._decided_frames) > 0:
            block = self._undecided.popleft()
            if len(block) > wanted:
                self._undecided.appendleft(block[wanted:])
            pieces.append(block[:wanted])
            self._decided_frames += len(pieces[-1])
        return pieces

    def _close(self) -> Iterator[SegmentEnd]:
        if self._open:
            yield self._open
        self._open, self._open_hops = None, 0
