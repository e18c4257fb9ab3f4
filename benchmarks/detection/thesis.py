"""The thesis's Tables 3.2 and 3.4 on our split: every model here sees only NIPS4B, unmixed.

python -m benchmarks.detection.thesis DATA
"""

from collections.abc import Callable
from pathlib import Path

import librosa
import numpy as np
import typer
from sklearn.ensemble import RandomForestClassifier, StackingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, f1_score, precision_score, recall_score, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from aru.audio.windows import HOP_S, RATE_HZ, WINDOW_S, Floats
from aru.detectors.forest import amps
from aru.detectors.forest.features import window_features
from aru.labels.collection import read_labelled
from aru.labels.recording import UNSURE, LabelledRecording, window_truth
from aru.training.clips import Truth, read_at_model_rate
from benchmarks.detection.baselines import TRIGGER_THRESHOLD, amplitude_trigger, windows_of
from tests.testbed.figures import markdown


def labelled_windows(
    recordings: list[LabelledRecording], describe: Callable[[Floats], Floats]
) -> tuple[Floats, Truth]:
    rows, truths = [], []
    for recording in recordings:
        described = describe(read_at_model_rate(recording))
        starts_s = HOP_S * np.arange(len(described))
        truth = window_truth(recording.events or (), np.column_stack([starts_s, starts_s + WINDOW_S]))
        rows.append(described[truth != UNSURE])
        truths.append(truth[truth != UNSURE])
    return np.concatenate(rows), np.concatenate(truths)


def _amps(samples: Floats) -> Floats:
    return window_features(samples)[:, : len(amps.NAMES)]


def _mfccs(samples: Floats) -> Floats:
    """The mean of the first 13 over each window, after scaling the file to its peak as the thesis does."""
    windows = windows_of(samples / np.abs(samples).max())
    return librosa.feature.mfcc(y=windows, sr=RATE_HZ, n_mfcc=13, n_fft=320, hop_length=160, n_mels=40).mean(
        2
    )


def _row(name: str, truth: Truth, scores: Floats, threshold: float) -> list[str]:
    flags = scores >= threshold
    figures = [metric(truth, flags) for metric in (accuracy_score, f1_score, precision_score, recall_score)]
    return [name, *(f"{figure:.3f}" for figure in (*figures, roc_auc_score(truth, scores)))]


def main(data: Path) -> None:
    splits = [read_labelled([data / "nips4b"], split) for split in ("train", "test")]
    on_amps, on_mfccs = ([labelled_windows(split, how) for split in splits] for how in (_amps, _mfccs))

    # The settings of the thesis's Table 3.1.
    logistic = make_pipeline(StandardScaler(), LogisticRegression())
    svm = make_pipeline(StandardScaler(), SVC(C=1, gamma=0.5))
    forest = RandomForestClassifier(
        500, criterion="entropy", max_depth=8, min_samples_leaf=8, max_features=4, random_state=0
    )
    stacking = StackingClassifier([("logistic", logistic), ("svm", svm), ("forest", forest)], SVC())

    rows = []
    for name, estimator, (train, (features, truth)), threshold in (
        ("Logistic, 11 AMPS", logistic, on_amps, 0.45),
        ("SVM, 11 AMPS", svm, on_amps, None),
        ("Forest, 11 AMPS", forest, on_amps, 0.5),
        ("Stacking, 11 AMPS", stacking, on_amps, None),
        ("Forest, 13 MFCCs", forest, on_mfccs, 0.5),
    ):
        estimator.fit(*train)
        scores = (
            estimator.predict_proba(features)[:, 1] if threshold else estimator.decision_function(features)
        )
        rows.append(_row(name, truth, scores, threshold or 0))
    scores, truth = labelled_windows(splits[1], amplitude_trigger)
    rows.append(_row("Amplitude trigger", truth, scores, TRIGGER_THRESHOLD))
    print(markdown(["Detector", "Accuracy", "F1", "Precision", "Recall", "AUC"], rows))


if __name__ == "__main__":
    typer.run(main)
