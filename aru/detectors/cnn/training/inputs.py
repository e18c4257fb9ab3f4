"""A front end in training: from a batch of scenes to the network's input, margins included."""

from collections.abc import Mapping

import numpy as np
import tensorflow as tf

from aru.audio.windows import Floats
from aru.detectors.cnn.contrast import Contrast
from aru.detectors.cnn.features import PCEN_FEATURES, Features
from aru.model.pcen import Pcen, PcenParameters
from aru.training.front_end_layers import FrontEndLayer


class FixedFrontEnd(FrontEndLayer):
    """Takes log band power, and runs the very code that scoring does. `arrays` hold what PCEN has learned."""

    def __init__(self, features: Features, arrays: Mapping[str, Floats] | None = None) -> None:
        super().__init__()
        self.channels, self._features = features.channels, features
        self._pcen = PcenParameters.from_arrays(arrays or {}) if features.front_end == "pcen" else None

    def call(self, log_bands: tf.Tensor) -> tf.Tensor:
        rows = tf.numpy_function(self._rows, [log_bands], tf.float32, stateful=False)
        return with_margins(tf.ensure_shape(rows, (*log_bands.shape, self.channels)), self._features)

    def _rows(self, log_bands: Floats) -> Floats:
        hop_frames = self._features.hop_frames
        if self._pcen is None:
            return Contrast(hop_frames).push_logs(log_bands)
        return np.array([Pcen(self._pcen, hop_frames).push(bands) for bands in np.exp(log_bands)])[..., None]


class LearningFrontEnd(FrontEndLayer):
    """One of the thesis's front ends, whose output is by (scene, frame, band and channel)."""

    def __init__(self, stage: FrontEndLayer, features: Features = PCEN_FEATURES) -> None:
        super().__init__()
        self.channels, self._stage, self._features = stage.channels, stage, features

    def call(self, inputs: tf.Tensor, training: bool = False) -> tf.Tensor:
        rows = self._stage(inputs, training=training)
        shape = (tf.shape(rows)[0], -1, self._features.bands, self.channels)
        return with_margins(tf.reshape(rows, shape), self._features)


def with_margins(rows: tf.Tensor, features: Features) -> tf.Tensor:
    """Where frames overlap, the last is not whole, and is zero too."""
    framing, margin = features.framing, features.margin_frames
    missing = (framing.frame_samples - 1) // framing.step_samples
    return tf.pad(rows, ((0, 0), (margin, margin + missing), (0, 0), (0, 0)))
