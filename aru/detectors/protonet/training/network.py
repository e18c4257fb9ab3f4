"""The encoder, and the loss that makes each call more like its own voice than like any other.

No layer pads in time, so a stream gives the same embeddings wherever it is cut into batches.
"""

import keras
import numpy as np
import tensorflow as tf

from aru.detectors.protonet.encoder import CONTEXT_FRAMES, DETAIL, ROW_WIDTH, SETTING, Embedding
from aru.detectors.protonet.training.episodes import BACKGROUNDS, EXAMPLES, WAYS
from aru.model.spectrogram import BANDS

_DETAIL_CONTEXT_FRAMES = 5
_CALLS = WAYS * EXAMPLES
# (call, example): whether they are two calls of one class, and so a positive pair.
_WAY = np.arange(_CALLS + BACKGROUNDS) // EXAMPLES
_ARE_MATES = (_WAY[:_CALLS, None] == _WAY) & ~np.eye(_CALLS, len(_WAY), dtype=bool)
# Inverse temperatures, since cosines alone differ too little for a softmax.
_SHARPNESS, _JOINT_SHARPNESS = 14.0, 18.0
_SETTING_WEIGHT, _DETAIL_WEIGHT = 0.7, 0.4
# Far under any cosine, so that a softmax passes it over.
_LEFT_OUT = -9.0
_TINY = 1e-6


def encoder() -> keras.Model:
    """From levels, (example, frame, band, 1), to the detail and setting, (example, step, group, channel)."""
    layers = keras.layers

    def block(
        values: tf.Tensor, channels: int, kernel: tuple[int, int], strides: tuple[int, int]
    ) -> tf.Tensor:
        padded = layers.ZeroPadding2D((0, kernel[1] // 2))(values)
        options = {"activation": "relu", "kernel_initializer": "he_normal"}
        return layers.Conv2D(channels, kernel, strides, **options)(padded)

    levels_db = keras.Input((None, BANDS, 1))
    # The second channel saturates, so that a faint call looks much as a loud one does.
    inputs = layers.Concatenate()([levels_db / 15 - 0.2, 2 * keras.ops.tanh(levels_db / 8) - 0.7])
    near = block(block(block(inputs, 16, (4, 5), (2, 1)), 32, (3, 3), (1, 2)), 48, (3, 3), (1, 2))
    far = block(layers.MaxPool2D((2, 1))(near), 64, (3, 3), (1, 1))
    far = layers.MaxPool2D(2)(far)
    for _ in range(3):
        far = block(far, 96, (3, 3), (1, 1))
    spare_steps = (CONTEXT_FRAMES - _DETAIL_CONTEXT_FRAMES) // DETAIL.step_frames
    near = layers.Cropping2D((spare_steps, 0))(near)
    heads = (layers.Conv2D(embedding.channels, 1) for embedding in (DETAIL, SETTING))
    return keras.Model(levels_db, [head(values) for head, values in zip(heads, (near, far), strict=True)])


def as_rows(detail: tf.Tensor, setting: tf.Tensor) -> tf.Tensor:
    """As `Encoder.rows` gives them, for one example."""
    widths = ROW_WIDTH - SETTING.width, SETTING.width
    return tf.concat([tf.reshape(detail, (-1, widths[0])), tf.reshape(setting, (-1, widths[1]))], axis=1)


def episode_loss(
    embedded: list[tf.Tensor], pooling: tf.Tensor, mistimed_pooling: tf.Tensor, voices: tf.Tensor
) -> tf.Tensor:
    """Each embedding has a loss of its own, as well as the one that they share."""
    details = [_pooled(weights, embedded[0], DETAIL) for weights in (pooling, mistimed_pooling)]
    wholes = (
        tf.reduce_mean(weights[:, 1:-1], axis=1, keepdims=True) for weights in (pooling, mistimed_pooling)
    )
    settings = [_pooled(whole, embedded[1], SETTING) for whole in wholes]
    detail, mistimed_detail = (cosines(details[0][:_CALLS], detail) for detail in details)
    setting, mistimed_setting = (cosines(settings[0][:_CALLS], setting) for setting in settings)

    def loss(likeness: tf.Tensor, mistimed: list[tf.Tensor], sharpness: float) -> tf.Tensor:
        # A positive with wrong edges is a negative too, which teaches the network where calls begin.
        others = [tf.where(voices[:_CALLS, None] == voices, _LEFT_OUT, likeness)]
        others += [tf.where(_ARE_MATES, embedding, _LEFT_OUT) for embedding in mistimed]
        rivalry = tf.reduce_logsumexp(sharpness * tf.concat(others, axis=1), axis=1, keepdims=True)
        losses = tf.nn.softplus(rivalry - sharpness * likeness)
        return tf.reduce_sum(tf.where(_ARE_MATES, losses, 0.0)) / _ARE_MATES.sum()

    return (
        loss((detail + setting) / 2, [(mistimed_detail + mistimed_setting) / 2], _JOINT_SHARPNESS)
        + _SETTING_WEIGHT * loss(setting, [], _SHARPNESS)
        + _DETAIL_WEIGHT * loss(detail, [mistimed_detail], _SHARPNESS)
    )


def _pooled(pooling: tf.Tensor, steps: tf.Tensor, embedding: Embedding) -> tf.Tensor:
    by_step = tf.reduce_sum(tf.reshape(pooling, (*pooling.shape[:2], -1, embedding.step_frames)), axis=3)
    return tf.einsum("qpt,qtgc->qpgc", by_step, steps)


def cosines(examples: tf.Tensor, queries: tf.Tensor) -> tf.Tensor:
    """(example, query), from (segment, part, group, channel). The example's strong groups count most."""
    inner = examples[:, 1:-1] if examples.shape[1] > 1 else examples
    strengths = tf.sqrt(tf.reduce_sum(inner**2, axis=(1, 3)) + _TINY)
    weights = strengths / tf.reduce_max(strengths, axis=1, keepdims=True)
    weighted = examples * weights[:, None, :, None]
    weighted *= tf.math.rsqrt(tf.reduce_sum(weighted * examples, axis=(1, 2, 3), keepdims=True) + _TINY)
    products = tf.einsum("epgc,qpgc->eq", weighted, queries)
    squares = tf.einsum("eg,qg->eq", weights, tf.reduce_sum(queries**2, axis=(1, 3)))
    return products * tf.math.rsqrt(squares + _TINY)
