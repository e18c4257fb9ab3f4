"""Listening for people: beside a model that cannot, and in every channel that a clip would hold."""

from collections import deque
from collections.abc import Sequence
from typing import Literal

import numpy as np

from aru.audio.samples import AudioFormat, Samples, to_floats
from aru.audio.windows import HOP_S, Floats
from aru.detectors.loading import speech_model_for
from aru.detectors.model import SPEECH_THRESHOLD, Model, Scorer, Verdict, verdict_of
from aru.errors import AruError
from aru.pipeline.scoring import ScoreStream, Window

Speech = Literal["mute", "keep"]
# A window, and whether it holds speech.
Judged = tuple[Window, bool]

# In doubt, a window is muted.
_UNKNOWN_SCORE = 1.0
# What a channel's scorer hears before the first window that counts, so that it knows the background.
_LEAD_S = 3


def judging_stream(
    model: Model, audio: AudioFormat, channel: int, speech: Speech
) -> "_SpeechStream | _DeafStream":
    """Its `push` takes a block, and the same block's scored channel as floats."""
    if speech == "keep":
        return _DeafStream(ScoreStream(model, audio.rate_hz))
    if speech == "mute":
        return _SpeechStream(model, speech_model_for(model), audio, channel)
    raise AruError(f"There is no speech setting {speech!r}. Give 'mute' or 'keep'.")


class _DeafStream:
    def __init__(self, scored: ScoreStream) -> None:
        self._scored = scored

    def push(self, _block: Samples, mono: Floats) -> list[Judged]:
        return [(window, False) for window in self._scored.push(mono)]

    def finish(self) -> list[Judged]:
        return [(window, False) for window in self._scored.finish()]


class _SpeechStream:
    """Gives each window of the scored channel once it is known whether any channel holds speech there.

    Another channel is scored from where it first differs from the scored one, so a copy costs nothing.
    """

    def __init__(self, model: Model, speech_model: Model, audio: AudioFormat, channel: int) -> None:
        scored_model = model if model is speech_model else _Pair(model, speech_model)
        self._scored = ScoreStream(scored_model, audio.rate_hz)
        self._speech_model = speech_model
        self._threshold = float(speech_model.file.settings[SPEECH_THRESHOLD])
        self._rate_hz = audio.rate_hz
        self._column = channel - 1
        self._copies = [column for column in range(audio.channels) if column != self._column]
        self._others: dict[int, _OtherChannel] = {}
        self._waiting: deque[Window] = deque()
        self._given_windows = self._frames = 0
        # The end of what the copies have held so far.
        self._recent: Floats = np.empty(0, np.float32)

    def push(self, block: Samples, mono: Floats) -> list[Judged]:
        self._waiting += self._scored.push(mono)
        for column, other in self._others.items():
            other.push(to_floats(block[:, column]))
        if self._copies:
            self._follow_copies(block, mono)
        return self._ready()

    def finish(self) -> list[Judged]:
        self._waiting += self._scored.finish()
        for other in self._others.values():
            other.finish()
            # A channel that began later can round to one window fewer.
            other.scores.append(_UNKNOWN_SCORE)
        return self._ready()

    def _follow_copies(self, block: Samples, mono: Floats) -> None:
        for column in self._copies:
            if (differs := block[:, column] != block[:, self._column]).any():
                heard = np.concatenate([self._recent, to_floats(block[:, column])])
                self._others[column] = self._begin(heard, self._frames + int(differs.argmax()))
        self._copies = [column for column in self._copies if column not in self._others]
        self._recent = np.concatenate([self._recent, mono])[-(_LEAD_S + 1) * self._rate_hz :]
        self._frames += len(block)

    def _begin(self, heard: Floats, differing_frame: int) -> "_OtherChannel":
        """Its start depends only on that frame, and so not on the size of the blocks."""
        start_s = max(0, differing_frame // self._rate_hz - _LEAD_S)
        first_window = max(0, int(differing_frame / (self._rate_hz * HOP_S)) - 1)
        stream = ScoreStream(self._speech_model, self._rate_hz)
        other = _OtherChannel(stream, lead_windows=first_window - round(start_s / HOP_S))
        other.scores += [0.0] * (first_window - self._given_windows)
        other.push(heard[start_s * self._rate_hz - (self._frames - len(self._recent)) :])
        return other

    def _ready(self) -> list[Judged]:
        others, judged = self._others.values(), []
        while self._waiting and all(other.scores for other in others):
            window = self._waiting.popleft()
            speech = max([_speech_of(window), *(other.scores.popleft() for other in others)])
            judged.append((window, speech >= self._threshold))
        self._given_windows += len(judged)
        return judged


class _OtherChannel:
    def __init__(self, stream: ScoreStream, lead_windows: int) -> None:
        self.scores: deque[float] = deque()
        self._stream = stream
        self._lead_windows = lead_windows

    def push(self, samples: Floats) -> None:
        self._take(self._stream.push(samples))

    def finish(self) -> None:
        self._take(self._stream.finish())

    def _take(self, windows: list[Window]) -> None:
        self.scores += map(_speech_of, windows[self._lead_windows :])
        self._lead_windows = max(0, self._lead_windows - len(windows))


def _speech_of(window: Window) -> float:
    return _UNKNOWN_SCORE if window.speech is None else window.speech


class _Pair:
    """One model's verdicts with another's speech scores. As one model, they share the resampling."""

    def __init__(self, model: Model, speech_model: Model) -> None:
        self.file = model.file
        self._models = model, speech_model

    def scorer(self) -> Scorer:
        return _PairScorer(*(model.scorer() for model in self._models))


class _PairScorer:
    """Each scorer has its own delay, so the quicker one's verdicts wait."""

    def __init__(self, scorer: Scorer, speech_scorer: Scorer) -> None:
        self._scorer, self._speech_scorer = scorer, speech_scorer
        self._verdicts: deque[Verdict] = deque()
        self._speech: deque[Verdict] = deque()

    def push(self, samples: Floats) -> list[Verdict]:
        return self._paired(self._scorer.push(samples), self._speech_scorer.push(samples))

    def finish(self) -> list[Verdict]:
        return self._paired(self._scorer.finish(), self._speech_scorer.finish())

    def _paired(self, scores: Sequence[float | Verdict], speech: Sequence[float | Verdict]) -> list[Verdict]:
        self._verdicts += map(verdict_of, scores)
        self._speech += map(verdict_of, speech)
        ready = range(min(len(self._verdicts), len(self._speech)))
        return [self._verdicts.popleft()._replace(speech=self._speech.popleft().speech) for _ in ready]
