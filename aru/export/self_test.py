"""The scores that `aru_self_test` expects, from Python's detector on the signal that the C makes."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from aru.export.c_source import GeneratedCode
from aru.model.interface import Model
from aru.pipeline.scoring import score

_LENGTH_S = 4
_WORD = 2**32


def self_test(model: Model, speech_model: Model | None, rates_hz: Sequence[int]) -> GeneratedCode:
    scores = []
    for rate_hz in rates_hz:
        signal = chirps(rate_hz)
        windows = score(model, signal, rate_hz)
        heard = (
            score(speech_model, signal, rate_hz) if speech_model and speech_model is not model else windows
        )
        scores += [(window.score, other.speech or 0) for window, other in zip(windows, heard, strict=True)]
    return GeneratedCode(macros={"TEST_S": _LENGTH_S}, tables={"test_scores": np.array(scores, np.float32)})


def chirps(rate_hz: int) -> NDArray[np.int16]:
    """The very samples of `next_sample` in aru_self_test.c."""
    chirp, at = np.divmod(np.arange(_LENGTH_S * rate_hz, dtype=np.int64), rate_hz // 4)
    noise = np.array(
        [*accumulate(at.tolist(), lambda last, _: (last * 1664525 + 1013904223) % _WORD, initial=0)]
    )
    phase = np.cumsum((2500 + 12000 * at // rate_hz) * ((_WORD - 1) // rate_hz)) % _WORD
    saw = (phase >> 16) - 32768
    tone = saw * (32768 - np.abs(saw)) >> 20
    return np.asarray((noise[1:] >> 23) - 256 + (at < rate_hz // 8) * (tone * chirp**2 >> 6), np.int16)
