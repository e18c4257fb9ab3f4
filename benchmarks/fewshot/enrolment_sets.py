"""Recordings whose calls are timed by species: one set to report enrolment on, and one to tune it on."""

import csv
from collections import defaultdict
from typing import NamedTuple

import numpy as np
import soxr
from scipy.signal import fftconvolve, lfilter

from aru.audio.resampling import Resampling
from aru.audio.windows import RATE_HZ
from aru.detectors.protonet.examples import read_bands
from aru.detectors.protonet.features import FRAMES_PER_S, bands_of
from aru.detectors.protonet.training.shipped import UNSEEN_CLASSES, is_held_out
from aru.detectors.protonet.training.sounds import prominent_calls
from aru.labels.collection import read_labelled
from aru.labels.dcase import SHOTS, read_tasks
from aru.training.clips import read_at_model_rate


class Timed(NamedTuple):
    name: str
    bands: np.ndarray
    spans_by_species: dict[str, list[tuple[float, float]]]
    # If not, its own species may also call where nothing is marked.
    is_fully_marked: bool = True
    may_be_enrolled: bool = True


def reporting_set(data):
    """The nbm, piha, boobook and pitta recordings."""
    recordings = []
    for task in read_tasks(data / "fewshot" / "nbm", data / "fewshot" / "piha"):
        species = "piha" if task.subset == "piha" else task.name.rpartition("_")[0]
        recordings.append(Timed(task.name, read_bands(task.audio()), {species: task.positives}))
    calls = defaultdict(list)
    with (data / "soundscapes" / "calls.csv").open() as table:
        for row in csv.DictReader(table):
            if row["label"] in ("boobook", "pitta") and float(row["end_s"]) > float(row["start_s"]):
                calls[row["path"], row["label"]].append((float(row["start_s"]), float(row["end_s"])))
    for (name, species), spans in calls.items():
        recordings.append(Timed(name, read_bands(data / "soundscapes" / name), {species: spans}))
    return recordings


def tuning_set(data):
    """The `train` rows that the encoder was kept from. Those of birds/ and world/ are model-labelled."""
    rng, recordings = np.random.default_rng(0), []
    for each in filter(
        is_held_out, read_labelled([data / "nips4b", data / "birds", data / "world"], "train")
    ):
        samples = read_at_model_rate(each, resampling=Resampling.SOXR)
        if each.events is None:
            recordings += _near_and_far(rng, each, samples[: 20 * RATE_HZ])
            continue
        spans = defaultdict(list)
        for event in (event for event in each.events if event.label in UNSEEN_CLASSES):
            spans[event.label].append((event.start_s, event.end_s))
        recordings.append(Timed(each.path.name, bands_of(samples), spans))
    return recordings


def _near_and_far(rng, recording, samples):
    """Most species have one recording, so its second half is made to sound like another bird, further off."""
    calls = prominent_calls(bands_of(samples))
    spans = sorted(
        (call.first / FRAMES_PER_S, call.end / FRAMES_PER_S)
        for call in calls
        if 0.5 < (call.end - call.first) / (calls[0].end - calls[0].first) < 2
        and abs(call.peak_band - calls[0].peak_band) < 5
    )
    name, species = recording.path.name, recording.label
    if len(spans) < SHOTS + 2:
        return [Timed(name, bands_of(samples[: 8 * RATE_HZ]), {species: []}, False)]
    cut_s, slowing = (spans[SHOTS - 1][1] + spans[SHOTS][0]) / 2, 2 ** rng.normal(0, 0.08)
    near, later = np.split(samples, [round(cut_s * RATE_HZ)])
    far = _further_off(rng, soxr.resample(later, RATE_HZ, RATE_HZ * slowing))
    far_spans = [((start_s - cut_s) * slowing, (end_s - cut_s) * slowing) for start_s, end_s in spans[SHOTS:]]
    return [
        Timed(name, bands_of(near), {species: spans[:SHOTS]}, False),
        Timed(f"{name}, far", bands_of(far), {species: far_spans}, False, may_be_enrolled=False),
    ]


def _further_off(rng, samples):
    times_s = np.arange(RATE_HZ) / RATE_HZ
    echo = rng.normal(size=RATE_HZ) * np.exp(-times_s / rng.uniform(0.03, 0.15))
    echo *= rng.uniform(0.3, 1.2) / np.linalg.norm(echo)
    echo[0] = 1
    heard = lfilter([1], [1, -rng.uniform(0, 0.7)], fftconvolve(samples, echo)[: len(samples)])
    noise = lfilter([1], [1, -0.8], rng.normal(size=len(samples)))
    return np.asarray(heard + noise * heard.std() / noise.std() * 10 ** rng.uniform(-0.7, 0.2), np.float32)
