"""The shipped models beside two baselines, on the test split.

python -m benchmarks.accuracy DATA
"""

from pathlib import Path

import numpy as np
import tensorflow as tf
import typer

from aru.audio.windows import Floats
from aru.detectors.cnn.features import CnnInput
from aru.detectors.cnn.training.network import Architecture, Weights, restore
from aru.detectors.loading import SHIPPED_MODELS, load_model
from aru.detectors.model_file import ModelFile
from benchmarks.baselines import TRIGGER_THRESHOLD, Baseline, amplitude_trigger
from benchmarks.figures import all_figures, figures_table, score_test_sets, trade_off_table
from benchmarks.plain_cnn import plain_cnn
from benchmarks.worldwide import score_world_sets


def in_float(file: ModelFile) -> Baseline:
    """A CNN as it was before it became int8."""
    architecture = Architecture.of(file)
    network = tf.function(restore(Weights.from_arrays(file.arrays, architecture)), reduce_retracing=True)

    def score_all(samples: Floats) -> Floats:
        stream = CnnInput(architecture.features, file.arrays)
        return tf.sigmoid(network(np.array(stream.push(samples) + stream.finish()))).numpy()[:, 0, 0, 0]

    return Baseline(f"{file.name}, float", score_all, file.threshold)


def main(data: Path) -> None:
    shipped = [load_model(name) for name in SHIPPED_MODELS]
    trigger = Baseline("amplitude trigger", amplitude_trigger, TRIGGER_THRESHOLD)
    figures = {}
    for model in (*shipped, in_float(shipped[0].file), plain_cnn(data), trigger):
        sets = score_test_sets(model, data), score_world_sets(model, data)
        figures[model.file.name] = all_figures(*sets, model.file.threshold)
        if model in shipped:
            print(model.file.name, trade_off_table(*sets, model.file.threshold), "", sep="\n")
    print(figures_table(figures))


if __name__ == "__main__":
    typer.run(main)
