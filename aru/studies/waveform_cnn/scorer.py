"""A CNN whose front end has no streaming form: both are in one ONNX network, from samples to logits."""

import numpy as np

from aru.audio.windows import HOP_SAMPLES, Floats, window_count
from aru.detectors.cnn.features import PCEN_FEATURES
from aru.model.model_file import ModelFile
from aru.model.onnx_network import OnnxNetwork

KIND = "waveform_cnn"
NETWORK = "cnn.onnx"
# The network keeps no state, so each pass hears a lead for its levels to settle on, and a margin at the end.
_LEAD_HOPS, _WINDOWS_PER_PASS = 2, 5
PASS_SAMPLES = (_LEAD_HOPS + _WINDOWS_PER_PASS + 2) * HOP_SAMPLES


class WaveformCnn:
    def __init__(self, file: ModelFile) -> None:
        self.file = file
        self._network = OnnxNetwork(file.networks[NETWORK], (1, HOP_SAMPLES), trial_outputs=2)

    def scorer(self) -> "_Scorer":
        return _Scorer(self)

    def scores(self, samples: Floats) -> list[float]:
        """The scores of the windows from the first sample on.

        There are at least as many as cover `samples`.
        """
        whole = max(
            len(samples) - len(samples) % PCEN_FEATURES.framing.step_samples,
            PCEN_FEATURES.framing.frame_samples,
        )
        steps = np.pad(samples[:whole], (0, max(0, whole - len(samples))))
        scores: list[float] = (0.5 + 0.5 * np.tanh(self._network(steps[None]).ravel() / 2)).tolist()
        return scores


class _Scorer:
    def __init__(self, model: WaveformCnn) -> None:
        self._model = model
        self._pending = np.empty(0, np.float32)
        # The windows at the start of what is pending that have been scored.
        self._scored = 0

    def push(self, samples: Floats) -> list[float]:
        self._pending = np.concatenate([self._pending, samples])
        scores = []
        while len(self._pending) >= PASS_SAMPLES:
            scores += self._scores(PASS_SAMPLES, _LEAD_HOPS + _WINDOWS_PER_PASS)
            self._pending, self._scored = self._pending[_WINDOWS_PER_PASS * HOP_SAMPLES :], _LEAD_HOPS
        return scores

    def finish(self) -> list[float]:
        return self._scores(len(self._pending), window_count(len(self._pending)))

    def _scores(self, samples: int, windows: int) -> list[float]:
        return self._model.scores(self._pending[:samples])[self._scored : windows]
