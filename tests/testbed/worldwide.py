"""What a model keeps of birds from all over the world, and what it flags of wild insects and weather."""

import csv
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean

import numpy as np

from aru.evaluation.scored import ScoredRecording, score_recordings
from aru.evaluation.summary import audio_kept, calls_kept, noise_scores
from aru.labels.collection import read_labelled
from aru.labels.dcase import read_tasks
from aru.labels.recording import Event, LabelledRecording
from aru.model.interface import Model
from tests.testbed.night import night_figures, night_scores

TASK_BIRDS = {"Mallard": "anas_platyrhynchos", "Screaming piha": "ScreamingPiha"}
MIN_CLASS_WINDOWS = 100
OTHER_VOICE = "not a songbird"


@dataclass(frozen=True)
class WorldSets:
    world: list[ScoredRecording]
    soundscapes: list[ScoredRecording]
    by_task_bird: dict[str, list[ScoredRecording]]
    wild: list[ScoredRecording]
    frogs: list[ScoredRecording]
    night: dict[bool, np.ndarray]


def score_world_sets(model: Model, data: Path) -> WorldSets:
    tasks = read_tasks(data / "fewshot")

    def of_bird(prefix: str) -> list[LabelledRecording]:
        own = [task for task in tasks if task.audio().name.startswith(prefix)]
        return [
            LabelledRecording(t.audio(), True, tuple(Event(*span, "") for span in t.positives)) for t in own
        ]

    return WorldSets(
        world=score_recordings(model, marked_recordings(data / "world")),
        soundscapes=score_recordings(model, marked_recordings(data / "soundscapes")),
        by_task_bird={bird: score_recordings(model, of_bird(prefix)) for bird, prefix in TASK_BIRDS.items()},
        wild=score_recordings(model, read_labelled([data / "wild"], "test")),
        frogs=score_recordings(model, frogs_among(read_labelled([data / "other", data / "animals"], "test"))),
        night=night_scores(model, read_labelled([data / "night"], "test")),
    )


def world_figures(sets: WorldSets, threshold: float) -> dict[str, float]:
    wild = flagged_by_class(sets.wild, threshold, MIN_CLASS_WINDOWS)
    return {
        "World calls kept": calls_kept(sets.world, threshold),
        "Other voices kept": calls_kept(only_labelled(sets.world, OTHER_VOICE), threshold),
        "Soundscape calls kept": calls_kept(sets.soundscapes, threshold),
        "Soundscape audio kept": audio_kept(sets.soundscapes, threshold),
        **{f"{bird} calls kept": calls_kept(each, threshold) for bird, each in sets.by_task_bird.items()},
        **night_figures(sets.night, threshold),
        "Frogs flagged": mean_flagged(sets.frogs, threshold),
        "Wild noise flagged": fmean(wild.values()),
        **{f"Flagged: wild {label}": share for label, share in wild.items()},
    }


def flagged_by_class(
    noise: Sequence[ScoredRecording], threshold: float, min_windows: int = 1
) -> dict[str, float]:
    by_class = noise_scores(noise).items()
    return {label: float((each >= threshold).mean()) for label, each in by_class if len(each) >= min_windows}


def frogs_among(recordings: Sequence[LabelledRecording]) -> list[LabelledRecording]:
    return [each for each in recordings if each.label == "frog"]


def mean_flagged(scored: Sequence[ScoredRecording], threshold: float) -> float:
    return fmean((each.scores >= threshold).mean() for each in scored)


def only_labelled(scored: Sequence[ScoredRecording], label: str) -> list[ScoredRecording]:
    def chosen(recording: LabelledRecording) -> LabelledRecording:
        return replace(recording, events=tuple(e for e in recording.events or () if e.label == label))

    return [replace(each, recording=chosen(each.recording)) for each in scored]


def middle_of(start_s: float, end_s: float, label: str) -> Event:
    """These marks are loose, so a call counts as kept if its middle is."""
    middle_s = (start_s + end_s) / 2
    return Event(middle_s, middle_s + 1e-3, label)


def marked_recordings(folder: Path) -> list[LabelledRecording]:
    calls = defaultdict(list)
    with (folder / "calls.csv").open(encoding="utf-8", newline="") as table:
        for row in csv.DictReader(table):
            label = OTHER_VOICE if row.get("songbird") == "0" else ""
            calls[row["path"]].append(middle_of(float(row["start_s"]), float(row["end_s"]), label))
    return [LabelledRecording(folder / name, True, tuple(events)) for name, events in calls.items()]
