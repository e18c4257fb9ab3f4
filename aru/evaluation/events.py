"""The score of DCASE Task 5: predicted events paired one to one with true ones."""

import json
from collections import defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, astuple, dataclass
from statistics import fmean, harmonic_mean

import numpy as np
from numpy.typing import NDArray

from aru.errors import AruError
from aru.labels.dcase import SHOTS, Span, Task
from aru.text import table

MIN_OVERLAP = 0.3


@dataclass(frozen=True)
class Counts:
    found: int
    false: int
    missed: int

    @property
    def precision(self) -> float:
        return self.found / max(1, self.found + self.false)

    @property
    def recall(self) -> float:
        return self.found / max(1, self.found + self.missed)

    @property
    def f(self) -> float:
        return 2 * self.found / max(1, 2 * self.found + self.false + self.missed)


@dataclass(frozen=True)
class TaskScores:
    by_file: dict[str, Counts]
    by_subset: dict[str, Counts]

    @property
    def f(self) -> float:
        """The official score: the harmonic mean of the subsets' F."""
        return float(harmonic_mean(counts.f for counts in self.by_subset.values()))

    @property
    def mean_file_f(self) -> float:
        """The mean of the files' F, as Aguado et al. report it."""
        return fmean(counts.f for counts in self.by_file.values())


def score_tasks(tasks: Sequence[Task], predictions: Mapping[str, Sequence[Span]]) -> TaskScores:
    if strangers := predictions.keys() - {task.name for task in tasks}:
        raise AruError(
            f"There are predictions for {min(strangers)}, which is no task. Give the folder of all."
        )
    by_file = {task.name: count(task, predictions.get(task.name, [])) for task in tasks}
    by_subset = defaultdict(list)
    for task in tasks:
        by_subset[task.subset].append(by_file[task.name])
    return TaskScores(by_file, {subset: _total(counts) for subset, counts in by_subset.items()})


def count(task: Task, predicted: Sequence[Span]) -> Counts:
    if len(task.positives) < SHOTS:
        raise AruError(f"{task.table} has fewer than {SHOTS} POS rows. Give the tables with every event.")
    if not predicted:
        # The official code drops the shots only from files that have a prediction.
        return Counts(0, 0, len(task.positives))
    shots_end_s = task.positives[SHOTS - 1][1]
    positives, unknowns = (
        [span for span in spans if span[1] > shots_end_s] for spans in (task.positives, task.unknowns)
    )
    paired = pair(predicted, positives)
    rest = [span for index, span in enumerate(predicted) if index not in paired]
    return Counts(len(paired), len(rest) - len(pair(rest, unknowns)), len(positives) - len(paired))


def pair(predicted: Sequence[Span], true: Sequence[Span]) -> dict[int, int]:
    """Pair as many predictions as possible with true events, by index.

    Each prediction may move earlier ones to other partners.
    """
    true_spans = np.reshape(true, (-1, 2))
    choices = [np.flatnonzero(overlaps(span, true_spans) > MIN_OVERLAP).tolist() for span in predicted]
    partner_of: dict[int, int] = {}
    owner_of: dict[int, int] = {}
    for newcomer in range(len(predicted)):
        wanted_by: dict[int, int] = {}
        seekers, free = deque([newcomer]), None
        while seekers and free is None:
            seeker = seekers.popleft()
            for choice in (choice for choice in choices[seeker] if choice not in wanted_by):
                wanted_by[choice] = seeker
                if choice not in owner_of:
                    free = choice
                    break
                seekers.append(owner_of[choice])
        while free is not None:
            seeker = owner_of[free] = wanted_by[free]
            partner_of[seeker], free = free, partner_of.get(seeker)
    return partner_of


def overlaps(span: Span, others: NDArray[np.float64]) -> NDArray[np.float64]:
    """Intersection over union."""
    shared = np.minimum(span[1], others[:, 1]) - np.maximum(span[0], others[:, 0])
    joint = np.maximum(span[1], others[:, 1]) - np.minimum(span[0], others[:, 0])
    return np.asarray(shared.clip(0) / joint.clip(1e-12), np.float64)


def _total(counts: Iterable[Counts]) -> Counts:
    return Counts(
        *map(sum, zip(*((count.found, count.false, count.missed) for count in counts), strict=True))
    )


def tasks_as_json(scores: TaskScores) -> str:
    def figures(by_name: Mapping[str, Counts]) -> dict[str, dict[str, float]]:
        return {
            name: {"precision": counts.precision, "recall": counts.recall, "f": counts.f, **asdict(counts)}
            for name, counts in by_name.items()
        }

    whole = {"f": scores.f, "mean_file_f": scores.mean_file_f}
    return json.dumps(
        {**whole, "subsets": figures(scores.by_subset), "files": figures(scores.by_file)}, indent=2
    )


def tasks_as_text(scores: TaskScores) -> str:
    return "\n\n".join(
        [
            _table("File", scores.by_file),
            _table("Subset", scores.by_subset),
            f"Mean F per file: {scores.mean_file_f:.3f}\n"
            f"DCASE Task 5 F, the harmonic mean over subsets: {scores.f:.3f}",
        ]
    )


def _table(title: str, by_name: Mapping[str, Counts]) -> str:
    rows = (
        (*astuple(counts), *(f"{share:.3f}" for share in (counts.precision, counts.recall, counts.f)), name)
        for name, counts in by_name.items()
    )
    return "\n".join(
        table([("Found", "False", "Missed", "Precision", "Recall", "F", title), *rows], ">>>>>><")
    )
