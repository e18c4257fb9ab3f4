"""The shipped models beside two baselines, on the test split.

python -m benchmarks.detection.accuracy DATA
"""

from pathlib import Path

import numpy as np
import tensorflow as tf
import typer

from aru.audio.windows import Floats
from aru.detectors.cnn.features import CnnInput
from aru.detectors.cnn.training.network import Architecture, Weights, restore
from aru.evaluation.scored import ScoredRecording
from aru.evaluation.summary import audio_kept, calls_kept
from aru.model.loading import load_model
from aru.model.model_file import ModelFile
from aru.resources import SHIPPED_MODELS
from benchmarks.detection.baselines import TRIGGER_THRESHOLD, Baseline, amplitude_trigger
from benchmarks.detection.plain_cnn import plain_cnn
from tests.testbed.figures import (
    ScoredSets,
    all_figures,
    figures_table,
    markdown,
    score_test_sets,
    trade_off_table,
)
from tests.testbed.night import night_figures
from tests.testbed.worldwide import WorldSets, score_world_sets

NOISE_LABELS = {
    "rain": {"rain"},
    "insects": {"cicadas", "crickets", "grasshoppers", "insects"},
    "frogs": {"frog"},
}


def in_float(file: ModelFile) -> Baseline:
    """A CNN as it was before it became int8."""
    architecture = Architecture.of(file)
    network = tf.function(restore(Weights.from_arrays(file.arrays, architecture)), reduce_retracing=True)

    def score_all(samples: Floats) -> Floats:
        stream = CnnInput(architecture.features, file.arrays)
        return tf.sigmoid(network(np.array(stream.push(samples) + stream.finish()))).numpy()[:, 0, 0, 0]

    return Baseline(f"{file.name}, float", score_all, file.threshold)


def in_everyday_terms(sets: ScoredSets, world: WorldSets, threshold: float) -> dict[str, float]:
    """What would be on the card, padding included."""

    def clips_of(labels: set[str]) -> list[ScoredRecording]:
        return [each for each in (*sets.noise, *world.wild) if each.recording.label in labels]

    calls = {"clear": world.world, "faint": world.soundscapes, "quietly recorded": sets.nips4b}
    kept = {f"Of 100 {kind} calls": 100 * calls_kept(scored, threshold) for kind, scored in calls.items()}
    kept["Of 100 night flight calls"] = 100 * night_figures(world.night, threshold)["Night calls kept"]
    return {
        **kept,
        "Of 100 calls, the mean of four kinds": np.mean([*kept.values()]),
        "Of 100 calls of the worst kind": min(kept.values()),
        **{
            f"Minutes of an hour of {noise}": 60 * audio_kept(clips_of(labels), threshold)
            for noise, labels in NOISE_LABELS.items()
        },
    }


def everyday_table(by_model: dict[str, dict[str, float]]) -> str:
    columns = list(by_model.values())
    rows = [[name, *(f"{column[name]:.0f}" for column in columns)] for name in columns[0]]
    return markdown(["Kept", *by_model], rows)


def main(data: Path) -> None:
    shipped = [load_model(name) for name in SHIPPED_MODELS]
    trigger = Baseline("amplitude trigger", amplitude_trigger, TRIGGER_THRESHOLD)
    figures, everyday = {}, {}
    for model in (*shipped, in_float(shipped[0].file), plain_cnn(data), trigger):
        name, threshold = model.file.name, model.file.threshold
        sets = score_test_sets(model, data), score_world_sets(model, data)
        figures[name] = all_figures(*sets, threshold)
        if model in (*shipped, trigger):
            everyday[name] = in_everyday_terms(*sets, threshold)
            print(name, trade_off_table(*sets, threshold), "", sep="\n")
    print(everyday_table(everyday), figures_table(figures), sep="\n\n")


if __name__ == "__main__":
    typer.run(main)
