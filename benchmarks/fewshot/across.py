"""Enrol each NIPS4B bird class from five calls in `train` recordings, and search all `test` recordings.

python -m benchmarks.fewshot.across DATA

A detection is right if it overlaps a call of the class as DCASE Task 5 requires, and no better one took it.
"""

from collections import Counter
from pathlib import Path
from statistics import fmean

import numpy as np
import typer

from aru.detectors.protonet.designs import shipped_encoder, targets_in
from aru.detectors.protonet.enrolment import enrol
from aru.detectors.protonet.examples import read_bands
from aru.detectors.protonet.excerpts import Box, around
from aru.detectors.protonet.features import FRAMES_PER_S, span_frames
from aru.detectors.protonet.search import search_whole
from aru.detectors.protonet.training.shipped import UNSEEN_CLASSES
from aru.evaluation.events import MIN_OVERLAP, overlaps
from aru.labels.collection import read_labelled
from aru.labels.dcase import SHOTS
from aru.studies.fewshot.template import Templates, over_floor_db

MIN_TEST_CALLS = 5
MIN_CORRELATION = 0.2


def spans_of(recording, label):
    return [(event.start_s, event.end_s) for event in recording.events if event.label == label]


def draw_shots(recordings, label):
    """At random, by recording."""
    calls = [(each, span_frames(*span)) for each in recordings for span in spans_of(each, label)]
    shots = {}
    for index in np.random.default_rng(0).choice(len(calls), SHOTS, replace=False):
        shots.setdefault(calls[index][0], []).append(calls[index][1])
    return {recording: (read_bands(recording.path), spans) for recording, spans in shots.items()}


def by_protonet(encoder, shots, frames_by_recording):
    """Only the five calls are marked, as a user would, though their recordings hold others."""
    excerpts = [
        excerpt
        for recording, (bands, spans) in shots.items()
        for excerpt in around(bands, [Box(first, end, "x") for first, end in spans], recording.path.name)
    ]
    targets = targets_in(enrol("x", encoder, excerpts))
    for batches in frames_by_recording:
        yield {(each.first, each.end): each.log_odds for each in search_whole(targets, batches)}


def by_template(shots, spectrograms):
    templates = Templates([(over_floor_db(bands), span) for bands, spans in shots.values() for span in spans])
    return (templates.peaks(templates.correlations(each), MIN_CORRELATION) for each in spectrograms)


def judged(detections_by_recording, recordings, label):
    """Each detection's score and whether it is right, best first. Those on unknown sounds are left out."""
    trials = []
    for detections, recording in zip(detections_by_recording, recordings, strict=True):
        calls, unknowns = (np.reshape(spans_of(recording, name), (-1, 2)) for name in (label, "Unknown"))
        for frames in sorted(detections, key=detections.get, reverse=True):
            span = np.divide(frames, FRAMES_PER_S)
            if (shares := overlaps(span, calls)).max(initial=0) > MIN_OVERLAP:
                calls = np.delete(calls, shares.argmax(), axis=0)
                trials.append((detections[frames], True))
            elif overlaps(span, unknowns).max(initial=0) <= MIN_OVERLAP:
                trials.append((detections[frames], False))
    return np.reshape(sorted(trials, key=lambda trial: -trial[0]), (-1, 2)).T


def average_precision(is_right, calls):
    return float((is_right * np.cumsum(is_right) / np.arange(1, len(is_right) + 1)).sum() / calls)


def main(data: Path) -> None:
    train, test = (read_labelled([data / "nips4b"], split) for split in ("train", "test"))
    in_train, in_test = (
        Counter(event.label for each in split for event in each.events if event.kind == "bird")
        for split in (train, test)
    )
    encoder, bands = shipped_encoder(), [read_bands(each.path) for each in test]
    frames, spectrograms = [list(encoder.batches_of(each)) for each in bands], list(map(over_floor_db, bands))
    results = {"seen": [], "unseen": []}
    print("| Class | Encoder | Test calls | Protonet AP | Template AP | Recall | False a minute |")
    print("|---|---|--:|--:|--:|--:|--:|")
    minutes = sum(map(len, bands)) / FRAMES_PER_S / 60
    for label, calls in sorted(in_test.items()):
        if calls >= MIN_TEST_CALLS and in_train[label] >= SHOTS:
            shots, group = draw_shots(train, label), "unseen" if label in UNSEEN_CLASSES else "seen"
            log_odds, ours = judged(by_protonet(encoder, shots, frames), test, label)
            _, theirs = judged(by_template(shots, spectrograms), test, label)
            kept = ours[log_odds >= 0]
            row = [*(average_precision(each, calls) for each in (ours, theirs)), kept.sum() / calls]
            results[group].append([*row, (1 - kept).sum() / minutes])
            print(f"| {label} | {group} | {calls} | {cells(results[group][-1])} |", flush=True)
    for group, rows in results.items():
        print(f"| Mean of {len(rows)} | {group} | | {cells(map(fmean, zip(*rows, strict=True)))} |")


def cells(figures):
    return " | ".join(f"{figure:.2f}" for figure in figures)


if __name__ == "__main__":
    typer.run(main)
