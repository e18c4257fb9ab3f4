"""The DCASE Task 5 score of Aguado et al.'s fine-tuned ResNet on a folder of tasks.

python -m benchmarks.fewshot.resnet TASKS RESULTS [--episodes N]

Each task's predictions are kept in RESULTS, so a stopped run carries on. Their names hold a digest of the
settings, audio and shots, so a change to any of these is run afresh. After a change of code, empty RESULTS.
"""

import hashlib
import json
import time
from functools import partial
from pathlib import Path

import typer

from aru.detectors.cnn.training.teacher import MODEL
from aru.evaluation.events import score_tasks
from aru.labels.dcase import SHOTS, read_tasks
from aru.results.disk import replace_text
from aru.studies.fewshot.patches import learn_and_search
from aru.studies.fewshot.tasks import predict
from benchmarks.fewshot.methods import methods_table
from benchmarks.fewshot.resnet_learner import Learner, Settings


def result_name(task, settings):
    recipe = repr((MODEL, settings, task.positives[:SHOTS])).encode()
    digest = hashlib.sha256(recipe + task.audio().read_bytes()).hexdigest()
    return f"{Path(task.name).stem}-{digest[:16]}.json"


def results_of(tasks, settings, folder):
    folder.mkdir(parents=True, exist_ok=True)
    paths = {task.name: folder / result_name(task, settings) for task in tasks}
    if waiting := [task for task in tasks if not paths[task.name].exists()]:
        find = partial(learn_and_search, Learner(settings).learn)
        for number, task in enumerate(waiting, 1):
            typer.echo(f"{number}/{len(waiting)} {task.name}", err=True)
            began_s = time.process_time()
            result = {"calls_s": predict(task, find), "cpu_s": time.process_time() - began_s}
            replace_text(paths[task.name], json.dumps(result))
    return {name: json.loads(path.read_text()) for name, path in paths.items()}


def main(folder: Path, results: Path, episodes: int = Settings.episodes) -> None:
    tasks = read_tasks(folder)
    by_task = results_of(tasks, Settings(episodes=episodes), results)
    scores = score_tasks(tasks, {name: result["calls_s"] for name, result in by_task.items()})
    print(methods_table({"ResNet-18": (scores, sum(result["cpu_s"] for result in by_task.values()))}))


if __name__ == "__main__":
    typer.run(main)
