"""The int8 CNN at run time, on LiteRT."""

import math
import threading
from functools import lru_cache, partial

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from aru.audio.windows import Floats
from aru.detectors.cnn.features import CnnInput, Features
from aru.libraries import without_native_messages
from aru.model.interface import Verdict
from aru.model.model_file import ModelFile

NETWORK = "cnn.tflite"
_MAX_STRIP_WINDOWS = 40
# Each length of strip needs its own interpreter.
_KEPT_INTERPRETERS = 6
# More than all the arrays that a block of audio needs.
_WORKING_BYTES = 2**24


class Cnn:
    """The network takes one window of `CnnInput`. It gives a logit for birds, and perhaps one for speech.

    Those that aru trains have no padding, and a step of one hop. So given several overlapping windows as one
    strip, they give the same logits, exactly, and compute each row once.
    """

    def __init__(self, file: ModelFile) -> None:
        self.file = file
        self.features = Features.of(file)
        self._of_thread = threading.local()
        # LiteRT announces its first delegate.
        with without_native_messages():
            self._network(1)
        self._strip_windows = _MAX_STRIP_WINDOWS if self._network(2).windows == 2 else 1
        # A file that lacks part of its front end is found out now, and not at the first recording.
        self.scorer()
        # Freeing one large block raises glibc's threshold for returning memory to the system. Without that,
        # each block of audio would have to fault its arrays' pages in again.
        np.empty(_WORKING_BYTES, np.uint8)

    def scorer(self) -> "_Scorer":
        return _Scorer(self)

    def _network(self, windows: int) -> "_Network":
        """An interpreter holds its input, so threads cannot share one."""
        if not hasattr(self._of_thread, "network"):
            make = partial(_Network, self.file.networks[NETWORK], self.features)
            self._of_thread.network = lru_cache(_KEPT_INTERPRETERS)(make)
        network: _Network = self._of_thread.network(windows)
        return network


class _Scorer:
    def __init__(self, model: Cnn) -> None:
        self.windows = CnnInput(model.features, model.file.arrays)
        self._hop_frames = model.features.hop_frames
        self._strip_windows = model._strip_windows
        self._network_for = model._network

    def push(self, samples: Floats) -> list[Verdict]:
        return self._verdicts(self.windows.push(samples))

    def finish(self) -> list[Verdict]:
        return self._verdicts(self.windows.finish())

    def predict(self, window: Floats) -> float:
        return self._network_for(1).predict(window)[0].score

    def _verdicts(self, windows: list[Floats]) -> list[Verdict]:
        verdicts = []
        for start in range(0, len(windows), self._strip_windows):
            first, *rest = windows[start : start + self._strip_windows]
            strip = np.concatenate([first, *(window[-self._hop_frames :] for window in rest)])
            verdicts += self._network_for(1 + len(rest)).predict(strip)
        return verdicts


class _Network:
    def __init__(self, tflite: bytes, features: Features, windows: int) -> None:
        self._interpreter = Interpreter(model_content=tflite, num_threads=1)
        (self._input,) = self._interpreter.get_input_details()
        row = (features.bands, features.channels)
        if self._input["dtype"] != np.int8 or tuple(self._input["shape"]) != (1, features.input_frames, *row):
            raise ValueError("its network takes another input")
        frames = features.input_frames + (windows - 1) * features.hop_frames
        self._interpreter.resize_tensor_input(self._input["index"], (1, frames, *row))
        self._interpreter.allocate_tensors()
        (self._output,) = self._interpreter.get_output_details()
        self.windows = math.prod(self._output["shape"][:-1])

    def predict(self, strip: Floats) -> list[Verdict]:
        scale, zero_point = self._input["quantization"]
        levels = strip * np.float32(1 / scale)
        np.rint(levels, out=levels)
        levels += zero_point
        self._interpreter.set_tensor(
            self._input["index"], levels.clip(-128, 127, out=levels).astype(np.int8)[None]
        )
        self._interpreter.invoke()
        scale, zero_point = self._output["quantization"]
        outputs = self._interpreter.get_tensor(self._output["index"]).reshape(self.windows, -1).tolist()
        scores = (
            [0.5 + 0.5 * math.tanh((level - zero_point) * scale / 2) for level in row] for row in outputs
        )
        return [Verdict(bird, speech=speech[0] if speech else None) for bird, *speech in scores]
