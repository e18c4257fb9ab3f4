"""The teacher of the shipped networks: a ResNet-18 that starts from timm's ImageNet weights on Hugging Face.

What it has learned of shapes in pictures lets it find faint and unfamiliar calls that a network of any size
misses when it is trained on our recordings alone.
"""

from dataclasses import replace
from pathlib import Path
from typing import Any

import keras
import numpy as np
from huggingface_hub import hf_hub_download
from numpy.random import Generator
from safetensors.numpy import load_file

from aru.detectors.cnn.features import STANDARD_FEATURES
from aru.detectors.cnn.training.network import window_logits

MODEL = "timm/resnet18.a1_in1k"
# It pads its own layers, and needs no margin.
FEATURES = replace(STANDARD_FEATURES, margin_frames=0)
_MEAN_RGB, _STD_RGB = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])
# The third stage takes one step for this many rows or columns of a picture.
_STAGES, _STRIDE = 3, 16
_BAND_ZOOM, _HEAD_WIDTH = 2, 128


def teacher_network(rng: Generator) -> keras.Model:
    """From the front end's two channels, as a picture, to each window's logits for birds and speech."""
    keras.utils.set_random_seed(int(rng.integers(2**31)))
    layers = keras.layers
    rows = keras.Input((None, FEATURES.bands, FEATURES.channels))
    # What has changed is red and green, and the spectrum's shape is green and blue.
    colours = keras.ops.matmul(rows, np.array([[1, 0.5, 0], [0, 0.5, 1]], np.float32))
    picture = layers.Rescaling(_STD_RGB, _MEAN_RGB)(layers.UpSampling2D((1, _BAND_ZOOM))(colours))
    maps = resnet18(_STAGES)(picture)
    # A hop is two and a half rows of the maps, so each row gives two steps.
    pairs = layers.Conv2D(2 * _HEAD_WIDTH, (1, maps.shape[2]), activation="relu")(maps)
    steps = layers.Reshape((-1, 1, _HEAD_WIDTH))(pairs)
    return keras.Model(rows, window_logits(steps, 2 * FEATURES.hop_frames // _STRIDE, _HEAD_WIDTH, outputs=2))


def weights_file() -> Path:
    return Path(hf_hub_download(MODEL, "model.safetensors"))


def resnet18(stages: int = 4) -> keras.Model:
    """From RGB images in 0 to 1, of any size, to the last stage's maps. Layers keep timm's names."""
    weights = load_file(weights_file())

    def convolve(maps: Any, name: str, norm_name: str, stride: int = 1) -> Any:
        kernel = weights[f"{name}.weight"].transpose(2, 3, 1, 0)
        size, _, _, channels = kernel.shape
        # Zeros spare the time of drawing weights that are about to be replaced.
        convolution = keras.layers.Conv2D(
            channels, size, stride, use_bias=False, kernel_initializer="zeros", name=name
        )
        norm = keras.layers.BatchNormalization(epsilon=1e-5, name=norm_name)
        # With a stride, Keras's "same" pads one side more than the other; PyTorch pads both alike.
        maps = norm(convolution(keras.layers.ZeroPadding2D(size // 2)(maps)))
        convolution.set_weights([kernel])
        norm.set_weights(
            [weights[f"{norm_name}.{part}"] for part in ("weight", "bias", "running_mean", "running_var")]
        )
        return maps

    def block(maps: Any, name: str, stride: int) -> Any:
        inner = keras.ops.relu(convolve(maps, f"{name}.conv1", f"{name}.bn1", stride))
        if stride > 1:
            maps = convolve(maps, f"{name}.downsample.0", f"{name}.downsample.1", stride)
        return keras.ops.relu(maps + convolve(inner, f"{name}.conv2", f"{name}.bn2"))

    images = keras.Input((None, None, 3))
    maps = keras.layers.Rescaling(1 / _STD_RGB, -_MEAN_RGB / _STD_RGB)(images)
    maps = keras.ops.relu(convolve(maps, "conv1", "bn1", 2))
    maps = keras.layers.MaxPool2D(3, 2)(keras.layers.ZeroPadding2D(1)(maps))
    for stage in range(1, stages + 1):
        maps = block(maps, f"layer{stage}.0", 1 if stage == 1 else 2)
        maps = block(maps, f"layer{stage}.1", 1)
    return keras.Model(images, maps)
