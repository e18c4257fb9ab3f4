"""From sounds to an encoder's model file, and the bank of embeddings that it carries."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from numpy.random import Generator

from aru.audio.windows import Floats
from aru.detectors.protonet.bank import SOUND_FRAMES, bank_arrays
from aru.detectors.protonet.encoder import CONTEXT_FRAMES, ENCODER_KIND, NETWORK, SETTINGS, Encoder, levels_of
from aru.detectors.protonet.training.episodes import EpisodeMaker
from aru.detectors.protonet.training.network import as_rows, encoder, episode_loss
from aru.detectors.protonet.training.sounds import Sound
from aru.model.feature_settings import FEATURE_SETTINGS
from aru.model.model_file import ModelFile
from aru.model.spectrogram import BAND_HZ, BANDS
from aru.training.networks import as_onnx, counting, optimiser

_LEARNING_RATE, _WARMUP_EPISODES = 4e-3, 30
# The learning rate falls to nothing over this last share of the episodes.
_FADING_SHARE = 0.7


def train_encoder(sounds: Sequence[Sound], episodes: int, seed: int) -> ModelFile:
    keras.utils.set_random_seed(seed)
    rng, maker, network = np.random.default_rng(seed), EpisodeMaker(sounds), encoder()
    descend = optimiser([variable.value for variable in network.trainable_variables])

    @tf.function(autograph=False)  # type: ignore[untyped-decorator]
    def step(rate: tf.Tensor, levels_db: tf.Tensor, *truth: tf.Tensor) -> None:
        with tf.GradientTape() as tape:
            loss = episode_loss(network(levels_db[..., None]), *truth)
        descend(tape.gradient(loss, network.trainable_variables), rate)

    for done in counting("Training on episodes", episodes):
        share = min((done + 1) / _WARMUP_EPISODES, 1.0, (1 - done / episodes) / _FADING_SHARE)
        step(tf.constant(_LEARNING_RATE * share), *maker.episode(rng))

    return encoder_file("protonet", network, lambda levels_db: as_rows(*network(levels_db)), SETTINGS)


def encoder_file(
    name: str, network: keras.Model, embed: Callable[[tf.Tensor], tf.Tensor], settings: dict[str, Any]
) -> ModelFile:
    """For either design. `embed` runs the network, and gives its output as the file's reader takes it."""
    return ModelFile(
        name=name,
        kind=ENCODER_KIND,
        threshold=0.5,
        band_hz=BAND_HZ,
        settings={"operations_per_frame": _operations_per_frame(network), FEATURE_SETTINGS: settings},
        networks={NETWORK: as_onnx(embed, tf.TensorSpec((1, None, BANDS, 1), name="levels"))},
    )


def _operations_per_frame(network: keras.Model) -> dict[str, int]:
    """In a long batch, where the context counts for little."""
    convolutions = [layer for layer in network.layers if isinstance(layer, keras.layers.Conv2D)]
    outputs = keras.Model(network.inputs[0], [layer.output for layer in convolutions])
    short, long = (outputs(np.zeros((1, 2 * CONTEXT_FRAMES + n, BANDS, 1), np.float32)) for n in (80, 160))
    values = [(np.size(more) - np.size(fewer)) / 80 for fewer, more in zip(short, long, strict=True)]
    inputs = [layer.kernel.numpy().size // layer.filters for layer in convolutions]
    return {"comparisons": round(sum(values)), "multiply_adds": round(np.dot(values, inputs))}


_BIRDS, _NOISES = 680, 120


def with_bank(file: ModelFile, sounds: Sequence[Sound], seed: int) -> ModelFile:
    """One moment of each recording, or several if there are few. People's voices are never stored."""
    sounds = [sound for sound in sounds if sound.utterances and not sound.is_human]
    rng, encoder, chosen = np.random.default_rng(seed), Encoder(file), list[Sound]()
    for has_bird, count in ((True, _BIRDS), (False, _NOISES)):
        pool = [sound for sound in sounds if sound.has_bird == has_bird]
        chosen += [pool[index] for index in np.resize(rng.permutation(len(pool)), count if pool else 0)]
    rows = np.concatenate([encoder.rows(_moment_db(rng, sound)) for sound in chosen])
    return replace(file, arrays={**file.arrays, **bank_arrays(rows)})


def _moment_db(rng: Generator, sound: Sound) -> Floats:
    """Levels around one of its calls, with the encoder's context."""
    call, frames = sound.utterances[rng.integers(len(sound.utterances))], SOUND_FRAMES + 2 * CONTEXT_FRAMES
    middle = min((call.first + call.end) // 2, len(sound.bands))
    return np.pad(levels_of(sound.bands), ((frames // 2, frames // 2), (0, 0)))[middle : middle + frames]
