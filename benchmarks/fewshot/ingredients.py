"""Train an encoder without each ingredient in turn, at an equal budget, and score each on folders of tasks.

python -m benchmarks.fewshot.ingredients DATA ENCODERS TASKS...

Encoders that the folder ENCODERS already holds are used again.
"""

from dataclasses import fields
from functools import cache
from pathlib import Path

import typer

from aru.detectors.protonet.training.shipped import SEED
from aru.detectors.protonet.training.sounds import load_sounds
from aru.labels.dcase import read_tasks
from aru.studies.fewshot.tasks import Method, finder
from aru.studies.thesis_protonet.recipe import RecipeOptions, thesis_recordings, train_encoder
from benchmarks.runs import kept
from tests.testbed.figures import scores_of

EPISODES = 500


def main(data: Path, encoders: Path, folders: list[Path]) -> None:
    sounds = cache(lambda: load_sounds(thesis_recordings(data)))
    variants = {f"no_{field.name}": RecipeOptions(**{field.name: False}) for field in fields(RecipeOptions)}
    for name, ingredients in {"all": RecipeOptions(), **variants}.items():
        path = encoders / f"{name}.aru"
        kept(path, lambda uses=ingredients: train_encoder(sounds(), EPISODES, SEED, uses))
        for folder in folders:
            scores = scores_of(finder(Method.PROTONET, path), read_tasks(folder))
            subsets = ", ".join(f"{subset} {counts.f:.3f}" for subset, counts in scores.by_subset.items())
            print(f"{name} on {folder.name}: F {scores.f:.3f} ({subsets})", flush=True)


if __name__ == "__main__":
    typer.run(main)
