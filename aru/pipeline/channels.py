"""From all of a source's channels to one verdict for each window. No channel is ever mixed with another."""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from aru.audio.dead_air import DeadAir
from aru.audio.samples import Samples
from aru.audio.source import Portion
from aru.audio.windows import HOP_S
from aru.model.interface import SPEECH_THRESHOLD, Call, Model
from aru.pipeline.scoring import ScoreStream, Window
from aru.pipeline.speech import with_speech

# A window, and whether it holds speech.
JudgedWindow = tuple[Window, bool]

# What a channel's scorer hears before the first window that counts, so that it knows the background.
_LEAD_S = 3
# Two channels report one call within a few windows of each other.
_REMEMBERED_CALLS = 64


def scored_channels(channels: int, channel: int | None) -> Sequence[int]:
    return [channel] if channel else range(1, channels + 1)


class ChannelStream:
    """Gives each window the highest score among the live channels, or that of the one that was chosen.

    Speech is listened for in every channel. One channel is scored from the start, and each of the others from
    where it first holds anything but zeros or that channel's samples, so a copy costs nothing.
    """

    def __init__(
        self,
        model: Model,
        rate_hz: int,
        channels: int,
        channel: int | None,
        *,
        speech_model: Model | None = None,
        gaps: Sequence[Portion] = (),
    ) -> None:
        self.dead_air = DeadAir(rate_hz, scored_channels(channels, channel), gaps)
        self._rate_hz = rate_hz
        self._speech_threshold = float(speech_model.file.settings[SPEECH_THRESHOLD]) if speech_model else None
        self._first = channel or 1
        model = with_speech(model, speech_model)
        self._scorers = {self._first: _ChannelScorer(ScoreStream(model, rate_hz))}
        # Beside a chosen channel, the others matter only for speech.
        self._others_model = speech_model if channel else model
        self._unscored = [other for other in range(1, channels + 1) if other != self._first]
        self._given_windows = self._frames = 0
        # The end of what has come so far, while any channel is unscored.
        self._recent: list[Samples] = []

    def push(self, block: Samples) -> tuple[list[Portion], list[JudgedWindow]]:
        portions = self.dead_air.push(block)
        for channel, scorer in self._scorers.items():
            scorer.push(block[:, channel - 1])
        if self._unscored and self._others_model:
            self._begin_others(block, self._others_model)
        return portions, self._ready()

    def finish(self) -> tuple[list[Portion], list[JudgedWindow]]:
        portions = self.dead_air.finish()
        for channel, scorer in self._scorers.items():
            scorer.finish()
            if channel != self._first:
                # A channel that began later can round to one window fewer. In doubt, it is muted.
                scorer.windows.append(Window(0, 0, 0))
        return portions, self._ready()

    def _begin_others(self, block: Samples, model: Model) -> None:
        self._recent.append(block)
        self._frames += len(block)
        for channel in self._unscored:
            samples = block[:, channel - 1]
            if (is_new := (samples != block[:, self._first - 1]) & (samples != 0)).any():
                frame = self._frames - len(block) + int(is_new.argmax())
                self._scorers[channel] = self._begin(model, channel, frame)
        self._unscored = [channel for channel in self._unscored if channel not in self._scorers]
        while sum(map(len, self._recent[1:])) >= (_LEAD_S + 1) * self._rate_hz:
            del self._recent[0]

    def _begin(self, model: Model, channel: int, frame: int) -> "_ChannelScorer":
        """Start scoring a channel a little before `frame`.

        The start depends on nothing else, so the size of the blocks changes no score.
        """
        start_s = max(0, int(frame // self._rate_hz) - _LEAD_S)
        first_window = max(0, int(frame / (self._rate_hz * HOP_S)) - 1)
        scorer = _ChannelScorer(
            ScoreStream(model, self._rate_hz), start_s, first_window - round(start_s / HOP_S)
        )
        scorer.windows += [None] * (first_window - self._given_windows)
        heard = np.concatenate([block[:, channel - 1] for block in self._recent])
        scorer.push(heard[int(start_s * self._rate_hz) - (self._frames - len(heard)) :])
        return scorer

    def _ready(self) -> list[JudgedWindow]:
        judged, live_hops = [], self.dead_air.live
        while all(scorer.windows for scorer in self._scorers.values()):
            taken = ((channel, scorer.windows.popleft()) for channel, scorer in self._scorers.items())
            windows = {channel: window for channel, window in taken if window}
            # A window is two hops, and the last may be less.
            live = {*live_hops.popleft(), *(live_hops[0] if live_hops else ())}
            judged.append((self._best(windows, live), self._has_speech(windows)))
        self._given_windows += len(judged)
        return judged

    def _best(self, windows: dict[int, Window], live: set[int]) -> Window:
        first = windows[self._first]
        if not (rivals := sorted(live & windows.keys(), key=lambda channel: -windows[channel].score)):
            return replace(first, score=0.0, calls=(), channel=self._first)
        best = windows[rivals[0]]
        if len(windows) == 1 == rivals[0]:
            return best
        found = (replace(call, channel=channel) for channel in rivals for call in windows[channel].calls)
        speech = max(
            (window.speech for window in windows.values() if window.speech is not None), default=None
        )
        return Window(first.start_s, first.end_s, best.score, best.label, tuple(found), speech, rivals[0])

    def _has_speech(self, windows: dict[int, Window]) -> bool:
        threshold = self._speech_threshold
        return threshold is not None and any(
            window.speech is None or window.speech >= threshold for window in windows.values()
        )


class CallFilter:
    """Takes out the calls that another channel has already given."""

    def __init__(self, threshold: float) -> None:
        self._threshold = threshold
        self._calls: deque[Call] = deque(maxlen=_REMEMBERED_CALLS)

    def apply(self, window: Window) -> Window:
        return replace(window, calls=tuple(filter(self._is_new, window.calls))) if window.calls else window

    def _is_new(self, call: Call) -> bool:
        """Whether to report a call.

        A second microphone's copy is dropped, unless the first was too faint to count and this one is
        clearer.
        """
        is_repeat = any(
            other.channel != call.channel
            and other.label == call.label
            and max(other.start_s, call.start_s) < min(other.end_s, call.end_s)
            and other.score >= min(call.score, self._threshold)
            for other in self._calls
        )
        if not is_repeat:
            self._calls.append(call)
        return not is_repeat


class _ChannelScorer:
    """One channel's windows, with None for those before it was scored."""

    def __init__(self, stream: ScoreStream, start_s: float = 0, lead_windows: int = 0) -> None:
        self.windows: deque[Window | None] = deque()
        self._stream = stream
        self._start_s = start_s
        self._lead_windows = lead_windows

    def push(self, samples: Samples) -> None:
        self._take(self._stream.push(samples))

    def finish(self) -> None:
        self._take(self._stream.finish())

    def _take(self, windows: list[Window]) -> None:
        self.windows += map(self._with_true_calls, windows[self._lead_windows :])
        self._lead_windows = max(0, self._lead_windows - len(windows))

    def _with_true_calls(self, window: Window) -> Window:
        if not (window.calls and (shift_s := self._start_s)):
            return window
        calls = (replace(c, start_s=c.start_s + shift_s, end_s=c.end_s + shift_s) for c in window.calls)
        return replace(window, calls=tuple(calls))
