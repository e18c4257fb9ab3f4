"""An ImageNet ResNet, fine-tuned on one task's shots and gaps (Aguado et al., 2.2.1 and 2.3)."""

from dataclasses import dataclass

import keras
import numpy as np
import tensorflow as tf

from aru.detectors.cnn.training.teacher import resnet18
from aru.model.spectrogram import BANDS


@dataclass(frozen=True)
class Settings:
    """Chosen on tasks from benchmarks.fewshot.tasks, but for the episodes, which time limits."""

    episodes: int = 20
    learning_rate: float = 1e-4
    # Of each class, in an episode: half support, half queries.
    drawn_patches: int = 10
    prototype_norm_weight: float = 0.01
    # Frequency, then time.
    image_pixels: tuple[int, int] = (96, 16)
    white_db: float = 40


class Learner:
    """Every task starts again from ImageNet's weights, so none depends on those run before it."""

    def __init__(self, settings):
        self._settings, self._network = settings, resnet18()
        self._tuned = self._network.trainable_weights
        self._optimiser = keras.optimizers.Adam(settings.learning_rate)
        self._optimiser.build(self._tuned)
        self._start = [(each, each.numpy()) for each in self._tuned + self._optimiser.variables]
        patches = [tf.TensorSpec((None, None, BANDS))]
        self.step = tf.function(self._episode, patches, autograph=False)
        self._embed = tf.function(self._embedding, patches, autograph=False)

    def learn(self, calls, gaps):
        for variable, value in self._start:
            variable.assign(value)
        rng, drawn = np.random.default_rng(0), self._settings.drawn_patches
        for _ in range(self._settings.episodes):
            self.step(np.concatenate([rng.choice(each, drawn) for each in (calls, gaps)]))
        prototypes = tf.stack([tf.reduce_mean(self._embed(each), axis=0) for each in (calls, gaps)])
        return lambda batch: np.exp(_log_chances(self._embed(batch), prototypes)[:, 0])

    def _embedding(self, patches):
        """Averaged over time only, since pitch tells calls apart."""
        greys = tf.transpose(patches, (0, 2, 1))[:, ::-1, :, None] / self._settings.white_db
        images = tf.image.grayscale_to_rgb(tf.image.resize(greys, self._settings.image_pixels))
        # Batch normalisation keeps ImageNet's statistics, since an episode is too small to give its own.
        maps = tf.reduce_mean(self._network(images, training=False), axis=2)
        return tf.reshape(maps, (-1, maps.shape[1] * maps.shape[2]))

    def _episode(self, patches):
        """Calls, then as many gaps. Gives the loss before the step."""
        with tf.GradientTape() as tape:
            by_class = tf.reshape(self._embedding(patches), (2, self._settings.drawn_patches, -1))
            support, queries = tf.split(by_class, 2, axis=1)
            prototypes = tf.reduce_mean(support, axis=1)
            loss = -tf.reduce_mean([_log_chances(queries[own], prototypes)[:, own] for own in (0, 1)])
            loss += self._settings.prototype_norm_weight * _length(tf.reshape(prototypes, [-1]))
        self._optimiser.apply(tape.gradient(loss, self._tuned), self._tuned)
        return loss


def _log_chances(queries, prototypes):
    return tf.nn.log_softmax(-_length(queries[:, None] - prototypes))


def _length(vectors):
    # A root has no gradient at 0, which is where a query lies if it is also the whole support.
    return tf.sqrt(tf.reduce_sum(vectors**2, axis=-1) + 1e-8)
