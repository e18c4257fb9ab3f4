"""Remove whole channels. Zeroed weights would leave the file and the arithmetic as large as before."""

from collections.abc import Sequence

import keras
import numpy as np
import tensorflow as tf

from aru.audio.windows import Floats
from aru.detectors.cnn.training.network import Weights, convolutions, restore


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
