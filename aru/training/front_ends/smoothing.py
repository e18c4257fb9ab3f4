"""The running mean of equation 5.20."""

import tensorflow as tf

from aru.features.cnn_input import HOP_FRAMES


def smoothed(values: tf.Tensor, smoothing: tf.Tensor | float, start: tf.Tensor) -> tf.Tensor:
    """The recursion in closed form, which double precision holds for scenes of up to 25 s."""
    values, smoothing, start = (tf.cast(each, tf.float64) for each in (values, smoothing, start))
    frames = tf.cast(tf.range(1, tf.shape(values)[1] + 1), tf.float64)[:, None]
    log_decay = frames * tf.math.log(1 - smoothing)
    taken_in = tf.cumsum(values * (smoothing * tf.exp(-log_decay)), axis=1)
    return tf.cast(tf.exp(log_decay) * (start + taken_in), tf.float32)


def opening_mean(values: tf.Tensor) -> tf.Tensor:
    return tf.reduce_mean(values[:, :HOP_FRAMES], axis=1, keepdims=True)
