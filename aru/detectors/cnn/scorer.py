"""The int8 CNN at run time, on LiteRT."""

import math
from functools import cache, partial

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from aru.audio.native import without_native_messages
from aru.audio.windows import Floats
from aru.detectors.cnn.features import HOP_FRAMES, INPUT_FRAMES, CnnInput
from aru.detectors.model_file import ModelFile
from aru.detectors.pcen import PcenParameters
from aru.detectors.spectrogram import BANDS

NETWORK = "cnn.tflite"
_MAX_STRIP_WINDOWS = 10


class Cnn:
    """The network takes one window of `CnnInput` and gives a logit.

    Those that aru trains have no padding, and a step of one hop. So given several overlapping windows as one
    strip, they give the same logits, exactly, and compute each row once.
    """

    def __init__(self, file: ModelFile) -> None:
        self.file = file
        self.pcen = PcenParameters.from_arrays(file.arrays)
        # LiteRT announces its first delegate.
        with without_native_messages():
            _Network(file.networks[NETWORK], 1)
        takes_strips = _Network(file.networks[NETWORK], 2).outputs == 2
        self._strip_windows = _MAX_STRIP_WINDOWS if takes_strips else 1

    def scorer(self) -> "_Scorer":
        return _Scorer(CnnInput(self.pcen), self.file.networks[NETWORK], self._strip_windows)


class _Scorer:
    def __init__(self, windows: CnnInput, tflite: bytes, strip_windows: int) -> None:
        self.windows = windows
        self._strip_windows = strip_windows
        # An interpreter holds its input, so streams in different threads cannot share one.
        self._network_for = cache(partial(_Network, tflite))

    def push(self, samples: Floats) -> list[float]:
        return self._scores(self.windows.push(samples))

    def finish(self) -> list[float]:
        return self._scores(self.windows.finish())

    def predict(self, window: Floats) -> float:
        return self._network_for(1).predict(window)[0]

    def _scores(self, windows: list[Floats]) -> list[float]:
        scores = []
        for start in range(0, len(windows), self._strip_windows):
            first, *rest = windows[start : start + self._strip_windows]
            strip = np.concatenate([first, *(window[-HOP_FRAMES:] for window in rest)])
            scores += self._network_for(1 + len(rest)).predict(strip)
        return scores


class _Network:
    def __init__(self, tflite: bytes, windows: int) -> None:
        self._interpreter = Interpreter(model_content=tflite, num_threads=1)
        (self._input,) = self._interpreter.get_input_details()
        if self._input["dtype"] != np.int8 or tuple(self._input["shape"]) != (1, INPUT_FRAMES, BANDS, 1):
            raise ValueError("its network takes another input")
        frames = INPUT_FRAMES + (windows - 1) * HOP_FRAMES
        self._interpreter.resize_tensor_input(self._input["index"], (1, frames, BANDS, 1))
        self._interpreter.allocate_tensors()
        (self._output,) = self._interpreter.get_output_details()
        self.outputs = math.prod(self._output["shape"])

    def predict(self, strip: Floats) -> list[float]:
        scale, zero_point = self._input["quantization"]
        levels = np.minimum(np.rint(strip * np.float32(1 / scale)) + zero_point, 127).astype(np.int8)
        self._interpreter.set_tensor(self._input["index"], levels[None, :, :, None])
        self._interpreter.invoke()
        scale, zero_point = self._output["quantization"]
        outputs = self._interpreter.get_tensor(self._output["index"]).ravel().tolist()
        return [0.5 + 0.5 * math.tanh((output - zero_point) * scale / 2) for output in outputs]
