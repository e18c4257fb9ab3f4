"""The network, and its weights as plain arrays.

No layer pads, and the strides in time divide the hop. So a microcontroller can run it a row at a time and
compute each row once, and training can score all of a scene's windows in one pass.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import keras
import tensorflow as tf
from numpy.typing import NDArray

from aru.audio.windows import Floats
from aru.detectors.cnn.features import HOP_FRAMES, INPUT_FRAMES, MARGIN_FRAMES
from aru.detectors.operations import Operations
from aru.detectors.spectrogram import BANDS

# Kernel and strides, as (frames, bands). They end with one band, and a step every 0.1 s that sees 0.7 s.
STEP_LAYERS = (
    ((3, 4), (1, 2)),
    ((4, 3), (2, 2)),
    ((4, 3), (2, 1)),
    ((3, 3), (1, 2)),
    ((2, 4), (2, 1)),
    ((5, 1), (1, 1)),
)
STEP_FRAMES = 8
_HOP_STEPS = HOP_FRAMES // STEP_FRAMES

# The channels of each step layer, and of the one after pooling.
FULL_WIDTHS = (12, 20, 32, 32, 56, 56, 32)
PRUNED_WIDTHS = (8, 16, 24, 24, 40, 40, 24)


@dataclass(frozen=True)
class Weights:
    kernels: Sequence[Floats]
    biases: Sequence[Floats]

    @property
    def widths(self) -> tuple[int, ...]:
        return tuple(len(bias) for bias in self.biases[:-1])

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {
            **{f"kernel_{index}": kernel for index, kernel in enumerate(self.kernels)},
            **{f"bias_{index}": bias for index, bias in enumerate(self.biases)},
        }

    @staticmethod
    def from_arrays(arrays: Mapping[str, NDArray[Any]]) -> "Weights":
        layers = range(len(FULL_WIDTHS) + 1)
        return Weights(
            [arrays[f"kernel_{index}"] for index in layers],
            [arrays[f"bias_{index}"] for index in layers],
        )


def with_margins(features: tf.Tensor) -> tf.Tensor:
    """From a front end's output to the network's input. The last frame is not whole, and is zero too."""
    padded = tf.pad(features, ((0, 0), (MARGIN_FRAMES, MARGIN_FRAMES + 1), (0, 0)))
    return tf.reshape(padded, (tf.shape(padded)[0], -1, BANDS, features.shape[2] // BANDS))


def build(
    widths: Sequence[int], channels: int, frames: int | None = None, batch: int | None = None
) -> keras.Model:
    """From (scene, frame, band, channel) to a logit per window."""
    layers = keras.layers
    rows = spectrogram = keras.Input((frames, BANDS, channels), batch)
    for width, (kernel, strides) in zip(widths, STEP_LAYERS, strict=False):
        rows = layers.Conv2D(width, kernel, strides, activation="relu", kernel_initializer="he_normal")(rows)
    rows = layers.MaxPool2D((2 * _HOP_STEPS, 1), (_HOP_STEPS, 1), name="pool")(rows)
    rows = layers.Conv2D(widths[-1], 1, activation="relu")(rows)
    return keras.Model(spectrogram, layers.Conv2D(1, 1)(rows))


def restore(weights: Weights, frames: int | None = None, batch: int | None = None) -> keras.Model:
    network = build(weights.widths, weights.kernels[0].shape[2], frames, batch)
    network.set_weights(
        [array for pair in zip(weights.kernels, weights.biases, strict=True) for array in pair]
    )
    return network


def weights_of(network: keras.Model) -> Weights:
    arrays = network.get_weights()
    return Weights(arrays[::2], arrays[1::2])


def operations(weights: Weights, streaming: bool) -> Operations:
    """In float, for the rows that one more window adds to a stream, or for a window alone."""
    alone, longer = (restore(weights, INPUT_FRAMES + more).layers[1:] for more in (0, HOP_FRAMES))
    comparisons = multiply_adds = 0
    for layer, extended in zip(alone, longer, strict=True):
        _, rows, columns, channels = layer.output.shape
        outputs = (extended.output.shape[1] - rows if streaming else rows) * columns * channels
        if isinstance(layer, keras.layers.Conv2D):
            comparisons += outputs
            multiply_adds += outputs * math.prod(layer.kernel.shape[:3])
        else:
            comparisons += outputs * (math.prod(layer.pool_size) - 1)
    return Operations(comparisons, multiply_adds)


def convolutions(network: keras.Model) -> list[keras.layers.Conv2D]:
    return [layer for layer in network.layers if isinstance(layer, keras.layers.Conv2D)]
