"""Write the tasks that few-shot settings are tuned on, from `train` rows only.

python -m benchmarks.fewshot.tasks DATA OUT

seen and unseen are NIPS4B recordings that the encoder was and was not trained on. slowed is unseen at 0.4
times the speed. placed lays long, low, model-labelled calls from birds/ over other recordings. focal is
recordings from birds/ as they are, with their prominent calls model-labelled.
"""

from collections import Counter
from pathlib import Path

import numpy as np
import soundfile
import soxr
import typer

from aru.audio.resampling import Resampling
from aru.audio.windows import RATE_HZ
from aru.detectors.protonet.features import FRAMES_PER_S, FRAMING, bands_of
from aru.detectors.protonet.training.shipped import UNSEEN_CLASSES
from aru.detectors.protonet.training.sounds import prominent_calls
from aru.labels.collection import read_labelled
from aru.training.clips import read_at_model_rate

MIN_CALLS = 7
SLOWING = 2.5
FOCAL_S = 20
PLACED_TASKS, PLACED_CALLS = 30, 14


def write(path, samples, rate_hz, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path.with_suffix(".wav"), samples, rate_hz, "FLOAT")
    lines = [f"{path.name}.wav,{start_s:.3f},{end_s:.3f},{answer}\n" for start_s, end_s, answer in rows]
    path.with_suffix(".csv").write_text("Audiofilename,Starttime,Endtime,Q\n" + "".join(lines))


def write_nips4b(data, out):
    for recording in read_labelled([data / "nips4b"], "train"):
        counts = Counter(event.label for event in recording.events if event.kind == "bird")
        subsets = {"unseen": 1, "slowed": SLOWING} if UNSEEN_CLASSES & counts.keys() else {"seen": 1}
        for label in (label for label, count in counts.items() if count >= MIN_CALLS):
            samples, rate_hz = soundfile.read(recording.path, dtype="float32")
            for subset, slowing in subsets.items():
                rows = [
                    (slowing * event.start_s, slowing * event.end_s, "POS" if event.label == label else "UNK")
                    for event in recording.events
                    if event.label == label or event.kind == "unknown"
                ]
                name = f"{subset}_{recording.path.stem[-3:]}_{label}"
                write(out / subset / name, soxr.resample(samples, rate_hz / slowing, RATE_HZ), RATE_HZ, rows)


def alike_calls(samples):
    """The first and end samples of the calls most like the loudest, if they are long and low."""
    marks = prominent_calls(bands_of(samples))
    alike = [
        (mark.first * FRAMING.step_samples, mark.end * FRAMING.step_samples)
        for mark in marks
        if 0.5 < (mark.end - mark.first) / (marks[0].end - marks[0].first) < 2
        and abs(mark.peak_band - marks[0].peak_band) < 5
    ]
    return (
        alike if len(alike) >= 6 and marks[0].end - marks[0].first >= 12 and marks[0].peak_band < 28 else []
    )


def write_placed(data, out, rng):
    birds, written = read_labelled([data / "birds"], "train"), 0
    for recording, other in zip(birds, rng.permutation(birds), strict=True):
        samples = read_at_model_rate(recording, resampling=Resampling.SOXR)
        if not (calls := alike_calls(samples)):
            continue
        pieces, rows, longest_gap_s = [], [], rng.choice([0.15, 1, 2])
        for first, end in np.resize(rng.permutation(calls), (PLACED_CALLS, 2)):
            gap_s = rng.uniform(0, longest_gap_s) + 2 * (rng.random() < 0.2)
            call = samples[max(0, first - 320) : end + 960]
            fade = np.minimum(1, np.minimum(np.arange(len(call)) / 320, np.arange(len(call))[::-1] / 960))
            pieces += [np.zeros(int(gap_s * RATE_HZ)), call * fade / call.std() * 10 ** rng.normal(0, 0.2)]
            end_s = sum(map(len, pieces)) / RATE_HZ
            # People draw their boxes loosely.
            early_s, late_s = rng.normal(0, 0.08 * len(call) / RATE_HZ, 2)
            rows.append((max(0, end_s - len(call) / RATE_HZ + early_s), end_s + late_s, "POS"))
        scene = np.concatenate([*pieces, np.zeros(2 * RATE_HZ)])
        background = np.resize(read_at_model_rate(other, resampling=Resampling.SOXR), len(scene))
        scene += background / background.std() * 10 ** rng.uniform(-0.7, 0.1)
        write(out / "placed" / f"placed_{recording.path.stem}", scene / np.abs(scene).max(), RATE_HZ, rows)
        if (written := written + 1) == PLACED_TASKS:
            break


def write_focal(data, out):
    written = 0
    for recording in read_labelled([data / "birds"], "train")[::-1]:
        samples = read_at_model_rate(recording, resampling=Resampling.SOXR)[: FOCAL_S * RATE_HZ]
        marks = prominent_calls(bands_of(samples))
        calls = [
            mark
            for mark in marks
            if abs(mark.peak_band - marks[0].peak_band) < 8 and mark.end - mark.first > 7
        ]
        if MIN_CALLS < len(calls) > 0.7 * len(marks) and len(marks) < 40:
            rows = [
                (
                    max(0, mark.first - 1) / FRAMES_PER_S,
                    (mark.end + 3) / FRAMES_PER_S,
                    "POS" if mark in calls else "UNK",
                )
                for mark in marks
            ]
            write(out / "focal" / f"focal_{recording.path.stem}", samples, RATE_HZ, rows)
            if (written := written + 1) == PLACED_TASKS:
                break


def main(data: Path, out: Path) -> None:
    write_nips4b(data, out)
    write_focal(data, out)
    write_placed(data, out, np.random.default_rng(0))


if __name__ == "__main__":
    typer.run(main)
