"""Contrast and the thesis's eight front ends on bird detection, before the network of `cnn` (thesis 5.3).

python -m benchmarks.front_ends.comparison DATA RESULTS [--steps N] [--seeds N] [--only NAME]...

RESULTS keeps each run's figures, so a comparison that was stopped carries on.
"""

import json
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
import typer

from aru.audio.windows import HOP_SAMPLES, RATE_HZ, window_count
from aru.detectors.cnn.contrast import CHANNELS, Contrast
from aru.detectors.cnn.training.designs import STANDARD
from aru.detectors.cnn.training.fitting import TrainConfig
from aru.detectors.cnn.training.inputs import LearningFrontEnd
from aru.detectors.cnn.training.network import restore
from aru.detectors.cnn.training.trainer import train_pruned
from aru.model.operations import CONTRAST_MULTIPLY_ADDS
from aru.model.spectrogram import BAND_EDGE_BINS, BANDS
from aru.studies.front_ends.front_end import FrontEnd
from aru.studies.front_ends.options import FrontEndName
from aru.studies.front_ends.spectra import Logarithm, Spectra, rectangles
from aru.training.front_end_layers import FrontEndLayer
from benchmarks.detection.baselines import Baseline
from benchmarks.front_ends.trials import FIGURES, STEPS, examples_for, figures_of
from benchmarks.runs import mean_and_spread
from tests.testbed.figures import markdown

FEATURES = STANDARD.architecture.features


class ContrastOfSamples(FrontEndLayer):
    """The shipped front end, on the same scenes of samples as the others."""

    channels = CHANNELS

    def __init__(self):
        super().__init__()
        self._spectra, self._logarithm = Spectra(rectangles(BAND_EDGE_BINS)), Logarithm()

    def call(self, samples, training=False):
        logs = self._logarithm(self._spectra(samples))
        return tf.numpy_function(
            lambda logs: Contrast(FEATURES.hop_frames).push_logs(logs), [logs], tf.float32
        )

    def multiply_adds_per_frame(self):
        return self._spectra.multiply_adds_per_frame() + BANDS * CONTRAST_MULTIPLY_ADDS


def trained_figures(name: FrontEndName, data: Path, steps: int, seed: int) -> dict[str, float]:
    keras.utils.set_random_seed(seed)
    stage = ContrastOfSamples() if name is FrontEndName.CONTRAST else FrontEnd(name, seed=seed)
    front_end, rng = LearningFrontEnd(stage, FEATURES), np.random.default_rng(seed)
    examples, config = examples_for(data, steps, seed), TrainConfig("Training", steps)
    network = restore(train_pruned(STANDARD._replace(outputs=1), front_end, examples, config, rng))
    # The zeros complete the windows that the end of a recording cuts short.
    padding = (0, 0), (0, 2 * FEATURES.hop_frames), (0, 0), (0, 0)
    logits = tf.function(
        lambda samples: network(tf.pad(front_end(samples), padding)), [tf.TensorSpec((1, None))]
    )

    def score_all(samples):
        whole_hops = np.pad(samples, (0, -len(samples) % HOP_SAMPLES))
        return tf.sigmoid(logits(whole_hops[None])).numpy().ravel()[: window_count(len(samples))]

    per_s = stage.multiply_adds_per_frame() * RATE_HZ / FEATURES.framing.step_samples
    return figures_of(Baseline(name, score_all, 0.5), data) | {"multiply_adds_per_s": per_s}


def main(
    data: Path, results: Path, steps: int = STEPS, seeds: int = 3, only: list[FrontEndName] | None = None
) -> None:
    results.mkdir(parents=True, exist_ok=True)
    runs = {name: [] for name in only or FrontEndName}
    for seed in range(seeds):
        for name, figures in runs.items():
            if not (path := results / f"{name}_{steps}_{seed}.json").exists():
                path.write_text(json.dumps(trained_figures(name, data, steps, seed), default=float))
            figures.append(json.loads(path.read_text()))
    rows = [
        [
            f"`{name}`",
            *(mean_and_spread([run[key] for run in own]) for key in FIGURES.values()),
            f"{own[0]['multiply_adds_per_s'] / 1e6:.2f}",
        ]
        for name, own in runs.items()
    ]
    print(markdown(["Front end", *FIGURES, "Millions of multiply-adds a second"], rows))


if __name__ == "__main__":
    typer.run(main)
