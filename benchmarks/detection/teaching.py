"""The guide's way of teaching a site, on sites that are made of one insect or frog and some birds.

python -m benchmarks.detection.teaching DATA
"""

import csv
import re
import subprocess
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import numpy as np
import soundfile
import soxr
import typer

import aru
from aru.audio.windows import RATE_HZ
from aru.evaluation.metrics import precision_recall_f1
from aru.evaluation.scored import score_recordings
from aru.evaluation.summary import calls_kept
from aru.evaluation.trials import window_trials
from aru.labels.collection import read_labelled
from aru.labels.recording import LabelledRecording
from aru.model.interface import Model
from aru.resources import DEFAULT_MODEL
from aru.training.clips import read_at_model_rate
from aru.training.corpus import split_recordings
from aru.training.synthetic import coloured_noise
from tests.testbed.figures import markdown
from tests.testbed.speech import source_of
from tests.testbed.worldwide import marked_recordings

WRONG_MARKS, RIGHT_MARKS, DAYS = 30, 30, 3
# Of each kind, with a bird and without: the most that are searched for marks, and those of the other days.
SEARCHED_RECORDINGS, OTHER_RECORDINGS = 150, 60
RECORDING_S, BIRD_SPAN_S = 8, (3, 5)
# Few species are flagged often enough. At another speed each is one that no model has heard.
SPEEDS = {"cicadas": (1, 0.5), "crickets": (1, 0.5), "grasshoppers": (1, 0.5), "frog": (1, 2)}


@dataclass(frozen=True)
class Days:
    """The sounds that some days of a site are made of."""

    noises: list[np.ndarray]
    songs: list[np.ndarray]

    def recordings(self, count: int, has_bird: bool) -> Iterator[np.ndarray]:
        rng, samples = np.random.default_rng(has_bird), RECORDING_S * RATE_HZ
        for _ in range(count):
            noise = self.noises[rng.integers(len(self.noises))]
            sound = np.resize(np.roll(noise, rng.integers(len(noise))), samples)
            sound = sound / noise.std() + coloured_noise(rng, samples) * 10 ** rng.uniform(-1.5, -0.5)
            if has_bird:
                song = self.songs[rng.integers(len(self.songs))]
                sound[BIRD_SPAN_S[0] * RATE_HZ :][: len(song)] += song * 10 ** rng.uniform(-0.3, 0.5)
            yield (sound / np.abs(sound).max() / 2).astype(np.float32)


def loudest_song(recording: LabelledRecording) -> np.ndarray:
    sound, samples = read_at_model_rate(recording), (BIRD_SPAN_S[1] - BIRD_SPAN_S[0]) * RATE_HZ
    energy = np.cumsum(np.diff(sound, prepend=0).astype(float) ** 2)
    song = sound[np.argmax(energy[samples:] - energy[:-samples]) :][:samples] * np.hanning(samples) ** 0.25
    return song / song.std()


def sites(recordings: list[LabelledRecording]) -> Iterator[tuple[str, str, Days, Days]]:
    """The marked days and the others share no recording, or, of a species with only one, no stretch of it."""
    songs = [loudest_song(each) for each in recordings if each.path.parent.name == "birds"]
    by_name = defaultdict(list)
    for each in recordings:
        if each.label in SPEEDS and (each.path.parent.name != "esc50" or each.label == "frog"):
            by_name["ESC-50" if each.path.parent.name == "esc50" else each.group, each.label].append(each)
    for (name, label), own in by_name.items():
        for speed in SPEEDS[label]:
            noises = [soxr.resample(read_at_model_rate(each), RATE_HZ * speed, RATE_HZ) for each in own]
            noises = noises if len(noises) > 1 else np.array_split(noises[0], 2)
            half = (len(noises) + 1) // 2
            title = f"{label.capitalize()}: {name}" + f", at speed {speed:g}" * (speed != 1)
            yield label, title, Days(noises[:half], songs[::2]), Days(noises[half:], songs[1::2])


