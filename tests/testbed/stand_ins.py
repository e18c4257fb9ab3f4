"""Small synthetic files that stand in for those that the guides' commands name.

`STAND_INS` lists them by guide. Each is made just before the first command that names it, so it can play the
part of a person or another program that works on aru's results. Its function takes the path to make, and
`block`, which gives the guide's first code block in a language.
"""

import csv
from functools import cache
from pathlib import Path

import numpy as np
import soundfile

from aru.audio import demo
from tests.testbed import sweeps
from tests.testbed.outputs import rows

SONG_S = 2.3
soundscape = cache(demo.soundscape)


def write_sound(path, samples, comment=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    with soundfile.SoundFile(path, "w", demo.DEMO_RATE_HZ, 1, "PCM_16") as file:
        if comment:
            file.comment = comment
        file.write(samples)


def write_table(path, header, table):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header.split(","), *table])


def demo_part(start_s, length_s):
    return soundscape()[round(start_s * demo.DEMO_RATE_HZ) :][: length_s * demo.DEMO_RATE_HZ, 0]


def as_shown(language):
    return lambda path, block: path.write_text(block(language), encoding="utf-8")


def two_cards(path, block):
    """A Song Meter's 10 s of each hour, and two minutes of an AudioMoth."""
    for hour in range(24):
        sound = demo_part(2 if 5 <= hour <= 21 else 25, 10)
        write_sound(path / f"forest/S4A03895_20190522_{hour:02}0000.wav", sound)
    for day in 10, 12:
        comment = f"Recorded at 07:30:00 {day}/05/2023 (UTC) by AudioMoth 24F3190361DA5F95 at medium gain."
        write_sound(path / f"marsh/AM1_202305{day}_073000.WAV", soundscape(), comment)


def birdnet_results(path, block):
    clips = [Path("results", row["clip"]) for row in rows(path.with_name("results"))]
    header = "Start (s),End (s),Scientific name,Common name,Confidence,File"
    table = [(0, 3, "Parus major", "Great Tit", 0.9, clip) for clip in clips]
    write_table(path / "BirdNET_CombinedTable.csv", header, table)


def demo_mornings(path, block):
    """Each has one song, after 3 s of wind."""
    for day in range(1, 26):
        write_sound(path / f"202405{day:02}_050000.wav", demo_part(min(demo.SONGS) - 3, 8))


def audit_marks(path, block):
    def has_bird(window):
        return float(window["end_s"]) > 3 and float(window["start_s"]) < 3 + SONG_S

    windows = rows(path.with_name("results") / "audit.csv")
    write_table(path, "id,hasbird", [(window["id"], int(has_bird(window))) for window in windows])


def gate_and_birds(path, days):
    """Each day has six recordings of a squeaking gate, and six of a song."""
    time_s = np.arange(5 * demo.DEMO_RATE_HZ) / demo.DEMO_RATE_HZ
    for day in days:
        random = np.random.default_rng(day)
        for minute in range(6):
            phase_s = (time_s + random.random()) % 0.8
            cycles = random.normal(4200, 50) * phase_s - 5000 * phase_s**2
            squeak = np.sin(2 * np.pi * cycles) * np.sin(np.pi * np.minimum(phase_s / 0.2, 1))
            gate = 0.1 * squeak + random.normal(0, 0.01, len(time_s))
            write_sound(path / f"202405{day:02}_14{minute:02}00.wav", gate)
            song = demo_part(random.choice(list(demo.SONGS)) - random.uniform(0.5, 2), 5)
            write_sound(path / f"202405{day:02}_05{minute:02}00.wav", song)


def report_marks(path, block):
    table = []
    for row in rows(path.with_name("results")):
        day, time = row["timestamp"].split("T")
        is_bird = time < "12"
        clip = path.with_name("results") / row["clip"]
        table.append((row["id"], "right" if is_bird else "wrong", int(is_bird), "bird", day, clip))
    write_table(path, "id,mark,hasbird,detected,group,path", table)


def quacks(seed, sweep=sweeps.RISE):
    return sweeps.scene(6, (sweep, sweeps.spans(1, 5)), seed=seed)


def other_ponds(path, block):
    for seed in range(1, 7):
        sweeps.write(path / f"mallard-{seed}.wav", quacks(seed))
        sweeps.write(path / f"other-{seed}.wav", quacks(10 + seed, (2900, 3900)))


def evening(path, block):
    voices = (sweeps.FALL, sweeps.spans(1, 5)), (sweeps.RISE, sweeps.spans(12, 5))
    sweeps.write(path, sweeps.scene(20, *voices))


def target_marks(path, block):
    table = []
    for row in rows(out := path.with_name("trial")):
        mark, clip = "right" if "mallard" in row["file"] else "wrong", out / row["clip"]
        table.append((row["id"], mark, row["label"], row["file"], clip, row["clip"], clip.stat().st_size))
    write_table(path, "id,mark,detected,file,path,clip,clip_bytes", table)


STAND_INS = {
    "triage.md": {"cards": two_cards, "places.csv": as_shown("csv"), "birdnet": birdnet_results},
    "audit.md": {"cards": demo_mornings, "aru-marks.csv": audit_marks},
    "teaching.md": {
        "cards": lambda path, block: gate_and_birds(path, range(1, 6)),
        "aru-marks.csv": report_marks,
        "next-day": lambda path, block: gate_and_birds(path, [6]),
    },
    "one-species.md": {
        "pond.wav": lambda path, block: sweeps.write(path, quacks(0)),
        "pond.txt": lambda path, block: sweeps.audacity(path, mallard=sweeps.spans(1, 5)),
        "cards": other_ponds,
        "aru-marks.csv": target_marks,
        "evening.wav": evening,
    },
    "firmware.md": {},
}
