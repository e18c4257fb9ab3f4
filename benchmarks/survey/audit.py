"""How often the audit's 95% interval holds the true share of birds in clips, and how wide it is.

python -m benchmarks.survey.audit DATA

The marks are the data's own labels, and a window whose label is unsure is left blank.
"""

from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from aru.audio.windows import HOP_S, RATE_HZ
from aru.evaluation.scored import score_recordings
from aru.labels.collection import read_labelled
from aru.labels.recording import BIRD, Event, LabelledRecording, window_truth
from aru.model.interface import Model
from aru.model.loading import load_model
from aru.pipeline.scoring import ScoreStream
from aru.resources import DEFAULT_MODEL
from aru.survey.audit.estimates import THRESHOLDS
from aru.training.clips import read_at_model_rate
from tests.testbed.audit_simulation import Known, Outcome, Plan, simulate
from tests.testbed.figures import markdown

SITES = 4
SCENE_S = 3_600
BIRD_SHARE = 0.02
# The birds' level over that of the noise, at which many are too faint for the model.
BIRD_DB = (-20, 5)


def nips4b(model: Model, recordings: list[LabelledRecording]) -> list[Known]:
    return [
        Known(
            f"site {index % SITES}",
            each.duration_s,
            each.scores,
            window_truth(each.recording.events, each.spans_s),
        )
        for index, each in enumerate(score_recordings(model, recordings))
    ]


def scene(model: Model, noises: list[LabelledRecording], birds: list[LabelledRecording], site: int) -> Known:
    """Bird-free clips end to end. Birds are laid over one whenever they fall below their share."""
    rng, stream = np.random.default_rng(site), ScoreStream(model, RATE_HZ)
    windows, events, at_s, bird_s = [], [], 0.0, 0.0
    while at_s < SCENE_S:
        sound = read_at_model_rate(noises[rng.integers(len(noises))]).copy()
        if bird_s < BIRD_SHARE * at_s:
            recording = birds[rng.integers(len(birds))]
            song = read_at_model_rate(recording)[: len(sound)]
            sound[: len(song)] += song * (sound.std() / song.std() * 10 ** (rng.uniform(*BIRD_DB) / 20))
            length_s = len(song) / RATE_HZ
            events += [
                Event(at_s + each.start_s, at_s + min(each.end_s, length_s), each.label, each.kind)
                for each in recording.events
                if each.start_s < length_s
            ]
            starts_s = np.arange(0, at_s + length_s, HOP_S)
            bird_s = HOP_S * (window_truth(events, np.column_stack([starts_s, starts_s + 1])) == BIRD).sum()
        windows += stream.push(sound)
        at_s += len(sound) / RATE_HZ
    windows += stream.finish()
    truth = window_truth(events, [(window.start_s, window.end_s) for window in windows])
    return Known(f"site {site}", at_s, np.array([window.score for window in windows]), truth)


def row(name: str, outcome: Outcome, threshold: float) -> list[str]:
    at, widths = int(np.abs(np.subtract(THRESHOLDS, threshold)).argmin()), outcome.high - outcome.low
    figures = (outcome.truth[at], np.nanmean(outcome.recall[:, at]))
    return [
        name,
        *(f"{each:.2f}" for each in figures),
        f"{100 * outcome.held[at]:.0f}",
        f"{100 * outcome.held.min():.0f}",
        f"{np.nanmean(widths[:, at]):.2f}",
        f"{np.nanmax(widths):.2f}",
    ]


def main(
    data: Annotated[Path, typer.Argument(help="The folder that holds the reference data.")],
    model: Annotated[str, typer.Option(help="A shipped model's name, or a model file.")] = DEFAULT_MODEL,
    trials: Annotated[int, typer.Option(help="How many audits of each case.")] = 100,
) -> None:
    detector, labelled = load_model(model), read_labelled([data / "nips4b"], "test")
    noises = [each for each in read_labelled([data / "esc50", data / "wild"], "test") if not each.has_bird]
    dense = nips4b(detector, labelled)
    sparse = [scene(detector, noises, [each for each in labelled if each.has_bird], site) for site in (1, 2)]
    for name, recordings in ("NIPS4B", dense), ("The scene", sparse):
        truth = np.concatenate([each.truth for each in recordings])
        print(f"{name}: {len(truth):,} windows, {(truth == BIRD).mean():.1%} with a bird")

    cases = {
        "NIPS4B, 200 marks": (dense, Plan()),
        "NIPS4B, 100 of half the cards, then 100 of all": (dense, Plan((100, 100), grows=True)),
        "NIPS4B, the first 100 of 200 drawn": (dense, Plan(marked_share=0.5)),
        "The scene, 200 marks": (sparse, Plan()),
        "The scene, 1,000 marks": (sparse, Plan((1_000,))),
        "The scene, live with a 1% audit, 200 marks": (sparse, Plan(audit_share=0.01)),
    }
    rows, threshold = [], detector.file.threshold
    for name, (recordings, plan) in cases.items():
        outcomes = simulate(recordings, threshold, plan, trials, in_clips=True)
        rows.append(row(name, outcomes.pop(""), threshold))
        if plan == Plan():
            worst = min(outcomes.values(), key=lambda outcome: outcome.held.min())
            rows.append(row(f"The same, at the worst of {len(outcomes)} sites", worst, threshold))
    header = ["Case", "In clips", "Mean estimate", "Held, %", "Held at worst, %", "Mean width", "Widest"]
    print(markdown(header, rows))


if __name__ == "__main__":
    typer.run(main)
