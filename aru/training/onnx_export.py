"""From TensorFlow to ONNX."""

from collections.abc import Callable

import tensorflow as tf
import tf2onnx


def as_onnx(function: Callable[[tf.Tensor], tf.Tensor], takes: tf.TensorSpec) -> bytes:
    model, _ = tf2onnx.convert.from_function(tf.function(function, autograph=False), [takes], opset=17)
    return bytes(model.SerializeToString())
