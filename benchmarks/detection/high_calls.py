"""How many of NIPS4B's calls lie wholly above the band that the models hear, and what becomes of them.

python -m benchmarks.detection.high_calls DATA
"""

from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import soundfile
import typer
from scipy import signal

from aru.evaluation.scored import score_recordings
from aru.evaluation.summary import calls_kept
from aru.labels.collection import read_labelled
from aru.labels.recording import Event, LabelledRecording
from aru.model.loading import load_model
from aru.model.spectrogram import BAND_HZ
from aru.resources import DEFAULT_MODEL

# A call is heard at a frequency where its loudest frame is this far over the recording's median.
CLEAR_DB = 15


def high_calls(recording: LabelledRecording) -> list[Event]:
    """The calls that are clear above the band, and nowhere within it."""
    samples, rate_hz = soundfile.read(recording.path)
    frequencies_hz, times_s, power = signal.spectrogram(samples, rate_hz, "hann", 512, 256)
    over_db = 10 * np.log10(power / np.median(power, axis=1, keepdims=True) + 1e-9)
    is_above, is_within = (
        frequencies_hz > BAND_HZ[1],
        (frequencies_hz > 1000) & (frequencies_hz <= BAND_HZ[1]),
    )

    def is_high(call: Event) -> bool:
        is_clear = (over_db[:, (times_s >= call.start_s) & (times_s <= call.end_s)] > CLEAR_DB).any(axis=1)
        return bool(is_clear[is_above].any() and not is_clear[is_within].any())

    return [event for event in recording.events or () if event.kind == "bird" and is_high(event)]


def main(data: Path, model: str = DEFAULT_MODEL, split: str = "test") -> None:
    recordings, detector = read_labelled([data / "nips4b"], split), load_model(model)
    total = sum(event.kind == "bird" for each in recordings for event in each.events or ())
    high = [replace(each, events=tuple(calls)) for each in recordings if (calls := high_calls(each))]
    classes = Counter(event.label for each in high for event in each.events or ())
    kept = calls_kept(score_recordings(detector, high), detector.file.threshold)
    print(f"{classes.total()} of {total} calls are only above {BAND_HZ[1]:g} Hz. {model} keeps {kept:.2f}.")
    print(", ".join(f"{label} {count}" for label, count in classes.most_common()))


if __name__ == "__main__":
    typer.run(main)
