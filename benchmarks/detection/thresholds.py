"""Choose a shipped model's thresholds, on the `train` recordings that no model learned from.

python -m benchmarks.detection.thresholds DATA cnn cnn-micro forest
"""

from dataclasses import replace
from pathlib import Path
from statistics import fmean

import numpy as np
import typer

from aru.audio.windows import RATE_HZ
from aru.evaluation.metrics import auc, precision_recall_f1
from aru.evaluation.scored import score_recordings
from aru.evaluation.summary import calls_kept
from aru.evaluation.trials import window_trials
from aru.labels.recording import LabelledRecording
from aru.model.interface import SPEECH_THRESHOLD, Model
from aru.model.loading import load_model
from aru.pipeline.scoring import score
from aru.training.clips import read_at_model_rate
from aru.training.corpus import is_other_voice, split_recordings
from aru.training.prominence import LABEL_FRAMES_PER_S, added_power, prominence_db, smooth_bands
from tests.testbed.figures import NOISE_CLASSES, markdown
from tests.testbed.night import night_figures, night_scores
from tests.testbed.speech import ECHOES, from_afar
from tests.testbed.worldwide import (
    MIN_CLASS_WINDOWS,
    OTHER_VOICE,
    flagged_by_class,
    frogs_among,
    mean_flagged,
    middle_of,
    only_labelled,
)

SLOT_S, SLOTS = 3, 3


def with_loud_calls(recording: LabelledRecording) -> LabelledRecording:
    """No `train` row of these has timed calls, so its loudest stretches stand in. A few are not birds."""
    bands, frames = smooth_bands(read_at_model_rate(recording)), SLOT_S * LABEL_FRAMES_PER_S
    amplitude = np.sqrt(added_power(bands)) * (prominence_db(bands) > 10)
    slots = amplitude[: len(amplitude) // frames * frames].reshape(-1, frames).sum(axis=1)
    loudest = [slot for slot in np.argsort(-slots)[:SLOTS] if slots[slot] > 0.3 * slots.max()]
    label = OTHER_VOICE if is_other_voice(recording) else ""
    return replace(recording, events=tuple(middle_of(SLOT_S * s, SLOT_S * (s + 1), label) for s in loudest))


def speech_by_hop(model: Model, samples: np.ndarray) -> np.ndarray:
    """A hop is muted if either window that covers it is."""
    scores = np.pad([window.speech for window in score(model, samples, RATE_HZ)], 1)
    return np.maximum(scores[:-1], scores[1:])


def speech_figures(
    model: Model, birds: list[LabelledRecording], speakers: list[LabelledRecording]
) -> dict[float, dict[str, float]]:
    """Each speaker is laid over three songbirds at once. Some recordings of birds hold speech as well."""
    others = [speech_by_hop(model, read_at_model_rate(each)) for each in filter(is_other_voice, birds)]
    songbirds = [read_at_model_rate(each) for each in birds if not is_other_voice(each)]
    voices, rng = list(map(read_at_model_rate, speakers)), np.random.default_rng(0)

    def spoken_tenths(voice: np.ndarray, level_db: float) -> np.ndarray:
        songs = [np.resize(songbirds[index], len(voice)) for index in rng.integers(len(songbirds), size=3)]
        chorus = sum(song / song.std() for song in songs)
        mixture = chorus / chorus.std() + voice / voice.std() * 10 ** (level_db / 20)
        power = voice[: len(voice) // 1600 * 1600].reshape(-1, 1600).var(axis=1)
        return np.repeat(speech_by_hop(model, mixture), 5)[: len(power)][power > power.max() / 20]

    kinds = {
        "Speech missed": (voices, 0),
        "10 dB quieter": (voices, -10),
        "Distant": (from_afar(voices * 3, ECHOES, RATE_HZ), 0),
    }
    spoken = {kind: np.concatenate([spoken_tenths(v, db) for v in own]) for kind, (own, db) in kinds.items()}
    return {
        threshold: {
            "Other voices muted": np.mean(np.concatenate(others) >= threshold),
            **{kind: np.mean(scores < threshold) for kind, scores in spoken.items()},
        }
        for threshold in np.arange(0.3, 0.99, 0.02)
    }


class Validation:
    def __init__(self, data: Path) -> None:
        _, held_out = split_recordings(data)

        def within(*folders: str) -> list[LabelledRecording]:
            return [each for each in held_out if each.path.relative_to(data).parts[0] in folders]

        self._birds, self._night = within("world", "birds"), within("night")
        self._speakers = [each for each in held_out if each.label == "speech"]
        self._sets = (
            within("nips4b"),
            [with_loud_calls(each) for each in self._birds],
            [each for each in within("esc50", "other") if each.label in NOISE_CLASSES],
            within("wild"),
            frogs_among(held_out),
        )

    def bird_figures(self, model: Model, thresholds: np.ndarray) -> dict[float, dict[str, float]]:
        nips4b, loud, noise, wild, frogs = (score_recordings(model, each) for each in self._sets)
        night, windows = night_scores(model, self._night), window_trials(nips4b)
        return {
            threshold: {
                "Loud calls": calls_kept(loud, threshold),
                "Other voices": calls_kept(only_labelled(loud, OTHER_VOICE), threshold),
                "NIPS4B calls": calls_kept(nips4b, threshold),
                "Recall": precision_recall_f1(*windows, threshold)[1],
                "AUC": auc(*windows),
                **night_figures(night, threshold),
                "Frogs": mean_flagged(frogs, threshold),
                "Noise": fmean(flagged_by_class(noise, threshold).values()),
                "Wild noise": fmean(flagged_by_class(wild, threshold, MIN_CLASS_WINDOWS).values()),
            }
            for threshold in thresholds
        }

    def speech_figures(self, model: Model) -> dict[float, dict[str, float]]:
        return speech_figures(model, self._birds, self._speakers)


def table(by_threshold: dict[float, dict[str, float]]) -> str:
    rows = [[f"{value:.3f}" for value in (each, *own.values())] for each, own in by_threshold.items()]
    return markdown(["Threshold", *next(iter(by_threshold.values()))], rows)


def main(data: Path, models: list[str]) -> None:
    validation = Validation(data)
    for model in map(load_model, models):
        print(
            model.file.name, table(validation.bird_figures(model, np.arange(0.2, 0.71, 0.02))), "", sep="\n"
        )
        if SPEECH_THRESHOLD in model.file.settings:
            print(table(validation.speech_figures(model)), end="\n\n")


if __name__ == "__main__":
    typer.run(main)
