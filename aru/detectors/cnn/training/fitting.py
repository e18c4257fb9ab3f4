"""The one training loop of every CNN: shipped, fine-tuned, new, or behind a front end that learns."""

from dataclasses import dataclass, field
from functools import partial

import keras
import numpy as np
import tensorflow as tf
from numpy.random import Generator

from aru.audio.windows import Floats
from aru.detectors.cnn.training.examples import BandExamples, Examples
from aru.detectors.cnn.training.network import STEPS_LAYER, Weights, restore, weights_of
from aru.labels.recording import BIRD, NO_BIRD, UNSURE
from aru.training.clips import Truth
from aru.training.front_end_layers import FrontEndLayer
from aru.training.networks import counting, optimiser
from aru.training.plan import Strategy
from aru.training.scenes import SCENE_FRAMES, span_truth

BATCH_SCENES = 32
SCENE_LOSS_WEIGHT, STEP_LOSS_WEIGHT = 0.5, 0.3
# Distillation: a teacher's scores, softened by the temperature, count besides the labels.
TEMPERATURE = 2.0
# A front end learns by Adam, at this share of the network's rate.
FRONT_END_RATE_SHARE = 0.5
# How many turns the network and the front end take, in place of the thesis's epochs. The number is odd, so
# that the network has the first and the last.
ALTERNATING_TURNS = 9
_MAX_WARMUP_STEPS = 50


@dataclass(frozen=True)
class TrainConfig:
    # For the notices of progress.
    job: str
    steps: int
    learning_rate: float = 6e-3
    # The last share of the steps, in which the learning rate falls to nothing.
    decay_share: float = 0.7
    strategy: Strategy = field(default_factory=Strategy)
    teacher_weight: float = 8.0
    # With this, the network as it starts is its own teacher, on the very batches that it learns from. Scoring
    # a bird lower than that teacher does costs this many times as much as scoring it higher.
    forgetting_weight: float | None = None

    def rate_at(self, step: int) -> float:
        warmup = (step + 1) / min(_MAX_WARMUP_STEPS, self.steps / 10)
        return self.learning_rate * min(warmup, 1.0, (1 - step / self.steps) / self.decay_share)


def fit(
    front_end: FrontEndLayer, start: Weights, examples: Examples, config: TrainConfig, rng: Generator
) -> Weights:
    """The network's new weights. A front end that learns is changed in place."""
    network = restore(start)
    fit_network(
        front_end, network, examples, config, rng, restore(start) if config.forgetting_weight else None
    )
    return weights_of(network, start.architecture)


def fit_network(
    front_end: FrontEndLayer,
    network: keras.Model,
    examples: Examples,
    config: TrainConfig,
    rng: Generator,
    teacher: keras.Model | None = None,
) -> None:
    # A second head says which steps hold the sound. It speeds up learning, and is then dropped.
    head = keras.layers.Conv2D(network.output.shape[-1], 1, kernel_initializer="zeros")
    both = keras.Model(network.input, [network.output, head(network.get_layer(STEPS_LAYER).input)])
    descend = optimiser([variable.value for variable in both.trainable_variables])
    adam = keras.optimizers.Adam(global_clipnorm=1.0)
    adam.build(front_end.trainable_variables)

    def step(
        moves_network: bool,
        moves_front_end: bool,
        rate: tf.Tensor,
        inputs: Floats,
        truths: tuple[Truth, Truth],
        teacher_logits: Floats | None,
    ) -> None:
        with tf.GradientTape() as tape:
            rows = front_end(inputs, training=True)
            windows, steps = (tf.squeeze(logits, 2) for logits in both(rows))
            if teacher:
                with tape.stop_recording():
                    teacher_logits = tf.where(tf.math.is_nan(teacher_logits), np.nan, teacher(rows)[:, :, 0])
            loss = _label_losses(windows, steps, *truths)
            if teacher_logits is not None:
                loss += config.teacher_weight * _distillation_loss(
                    windows, teacher_logits, config.forgetting_weight or 1.0
                )
        gradients = tape.gradient(loss, [both.trainable_variables, front_end.trainable_variables])
        if moves_network:
            descend(gradients[0], rate)
        if moves_front_end and front_end.trainable_variables:
            adam.learning_rate = FRONT_END_RATE_SHARE * config.strategy.rate_factor * rate
            adam.apply(gradients[1], front_end.trainable_variables)

    turns = [(True, False), (False, True)] if config.strategy.alternates else [(True, True)]
    compiled = [tf.function(partial(step, *turn), autograph=False) for turn in turns]
    step_frames = SCENE_FRAMES // (6 * network.get_layer(STEPS_LAYER).strides[0])
    for done in counting(config.job, config.steps):
        inputs, truth, teacher_logits = examples.batch(rng, BATCH_SCENES)
        truths = span_truth(truth), span_truth(truth, step_frames, step_frames)
        turn = done * ALTERNATING_TURNS // config.steps % len(turns)
        compiled[turn](tf.constant(config.rate_at(done)), inputs, truths, teacher_logits)


