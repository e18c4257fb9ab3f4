"""The network, and its weights as plain arrays.

No layer pads, and the strides in time divide the hop. So a microcontroller can run it a row at a time and
compute each row once, and training can score all of a scene's windows in one pass.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import keras
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from aru.audio.windows import Floats
from aru.detectors.cnn.features import PCEN_FEATURES, Features
from aru.model.feature_settings import FEATURE_SETTINGS
from aru.model.model_file import ModelFile
from aru.model.operations import Operations

# The layer that takes the steps, and gives each window their maximum.
STEPS_LAYER = "pool"


class StepLayer(NamedTuple):
    """A convolution or a maximum. Sizes are (frames, bands)."""

    kernel: tuple[int, int]
    strides: tuple[int, int] = (1, 1)
    is_maximum: bool = False


@dataclass(frozen=True)
class Architecture:
    """The step layers end with one band, and a step about every 0.1 s. A window takes their maximum."""

    features: Features
    step_layers: tuple[StepLayer, ...]

    @classmethod
    def of(cls, file: ModelFile) -> Self:
        layers = file.settings.get("step_layers", PCEN_ARCHITECTURE.step_layers)
        step_layers = (StepLayer(tuple(kernel), tuple(strides), kind) for kernel, strides, kind in layers)
        return cls(Features.of(file), tuple(step_layers))

    def settings(self) -> dict[str, object]:
        return {FEATURE_SETTINGS: self.features.settings(), "step_layers": self.step_layers}

    @property
    def hop_steps(self) -> int:
        return self.features.hop_frames // math.prod(layer.strides[0] for layer in self.step_layers)


# For the thesis's front ends. Files of format 1 record no layers, and mean these.
PCEN_ARCHITECTURE = Architecture(
    PCEN_FEATURES,
    (
        StepLayer((3, 4), (1, 2)),
        StepLayer((4, 3), (2, 2)),
        StepLayer((4, 3), (2, 1)),
        StepLayer((3, 3), (1, 2)),
        StepLayer((2, 4), (2, 1)),
        StepLayer((5, 1)),
    ),
)


@dataclass(frozen=True)
class Weights:
    kernels: Sequence[Floats]
    biases: Sequence[Floats]
    architecture: Architecture = PCEN_ARCHITECTURE

    @property
    def widths(self) -> tuple[int, ...]:
        return tuple(len(bias) for bias in self.biases[:-1])

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {
            **{f"kernel_{index}": kernel for index, kernel in enumerate(self.kernels)},
            **{f"bias_{index}": bias for index, bias in enumerate(self.biases)},
        }

    @classmethod
    def from_arrays(
        cls, arrays: Mapping[str, NDArray[Any]], architecture: Architecture = PCEN_ARCHITECTURE
    ) -> Self:
        layers = range(sum(name.startswith("kernel_") for name in arrays))
        kernels, biases = ([arrays[f"{name}_{index}"] for index in layers] for name in ("kernel", "bias"))
        return cls(kernels, biases, architecture)


def build(
    widths: Sequence[int],
    channels: int,
    architecture: Architecture = PCEN_ARCHITECTURE,
    outputs: int = 1,
    *,
    frames: int | None = None,
    batch: int | None = None,
) -> keras.Model:
    """From (scene, frame, band, channel) to each window's logits."""
    layers, remaining = keras.layers, iter(widths)
    rows = spectrogram = keras.Input((frames, architecture.features.bands, channels), batch)
    for kernel, strides, is_maximum in architecture.step_layers:
        if is_maximum:
            rows = layers.MaxPool2D(kernel, strides)(rows)
        else:
            rows = layers.Conv2D(next(remaining), kernel, strides, activation="relu")(rows)
    return keras.Model(spectrogram, window_logits(rows, architecture.hop_steps, next(remaining), outputs))


def window_logits(steps: Any, hop_steps: int, width: int, outputs: int) -> Any:
    """The last layers of every network: the maximum over a window's steps, and two dense layers."""
    windows = keras.layers.MaxPool2D((2 * hop_steps, 1), (hop_steps, 1), name=STEPS_LAYER)(steps)
    return keras.layers.Conv2D(outputs, 1)(keras.layers.Conv2D(width, 1, activation="relu")(windows))


def restore(weights: Weights, **options: Any) -> keras.Model:
    """A Keras network with these weights. `options` go to `build`."""
    channels, outputs = weights.kernels[0].shape[2], len(weights.biases[-1])
    network = build(weights.widths, channels, weights.architecture, outputs, **options)
    network.set_weights(
        [array for pair in zip(weights.kernels, weights.biases, strict=True) for array in pair]
    )
    return network


def untrained(
    architecture: Architecture, widths: Sequence[int], channels: int, outputs: int, rng: Generator
) -> Weights:
    """He's initialisation, drawn from `rng` since threads would race for the generator that Keras has."""
    shapes = weights_of(build(widths, channels, architecture, outputs))
    kernels = [rng.normal(0, np.sqrt(2 / kernel[..., 0].size), kernel.shape) for kernel in shapes.kernels]
    kernels[-1] *= 0.1
    return Weights([kernel.astype(np.float32) for kernel in kernels], shapes.biases, architecture)


def weights_of(network: keras.Model, architecture: Architecture = PCEN_ARCHITECTURE) -> Weights:
    arrays = network.get_weights()
    return Weights(arrays[::2], arrays[1::2], architecture)


def operations(weights: Weights, streaming: bool) -> Operations:
    """Count a float network's arithmetic: for the rows that one more window adds, or for a window alone."""
    features = weights.architecture.features
    alone, longer = (
        restore(weights, frames=features.input_frames + more).layers[1:] for more in (0, features.hop_frames)
    )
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
