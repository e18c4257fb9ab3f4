"""The protonet with PCEN and with eLEAF (thesis 6.2). Draws their embeddings in RESULTS/embeddings.png.

python -m benchmarks.fewshot.front_ends DATA RESULTS [--episodes N] [--seeds N]
"""

from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import typer

from aru.audio.resampling import Resampling
from aru.detectors.protonet.features import bands_of
from aru.detectors.protonet.thesis.encoder import ThesisEncoder
from aru.detectors.protonet.training.sounds import load_sounds
from aru.evaluation.events import score_tasks
from aru.labels.collection import read_labelled
from aru.labels.dcase import read_tasks
from aru.model.model_file import ModelFile
from aru.pipeline.scoring import blocks_at_model_rate
from aru.studies.fewshot.tasks import find_with_protonet, predict
from aru.studies.thesis_protonet.recipe import RecipeOptions, thesis_recordings, train_encoder
from benchmarks.fewshot.embeddings import draw_embeddings
from benchmarks.fewshot.protonet_eleaf import FramedEleaf, sample_sounds
from benchmarks.runs import kept, mean_and_spread
from tests.testbed.figures import markdown

EPISODES = 500
# The thesis has none here, and ours works on band power, which eLEAF does not take.
WITHOUT_AUGMENTATION = RecipeOptions(augmentation=False)


def with_pcen(sounds, episodes: int, seed: int) -> ModelFile:
    return train_encoder(sounds, episodes, seed, WITHOUT_AUGMENTATION)


def with_eleaf(sounds, episodes: int, seed: int) -> ModelFile:
    eleaf = FramedEleaf()
    file = train_encoder(sounds, episodes, seed, WITHOUT_AUGMENTATION, eleaf)
    return replace(file, arrays={**file.arrays, "eleaf": np.array(eleaf.get_weights())})


def listener(file: ModelFile):
    """From a recording's path to the band power that the encoder takes."""
    to_bands = FramedEleaf(file.arrays["eleaf"]).bands_of if "eleaf" in file.arrays else bands_of
    return lambda path: to_bands(np.concatenate(list(blocks_at_model_rate(path, 1, Resampling.SOXR))))


def scores_of(file: ModelFile, tasks):
    encoder, listen = ThesisEncoder(file), listener(file)

    def calls_in(task):
        return predict(task, lambda _, shots: find_with_protonet(encoder, listen(task.audio()), shots))

    return score_tasks(tasks, {task.name: calls_in(task) for task in tasks})


def main(data: Path, results: Path, episodes: int = EPISODES, seeds: int = 3) -> None:
    tasks, rows, drawn = read_tasks(data / "fewshot"), [], {}
    for name, train, load in (("PCEN", with_pcen, load_sounds), ("eLEAF", with_eleaf, sample_sounds)):
        sounds = cache(lambda load=load: load(thesis_recordings(data)))
        files = [
            kept(
                results / f"protonet_{name.lower()}_{episodes}_{seed}.aru",
                lambda train=train, sounds=sounds, seed=seed: train(sounds(), episodes, seed),
            )
            for seed in range(seeds)
        ]
        scores = [scores_of(file, tasks) for file in files]
        columns = {"F": [each.f for each in scores]}
        columns |= {subset: [each.by_subset[subset].f for each in scores] for subset in scores[0].by_subset}
        rows.append([name, *map(mean_and_spread, columns.values())])
        drawn[name] = ThesisEncoder(files[0]), listener(files[0])
    print(markdown(["Front end", *columns], rows))
    draw_embeddings(drawn, read_labelled([data / "nips4b"], "test"), results / "embeddings.png")


if __name__ == "__main__":
    typer.run(main)
