"""Listening for people beside a model that cannot."""

from collections import deque
from collections.abc import Sequence

from aru.audio.windows import Floats
from aru.config import SpeechMode
from aru.errors import AruError
from aru.model.interface import Model, Scorer, Verdict, verdict_of
from aru.model.loading import speech_model_for


def speech_model_of(model: Model, speech: SpeechMode) -> Model | None:
    """The model that listens for speech, or None if speech is kept."""
    if speech not in ("mute", "keep"):
        raise AruError(f"There is no speech setting {speech!r}. Give 'mute' or 'keep'.")
    return speech_model_for(model) if speech == "mute" else None


def with_speech(model: Model, speech_model: Model | None) -> Model:
    return _Pair(model, speech_model) if speech_model and speech_model is not model else model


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
