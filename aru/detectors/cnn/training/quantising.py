"""From float weights to a model file with a full-int8 network."""

import contextlib
import io
import warnings

import numpy as np
import tensorflow as tf

from aru.audio.windows import Floats
from aru.detectors.cnn.features import HOP_FRAMES, INPUT_FRAMES
from aru.detectors.cnn.scorer import NETWORK
from aru.detectors.cnn.training.network import Weights, restore
from aru.detectors.model_file import ModelFile
from aru.detectors.pcen import PcenParameters
from aru.detectors.spectrogram import BAND_HZ


def quantise(pcen: PcenParameters, weights: Weights, inputs: Floats) -> ModelFile:
    """`inputs` set the range of each layer. The float weights go in too, for later fine-tuning."""
    starts = HOP_FRAMES * (np.arange(len(inputs)) % ((inputs.shape[1] - INPUT_FRAMES) // HOP_FRAMES + 1))
    windows = [
        [scene[None, start : start + INPUT_FRAMES]] for scene, start in zip(inputs, starts, strict=True)
    ]

    converter = tf.lite.TFLiteConverter.from_keras_model(restore(weights, INPUT_FRAMES, batch=1))
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.representative_dataset = lambda: windows
    converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
    converter.inference_input_type = converter.inference_output_type = tf.int8
    # The converter reports its temporary files on standard output, which is kept for results.
    with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
        tflite = converter.convert()
    arrays = pcen.arrays() | weights.arrays()
    return ModelFile("cnn", "cnn", 0.5, BAND_HZ, arrays=arrays, networks={NETWORK: tflite})
