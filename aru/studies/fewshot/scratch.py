"""A ProtoNet of four blocks, trained from nothing on one task's shots and gaps (Aguado et al., 2.2.2)."""

from collections.abc import Sequence
from functools import cache

import keras
import numpy as np
import tensorflow as tf

from aru.audio.windows import Floats
from aru.detectors.protonet.features import FrameSpan
from aru.model.spectrogram import BANDS
from aru.studies.fewshot.patches import Classifier, learn_and_search
from aru.studies.fewshot.postprocessing import FrameVerdicts

_BLOCKS, _CHANNELS = 4, 16
_EPISODES = 40
# The patches of each class in an episode. Half are the support set, and half the queries.
_DRAWN = 10
_PATCHES = tf.TensorSpec((None, None, BANDS))


def find(bands: Floats, shots: Sequence[FrameSpan]) -> FrameVerdicts:
    return learn_and_search(_learner().learn, bands, shots)


class _Learner:
    """Built once and reset for each task, since building costs more than training."""

    def __init__(self) -> None:
        keras.utils.set_random_seed(0)
        layers = [keras.Input((None, BANDS, 1))]
        for _ in range(_BLOCKS):
            layers += [
                keras.layers.Conv2D(_CHANNELS, 3, padding="same"),
                keras.layers.BatchNormalization(momentum=0.7),
                keras.layers.ReLU(),
                keras.layers.MaxPool2D(padding="same"),
            ]
        self._network, self._optimiser = keras.Sequential(layers), keras.optimizers.Adam(3e-3)
        self._optimiser.build(self._network.trainable_weights)
        self._start = [
            (variable, variable.numpy()) for variable in self._network.variables + self._optimiser.variables
        ]
        self._step = tf.function(self._episode, [_PATCHES], autograph=False)
        self._embed = tf.function(self._embedding, [_PATCHES], autograph=False)

    def learn(self, calls: Floats, gaps: Floats) -> Classifier:
        for variable, value in self._start:
            variable.assign(value)
        rng = np.random.default_rng(0)
        for _ in range(_EPISODES):
            self._step(np.concatenate([rng.choice(patches, _DRAWN) for patches in (calls, gaps)]))
        prototypes = tf.stack([tf.reduce_mean(self._embed(patches), axis=0) for patches in (calls, gaps)])
        return lambda batch: np.exp(
            np.asarray(_log_chances(self._embed(batch), prototypes), np.float32)[:, 0]
        )

    def _embedding(self, patches: tf.Tensor, training: bool = False) -> tf.Tensor:
        maps = tf.reduce_mean(self._network(patches[..., None], training=training), axis=1)
        return tf.reshape(maps, (-1, maps.shape[1] * _CHANNELS))

    def _episode(self, patches: tf.Tensor) -> None:
        with tf.GradientTape() as tape:
            support, queries = tf.split(
                tf.reshape(self._embedding(patches, True), (2, _DRAWN, -1)), 2, axis=1
            )
            prototypes = tf.reduce_mean(support, axis=1)
            loss = -tf.reduce_mean([_log_chances(queries[own], prototypes)[:, own] for own in (0, 1)])
        weights = self._network.trainable_weights
        self._optimiser.apply(tape.gradient(loss, weights), weights)


_learner = cache(_Learner)


def _log_chances(queries: tf.Tensor, prototypes: tf.Tensor) -> tf.Tensor:
    return tf.nn.log_softmax(-tf.reduce_sum((queries[:, None] - prototypes) ** 2, axis=2))
