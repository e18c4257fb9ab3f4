"""Choose a shipped model's threshold, on the `train` recordings that no model learned from.

python -m benchmarks.thresholds DATA cnn cnn-micro forest
"""

from dataclasses import replace
from pathlib import Path
from statistics import fmean

import numpy as np
import typer

from aru.detectors.loading import load_model
from aru.evaluation.keeping import calls_kept
from aru.evaluation.metrics import auc, precision_recall_f1
from aru.evaluation.scored import score_recordings
from aru.evaluation.trials import window_trials
from aru.labels.recording import Recording
from aru.training.clips import read_at_model_rate
from aru.training.prominence import FRAMES_PER_S, added_power, prominence_db, smooth_bands
from aru.training.shipped import is_other_voice, split_recordings
from benchmarks.figures import NOISE_CLASSES, markdown
from benchmarks.worldwide import MIN_CLASS_WINDOWS, OTHER_VOICE, flagged_by_class, middle_of, only_labelled

SLOT_S, SLOTS = 3, 3


def with_loud_calls(recording: Recording) -> Recording:
    """No `train` row of these has timed calls, so its loudest stretches stand in. A few are not birds."""
    bands, frames = smooth_bands(read_at_model_rate(recording)), SLOT_S * FRAMES_PER_S
    amplitude = np.sqrt(added_power(bands)) * (prominence_db(bands) > 10)
    slots = amplitude[: len(amplitude) // frames * frames].reshape(-1, frames).sum(axis=1)
    loudest = [slot for slot in np.argsort(-slots)[:SLOTS] if slots[slot] > 0.3 * slots.max()]
    label = OTHER_VOICE if is_other_voice(recording) else ""
    return replace(recording, events=tuple(middle_of(SLOT_S * s, SLOT_S * (s + 1), label) for s in loudest))


def main(data: Path, models: list[str]) -> None:
    _, held_out = split_recordings(data)

    def within(*folders: str) -> list[Recording]:
        return [each for each in held_out if each.path.relative_to(data).parts[0] in folders]

    sets = (
        within("nips4b"),
        [with_loud_calls(each) for each in within("world", "birds")],
        [each for each in within("esc50", "other") if each.label in NOISE_CLASSES],
        within("wild"),
    )
    for name in models:
        nips4b, loud, noise, wild = (score_recordings(load_model(name), each) for each in sets)
        rows = [
            [
                threshold,
                calls_kept(loud, threshold),
                calls_kept(only_labelled(loud, OTHER_VOICE), threshold),
                calls_kept(nips4b, threshold),
                precision_recall_f1(*window_trials(nips4b), threshold)[1],
                fmean(flagged_by_class(noise, threshold).values()),
                fmean(flagged_by_class(wild, threshold, MIN_CLASS_WINDOWS).values()),
            ]
            for threshold in np.arange(0.2, 0.71, 0.025)
        ]
        header = ["Threshold", "Loud calls", "Other voices", "NIPS4B calls", "Recall", "Noise", "Wild noise"]
        print(f"{name}: NIPS4B AUC {auc(*window_trials(nips4b)):.3f}")
        print(markdown(header, [[f"{value:.3f}" for value in row] for row in rows]), end="\n\n")


if __name__ == "__main__":
    typer.run(main)
