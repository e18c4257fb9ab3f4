"""A network of one input and one output, on one thread of onnxruntime."""

import os

import numpy as np

from aru.audio.windows import Floats

# Read when onnxruntime loads. Without it, onnxruntime reports its use to Microsoft, and keeps files for that.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import onnxruntime


class OnnxNetwork:
    def __init__(self, network: bytes, trial_shape: tuple[int, ...], trial_outputs: int) -> None:
        """It must give so many values for an input of that shape."""
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        try:
            self._session = onnxruntime.InferenceSession(network, options)
            self._input = self._session.get_inputs()[0].name
            self(np.zeros(trial_shape, np.float32)).reshape(trial_outputs)
        except Exception as error:  # onnxruntime's errors share no narrower base.
            raise ValueError("its network does not run") from error

    def __call__(self, values: Floats) -> Floats:
        output: Floats = self._session.run(None, {self._input: values})[0]
        return output