def segments_of(model: Model, sound: np.ndarray) -> list[aru.Segment]:
    return list(aru.segments(model, source_of(sound, RATE_HZ), speech="keep"))


def holds_bird(segment: aru.Segment) -> bool:
    return segment.start_s < np.mean(BIRD_SPAN_S) < segment.end_s


def write_marks(model: Model, days: Days, table: Path) -> bool:
    """The model's own clips, marked as a listener would. Says whether there were enough."""
    rows = []
    for has_bird, wanted in (False, WRONG_MARKS), (True, RIGHT_MARKS):
        found = (
            each
            for sound in days.recordings(SEARCHED_RECORDINGS, has_bird)
            for each in segments_of(model, sound)
        )
        for index, segment in zip(
            range(wanted), filter(holds_bird, found) if has_bird else found, strict=False
        ):
            soundfile.write(table.with_name(name := f"{len(rows)}.wav"), segment.samples, RATE_HZ, "FLOAT")
            rows.append([name, int(has_bird), f"day {index % DAYS}"])
        if len(rows) < WRONG_MARKS:
            return False
    with table.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([["path", "hasbird", "group"], *rows])
    return True


def kept(model: Model, days: Days) -> tuple[float, int]:
    """The seconds that are kept of recordings with no bird, and how many of the birds are kept."""
    noise, birds = (
        [segments_of(model, each) for each in days.recordings(OTHER_RECORDINGS, has)] for has in (False, True)
    )
    return sum(each.end_s - each.start_s for own in noise for each in own), sum(
        any(map(holds_bird, own)) for own in birds
    )


def main(
    data: Annotated[Path, typer.Argument(help="The folder that holds the reference data.")],
    model: Annotated[str, typer.Option(help="The CNN to teach.")] = DEFAULT_MODEL,
    per_kind: Annotated[int, typer.Option(help="How many sites of each kind of noise to teach.")] = 1,
    validation: Annotated[bool, typer.Option(help="Use the validation recordings, for tuning.")] = False,
) -> None:
    folders = [data / name for name in ("nips4b", "birds", "wild", "other", "animals", "esc50")]
    recordings = split_recordings(data)[1] if validation else read_labelled(folders, "test")
    nips4b = [each for each in recordings if each.events is not None]
    world = [] if validation else marked_recordings(data / "world")

    def birds_elsewhere(model: Model) -> np.ndarray:
        recall = precision_recall_f1(*window_trials(score_recordings(model, nips4b)), model.file.threshold)[1]
        return np.array([recall, calls_kept(score_recordings(model, world), model.file.threshold)])

    base, rows = aru.load_model(model), []
    elsewhere = birds_elsewhere(base)
    done = Counter()
    for kind, name, marked, others in sites(recordings):
        if done[kind] == per_kind:
            continue
        with TemporaryDirectory() as temporary:
            marks, out = Path(temporary, "marks.csv"), Path(temporary, "taught.aru")
            if not write_marks(base, marked, marks) or (before := kept(base, others))[0] < RECORDING_S * 5:
                continue
            command = [Path(sys.executable).with_name("aru"), "train", marks, "--from", model, "--out", out]
            subprocess.run(command, check=True, capture_output=True)
            taught = aru.load_model(out)
        done[kind] += 1
        changes = [f"{old:.0f} to {new:.0f}" for old, new in zip(before, kept(taught, others), strict=True)]
        verdict = re.search(r"^(It [a-z ]+|There is too little)", taught.file.card, re.MULTILINE)[1]
        rows.append(
            [name, *changes, *(f"{lost:.3f}" for lost in elsewhere - birds_elsewhere(taught)), verdict]
        )
        print(*rows[-1], sep="; ", file=sys.stderr)
    header = [
        "Noise kept, s",
        f"Birds kept, of {OTHER_RECORDINGS}",
        "NIPS4B recall lost",
        "World calls lost",
        "Verdict",
    ]
    print(markdown(["Site", *header], rows))


if __name__ == "__main__":
    typer.run(main)
