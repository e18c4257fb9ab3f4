"""Training a CNN from nothing, and making it small: removing whole channels, and quantising to int8."""

import contextlib
import io
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace

import keras
import numpy as np
import tensorflow as tf
from numpy.random import Generator

from aru.audio.windows import Floats
from aru.detectors.cnn.scorer import NETWORK
from aru.detectors.cnn.training.designs import STANDARD, NetworkDesign
from aru.detectors.cnn.training.examples import Examples, band_examples, joined
from aru.detectors.cnn.training.fitting import BATCH_SCENES, TrainConfig, fit
from aru.detectors.cnn.training.network import Weights, convolutions, restore, untrained
from aru.detectors.cnn.training.rehearsal import Rehearsal
from aru.labels.recording import UNSURE
from aru.libraries import without_native_messages
from aru.model.interface import SPEECH_THRESHOLD
from aru.model.loading import load_model
from aru.model.model_file import ModelFile
from aru.resources import DEFAULT_MODEL
from aru.training.front_end_layers import FrontEndLayer
from aru.training.networks import counting
from aru.training.scenes import SceneMixer


def prune(weights: Weights, widths: Sequence[int], inputs: Floats) -> Weights:
    """Keep the channels that move the logits of `inputs` most, to first order."""
    network = restore(weights)
    probe = keras.Model(network.input, [layer.output for layer in convolutions(network)])
    with tf.GradientTape() as tape:
        *activations, logits = probe(tf.constant(inputs))
    gradients = tape.gradient(logits, activations)

    kernels, biases = list(weights.kernels), list(weights.biases)
    for layer, (width, activation, gradient) in enumerate(zip(widths, activations, gradients, strict=True)):
        effect = np.abs(np.sum(activation * gradient, axis=(1, 2))).mean(axis=0)
        kept = np.sort(np.argsort(-effect, kind="stable")[:width])
        # The next layer's bias takes over the mean of what goes.
        lost_mean = np.mean(activation, axis=(0, 1, 2))
        lost_mean[kept] = 0
        biases[layer + 1] = biases[layer + 1] + lost_mean @ kernels[layer + 1].sum(axis=(0, 1))
        kernels[layer], biases[layer] = kernels[layer][..., kept], biases[layer][kept]
        kernels[layer + 1] = kernels[layer + 1][:, :, kept]
    return Weights(kernels, biases, weights.architecture)


def quantise(weights: Weights, inputs: Floats, front_end_arrays: Mapping[str, Floats]) -> ModelFile:
    """`inputs` set the range of each layer. The float weights go in too, for later fine-tuning."""
    features = weights.architecture.features
    frames, hop_frames = features.input_frames, features.hop_frames
    starts = hop_frames * (np.arange(len(inputs)) % ((inputs.shape[1] - frames) // hop_frames + 1))
    windows = [[scene[None, start : start + frames]] for scene, start in zip(inputs, starts, strict=True)]

    converter = tf.lite.TFLiteConverter.from_keras_model(restore(weights, frames=frames, batch=1))
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.representative_dataset = lambda: windows
    converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
    converter.inference_input_type = converter.inference_output_type = tf.int8
    # The converter reports its temporary files and its settings. A failure is an exception, with its cause.
    with (
        contextlib.redirect_stdout(io.StringIO()),
        without_native_messages(),
        warnings.catch_warnings(action="ignore"),
    ):
        tflite = converter.convert()
    settings, arrays = weights.architecture.settings(), {**front_end_arrays, **weights.arrays()}
    return ModelFile(
        "cnn", "cnn", 0.5, features.band_hz, settings=settings, arrays=arrays, networks={NETWORK: tflite}
    )


# Mixing a scene costs more than learning from it, so each is used about this often.
USES_PER_SCENE = 7
# 460 MB as bands, and 1.9 GB as samples. A longer training uses each more often.
MAX_SCENES = 20_000
FULL_WIDTH_SHARE = 0.25
_SAMPLE_BATCHES = 16


def scenes_for(steps: int) -> int:
    return min(steps * BATCH_SCENES // USES_PER_SCENE, MAX_SCENES)


def train_cnn(mixer: SceneMixer, steps: int, seed: int) -> ModelFile:
    """A CNN of the default model's design. It learns birds from the labels, and speech from that model."""
    rng, count = np.random.default_rng(seed), scenes_for(steps)
    teacher = load_model(DEFAULT_MODEL).file
    rehearsal = Rehearsal(teacher, bank_birds=UNSURE)
    (own,) = band_examples(
        [rehearsal.bank.features], (mixer.scene(rng) for _ in counting("Mixing scenes", count)), count
    )
    examples = joined([rehearsal.around(own, count, rng), rehearsal.taught(rehearsal.bank)])
    weights = train_pruned(STANDARD, rehearsal.front_end, examples, TrainConfig("Training", steps), rng)
    file = quantise(weights, sample_inputs(rehearsal.front_end, examples, rng), {})
    settings = {**file.settings, SPEECH_THRESHOLD: teacher.settings[SPEECH_THRESHOLD]}
    card = f"It learned speech from {teacher.name} and aru's rehearsal bank, and inherits their licences."
    return replace(file, settings=settings, card=card)


def train_pruned(
    design: NetworkDesign, front_end: FrontEndLayer, examples: Examples, config: TrainConfig, rng: Generator
) -> Weights:
    early = replace(config, steps=max(1, round(config.steps * FULL_WIDTH_SHARE)), decay_share=0.1)
    late = replace(config, job=f"{config.job} after pruning", steps=max(1, config.steps - early.steps))
    start = untrained(design.architecture, design.full_widths, front_end.channels, design.outputs, rng)
    full = fit(front_end, start, examples, early, rng)
    pruned = prune(full, design.pruned_widths, sample_inputs(front_end, examples, rng))
    return fit(front_end, pruned, examples, late, rng)


def sample_inputs(front_end: FrontEndLayer, examples: Examples, rng: Generator) -> Floats:
    """Enough of the network's inputs to stand for them all."""
    batches = (examples.batch(rng, BATCH_SCENES) for _ in range(_SAMPLE_BATCHES))
    return np.concatenate([front_end(batch.inputs, training=True) for batch in batches])