def logits_of(front_end: FrontEndLayer, network: keras.Model, examples: BandExamples) -> Floats:
    """By (scene, window, output), for the scenes just as they were mixed."""
    run = tf.function(lambda log_bands: network(front_end(log_bands))[:, :, 0], autograph=False)
    batches = np.split(np.arange(len(examples)), range(BATCH_SCENES, len(examples), BATCH_SCENES))
    return np.concatenate([run(examples.log_bands(chosen)) for chosen in batches])


def _label_losses(
    windows: tf.Tensor, steps: tf.Tensor, window_truth: tf.Tensor, step_truth: tf.Tensor
) -> tf.Tensor:
    """Logits are by (scene, time, output), and truth by (scene, output, time)."""
    loss = SCENE_LOSS_WEIGHT * _scene_loss(windows[..., 0], window_truth[:, 0])
    for output in range(windows.shape[-1]):
        loss += _cross_entropy(windows[..., output], window_truth[:, output])
        loss += STEP_LOSS_WEIGHT * _cross_entropy(steps[..., output], step_truth[:, output])
    return loss


def _scene_loss(logits: tf.Tensor, truth: tf.Tensor) -> tf.Tensor:
    """The loss of each scene's highest window, since one flagged window is enough to keep a clip."""
    doubt = tf.where(tf.reduce_all(truth == NO_BIRD, axis=1), NO_BIRD, UNSURE)
    scene_truth = tf.where(tf.reduce_any(truth == BIRD, axis=1), BIRD, doubt)
    return _cross_entropy(tf.reduce_max(logits, axis=1), scene_truth)


def _cross_entropy(logits: tf.Tensor, truth: tf.Tensor) -> tf.Tensor:
    """Its mean over the sure labels."""
    losses = tf.math.softplus(tf.where(truth == BIRD, -logits, logits))
    sure = tf.cast(truth != UNSURE, tf.float32)
    return tf.reduce_sum(sure * losses) / (tf.reduce_sum(sure) + 1)


def _distillation_loss(logits: tf.Tensor, teacher_logits: tf.Tensor, forgetting_weight: float) -> tf.Tensor:
    """NaN marks what the teacher has no say in."""
    is_taught = ~tf.math.is_nan(teacher_logits)
    soft = tf.sigmoid(tf.where(is_taught, teacher_logits, 0) / TEMPERATURE)
    losses = tf.nn.sigmoid_cross_entropy_with_logits(soft, logits / TEMPERATURE)
    is_forgotten = (logits < teacher_logits) & (tf.range(logits.shape[-1]) == 0)
    return tf.reduce_mean(
        tf.cast(is_taught, tf.float32) * tf.where(is_forgotten, forgetting_weight, 1.0) * losses
    )
