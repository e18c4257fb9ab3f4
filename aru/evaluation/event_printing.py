"""The scores of few-shot tasks, for people and as JSON."""

import json
from collections.abc import Mapping
from dataclasses import asdict

from aru.evaluation.events import Counts, TaskScores
from aru.results.text import one_line


def tasks_as_json(scores: TaskScores) -> str:
    def figures(by_name: Mapping[str, Counts]) -> dict[str, dict[str, float]]:
        return {
            name: {"precision": each.precision, "recall": each.recall, "f": each.f, **asdict(each)}
            for name, each in by_name.items()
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
        f"{each.found:5} {each.false:6} {each.missed:7} {each.precision:10.3f} {each.recall:7.3f} "
        f"{each.f:6.3f}  {one_line(name)}"
        for name, each in by_name.items()
    )
    return "\n".join([f"Found  False  Missed  Precision  Recall      F  {title}", *rows])
