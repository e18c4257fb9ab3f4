"""What the training of every network shares: the optimiser, notices of progress, and the way to ONNX.

The optimiser is Muon (Jordan et al. 2024) for the inner kernels, which Keras's does not take, and
Adam for the rest.
"""

import logging
from collections.abc import Callable, Iterator

import tensorflow as tf

WEIGHT_DECAY = 0.05
# A network's inputs and outputs have no more channels than this, and their kernels are not inner ones.
_OUTER_CHANNELS = 2


def optimiser(variables: list[tf.Variable]) -> Callable[[list[tf.Tensor], tf.Tensor], None]:
    """Gives a function that takes one step, from the gradients and a learning rate."""
    means, squares = ([tf.Variable(tf.zeros_like(variable)) for variable in variables] for _ in range(2))
    count = tf.Variable(0.0)

    def descend(gradients: list[tf.Tensor], rate: tf.Tensor) -> None:
        done = count.assign_add(1)
        gradients, _ = tf.clip_by_global_norm(gradients, 2.0)
        for variable, gradient, mean, square in zip(variables, gradients, means, squares, strict=True):
            momentum = mean.assign(0.9 * mean + 0.1 * gradient)
            is_kernel = variable.shape.rank > 1
            if is_kernel and min(variable.shape[2:]) > _OUTER_CHANNELS:
                change = _orthogonalised(0.9 * momentum + 0.1 * gradient)
            else:
                power = square.assign(0.99 * square + 0.01 * gradient**2) / (1 - 0.99**done)
                change = momentum / (1 - 0.9**done) / (tf.sqrt(power) + 1e-8)
            variable.assign_sub(rate * (change + WEIGHT_DECAY * is_kernel * variable))

    return descend


def _orthogonalised(change: tf.Tensor) -> tf.Tensor:
    """Brings all singular values near one size, so rare directions are learned as fast as common ones."""
    matrix = tf.reshape(change, (-1, change.shape[-1]))
    matrix /= tf.norm(matrix) + 1e-7
    for _ in range(5):
        gram = tf.matmul(matrix, matrix, transpose_a=True)
        matrix = 3.4445 * matrix + matrix @ (2.0315 * gram @ gram - 4.775 * gram)
    # The size of Adam's steps, so that one learning rate serves both.
    return tf.reshape(matrix, change.shape) * 0.2 * max(matrix.shape) ** 0.5


log = logging.getLogger(__name__)


def counting(job: str, total: int) -> Iterator[int]:
    """`range(total)`, with a notice at each fifth."""
    for done in range(total):
        if done % -(-total // 5) == 0:
            log.info("%s: %d of %d", job, done, total)
        yield done


def as_onnx(function: Callable[[tf.Tensor], tf.Tensor], takes: tf.TensorSpec) -> bytes:
    import tf2onnx  # It is slow to load, and a CNN does without.

    model, _ = tf2onnx.convert.from_function(tf.function(function, autograph=False), [takes], opset=17)
    return bytes(model.SerializeToString())
