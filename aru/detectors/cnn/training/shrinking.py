"""Making a trained network small: removing whole channels, and quantising it to int8.

Pruning by zeroing weights would leave the file and the arithmetic as large as before.
"""

import contextlib
import io
import warnings
from collections.abc import Mapping, Sequence

import keras
import numpy as np
import tensorflow as tf

from aru.audio.windows import Floats
from aru.detectors.cnn.scorer import NETWORK
from aru.detectors.cnn.training.network import Weights, convolutions, restore
from aru.detectors.model_file import ModelFile
from aru.libraries import without_native_messages


def prune(weights: Weights, widths: Sequence[int], inputs: Floats) -> Weights:
    """Keep the channels that move the logits of `inputs` most, to first order."""
    network = restore(weights)
    probe = keras.Model(network.input, [layer.output for layer in convolutions(network)])
    with tf.GradientTape() as tape:
        *activations, logits = probe(tf.constant(inputs))
    gradients = tape.gradient(logits, activations)

    kernels, biases = list(weights.kernels), list(weights.biases)
    for layer, (width, activation, gradient) in enumerate(zip(widths, activations, gradients, strict=True)):
        effect = np.abs(np.sum(activation * gradient, axis=(1, 2))).mean(axis=0)
        kept = np.sort(np.argsort(-effect, kind="stable")[:width])
        # The next layer's bias takes over the mean of what goes.
        lost_mean = np.mean(activation, axis=(0, 1, 2))
        lost_mean[kept] = 0
        biases[layer + 1] = biases[layer + 1] + lost_mean @ kernels[layer + 1].sum(axis=(0, 1))
        kernels[layer], biases[layer] = kernels[layer][..., kept], biases[layer][kept]
        kernels[layer + 1] = kernels[layer + 1][:, :, kept]
    return Weights(kernels, biases, weights.architecture)


def quantise(weights: Weights, inputs: Floats, front_end_arrays: Mapping[str, Floats]) -> ModelFile:
    """`inputs` set the range of each layer. The float weights go in too, for later fine-tuning."""
    features = weights.architecture.features
    frames, hop_frames = features.input_frames, features.hop_frames
    starts = hop_frames * (np.arange(len(inputs)) % ((inputs.shape[1] - frames) // hop_frames + 1))
    windows = [[scene[None, start : start + frames]] for scene, start in zip(inputs, starts, strict=True)]

    converter = tf.lite.TFLiteConverter.from_keras_model(restore(weights, frames=frames, batch=1))
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.representative_dataset = lambda: windows
    converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
    converter.inference_input_type = converter.inference_output_type = tf.int8
    # The converter reports its temporary files and its settings. A failure is an exception, with its cause.
    with (
        contextlib.redirect_stdout(io.StringIO()),
        without_native_messages(),
        warnings.catch_warnings(action="ignore"),
    ):
        tflite = converter.convert()
    settings, arrays = weights.architecture.settings(), {**front_end_arrays, **weights.arrays()}
    return ModelFile(
        "cnn", "cnn", 0.5, features.band_hz, settings=settings, arrays=arrays, networks={NETWORK: tflite}
    )
