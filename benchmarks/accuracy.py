"""The CNN before and after pruning and int8, beside the forest and two baselines, on the test split.

python -m benchmarks.accuracy DATA
"""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import tensorflow as tf
import typer

from aru.audio.windows import Floats
from aru.detectors.cnn.features import CnnInput
from aru.detectors.cnn.training.network import Weights, restore
from aru.detectors.loading import load_model
from aru.detectors.pcen import PcenParameters
from benchmarks.baselines import TRIGGER_THRESHOLD, Baseline, amplitude_trigger
from benchmarks.figures import THRESHOLDS, figures_at, figures_table, score_test_sets, trade_off_table
from benchmarks.plain_cnn import plain_cnn


def in_float(name: str, arrays: Mapping[str, Floats], threshold: float) -> Baseline:
    network = tf.function(restore(Weights.from_arrays(arrays)), reduce_retracing=True)

    def score_all(samples: Floats) -> Floats:
        stream = CnnInput(PcenParameters.from_arrays(arrays))
        windows = np.array(stream.push(samples) + stream.finish())
        return tf.sigmoid(network(windows[..., None])).numpy().ravel()

    return Baseline(name, score_all, threshold)


def main(data: Path) -> None:
    cnn, forest = load_model("cnn"), load_model("forest")
    unpruned = dict(np.load(Path(__file__).with_name("cnn_unpruned.npz")))
    figures = {}
    for model in (
        cnn,
        in_float("pruned, float", cnn.file.arrays, cnn.file.threshold),
        in_float("unpruned, float", unpruned, cnn.file.threshold),
        forest,
        plain_cnn(data),
        Baseline("amplitude trigger", amplitude_trigger, TRIGGER_THRESHOLD),
    ):
        sets = score_test_sets(model, data)
        figures[model.file.name] = figures_at(sets, model.file.threshold)
        if model in (cnn, forest):
            print(model.file.name, trade_off_table(sets, [*THRESHOLDS, model.file.threshold]), "", sep="\n")
    print(figures_table(figures))


if __name__ == "__main__":
    typer.run(main)
