"""The headline figures of a model, on the test split of the reference data."""

from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from aru.errors import AruError
from aru.evaluation.events import score_tasks
from aru.evaluation.metrics import auc, precision_recall_f1
from aru.evaluation.scored import ScoredRecording, score_recordings
from aru.evaluation.summary import calls_kept
from aru.evaluation.trials import clip_trials, window_trials
from aru.labels.collection import read_labelled
from aru.model.interface import Model
from aru.studies.fewshot.tasks import predict
from tests.testbed.worldwide import WorldSets, flagged_by_class, score_world_sets, world_figures

NOISE_CLASSES = (
    *("rain", "wind", "crickets", "insects", "frog", "thunderstorm", "water_drops", "sea_waves"),
    *("airplane", "helicopter", "engine", "chainsaw", "dog", "cow", "sheep", "footsteps"),
    *("speech", "train", "church_bells"),
)
THRESHOLDS = (0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8)
TRADED = (
    "World calls kept",
    "Other voices kept",
    "NIPS4B calls kept",
    "Night calls kept",
    "Noise flagged",
    "Wild noise flagged",
)


@dataclass(frozen=True)
class ScoredSets:
    nips4b: list[ScoredRecording]
    dcase: list[ScoredRecording]
    noise: list[ScoredRecording]


@dataclass(frozen=True)
class Figures:
    threshold: float
    nips4b_auc: float
    nips4b_recall: float
    nips4b_calls_kept: float
    dcase_auc: float
    noise_flagged: float
    noise_flagged_by_class: dict[str, float]


def measure(model: Model, data: Path) -> dict[str, float]:
    """The figures at the model's own threshold."""
    return all_figures(score_test_sets(model, data), score_world_sets(model, data), model.file.threshold)


def score_test_sets(model: Model, data: Path) -> ScoredSets:
    noise = read_labelled([data / "esc50", data / "other"], "test")
    if missing := set(NOISE_CLASSES) - {clip.label for clip in noise}:
        raise AruError(f"{data} has no test clips of {', '.join(sorted(missing))}. Use the whole data set.")
    return ScoredSets(
        nips4b=score_recordings(model, read_labelled([data / "nips4b"], "test")),
        dcase=score_recordings(model, read_labelled([data / "dcase_bad"], "test")),
        noise=score_recordings(model, [clip for clip in noise if clip.label in NOISE_CLASSES]),
    )


def figures_at(sets: ScoredSets, threshold: float) -> Figures:
    windows = window_trials(sets.nips4b)
    _, recall, _ = precision_recall_f1(*windows, threshold)
    by_class = flagged_by_class(sets.noise, threshold)
    return Figures(
        threshold=threshold,
        nips4b_auc=auc(*windows),
        nips4b_recall=recall,
        nips4b_calls_kept=calls_kept(sets.nips4b, threshold),
        dcase_auc=auc(*clip_trials(sets.dcase)),
        noise_flagged=fmean(by_class.values()),
        noise_flagged_by_class=by_class,
    )


def all_figures(sets: ScoredSets, world: WorldSets, threshold: float) -> dict[str, float]:
    """By the names that the docs give them, with the classes of noise last."""
    figures = figures_at(sets, threshold)
    named = {
        "Threshold": threshold,
        **world_figures(world, threshold),
        "NIPS4B calls kept": figures.nips4b_calls_kept,
        "NIPS4B recall": figures.nips4b_recall,
        "NIPS4B AUC": figures.nips4b_auc,
        "DCASE AUC": figures.dcase_auc,
        "Noise flagged": figures.noise_flagged,
        **{f"Flagged: {label}": flagged for label, flagged in figures.noise_flagged_by_class.items()},
    }
    return {name: named[name] for name in sorted(named, key=lambda name: ("lagged" in name, ":" in name))}


def figures_table(by_model: dict[str, dict[str, float]]) -> str:
    """Markdown, with a column for each model."""
    columns = list(by_model.values())
    rows = [[name, *(f"{column[name]:.3f}" for column in columns)] for name in columns[0]]
    return markdown(["Figure", *by_model], rows)


def trade_off_table(sets: ScoredSets, world: WorldSets, default: float) -> str:
    """Markdown: birds kept against noise flagged."""
    by_threshold = {each: all_figures(sets, world, each) for each in sorted({*THRESHOLDS, default})}
    rows = [[f"{each:g}", *(f"{own[name]:.3f}" for name in TRADED)] for each, own in by_threshold.items()]
    return markdown(["Threshold", *TRADED], rows)


def markdown(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [header, ["---"] * len(header), *rows])


def scores_of(find, tasks):
    return score_tasks(tasks, {task.name: predict(task, find) for task in tasks})
