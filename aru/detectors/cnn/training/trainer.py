"""Training a CNN from nothing: at full width, and then pruned."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from aru.audio.windows import Floats
from aru.detectors.cnn.training.designs import STANDARD, NetworkDesign
from aru.detectors.cnn.training.examples import Examples, band_examples, joined
from aru.detectors.cnn.training.fitting import BATCH_SCENES, TrainConfig, fit
from aru.detectors.cnn.training.network import Weights, untrained
from aru.detectors.cnn.training.rehearsal import Rehearsal
from aru.detectors.cnn.training.shrinking import prune, quantise
from aru.detectors.loading import DEFAULT_MODEL, load_model
from aru.detectors.model import SPEECH_THRESHOLD
from aru.detectors.model_file import ModelFile
from aru.labels.recording import UNSURE
from aru.training.front_end_layers import FrontEndLayer
from aru.training.progress import counting
from aru.training.scenes import SceneMixer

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
