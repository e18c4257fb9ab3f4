"""The DCASE Task 5 score of each method on a folder of tasks.

python -m benchmarks.fewshot.methods TASKS [--method NAME]...
"""

import time
from pathlib import Path

import typer

from aru.labels.dcase import read_tasks
from aru.studies.fewshot.tasks import Method, finder
from tests.testbed.figures import markdown, scores_of


def methods_table(scores_and_cpu_s) -> str:
    """From each method's name to its scores and processor time."""
    rows = []
    for name, (scores, cpu_s) in scores_and_cpu_s.items():
        figures = [scores.f, *(counts.f for counts in scores.by_subset.values()), scores.mean_file_f]
        rows.append([name, *(f"{figure:.3f}" for figure in figures), f"{cpu_s:.0f}"])
    return markdown(["Method", "F", *scores.by_subset, "Mean F per file", "CPU s"], rows)


def main(folder: Path, method: list[Method] | None = None) -> None:
    tasks, results = read_tasks(folder), {}
    for each in method or Method:
        began_s = time.process_time()
        results[f"`{each}`"] = scores_of(finder(each), tasks), time.process_time() - began_s
    print(methods_table(results))


if __name__ == "__main__":
    typer.run(main)
