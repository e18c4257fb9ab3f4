"""Each second of a recorder counts once, whatever was done to its files."""

import itertools
import shutil
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
import pytest
import soundfile
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from aru.batch.batch import Batch
from aru.batch.run import open_run
from aru.batch.settings import RunSettings
from aru.batch.threshold import ThresholdChange
from aru.errors import Notes
from aru.labels.recording import LabelledRecording
from aru.pipeline.loop import Detector
from aru.survey.activity_table import activity_rows, read_activity
from aru.survey.birdnet import Prediction
from aru.survey.folders import find_folders
from aru.survey.reading import FolderReader
from aru.survey.records import PlacedDetection
from aru.survey.species import join_species
from aru.training.clips import read_at_model_rate
from tests.testbed.loudness import Loudness, pcm16
from tests.testbed.outputs import clips_in, detect, rows

RATE_HZ, LENGTH_S = 16_000, 24
# By second: the height of a call that `Loudness` gives as its score.
CALLS = {4: 0.9, 12: 0.4, 20: 0.7}


def sound_at(hour):
    sound = np.random.default_rng(hour).uniform(-0.02, 0.02, LENGTH_S * RATE_HZ)
    for at_s, height in CALLS.items():
        sound[round((at_s + 0.2) * RATE_HZ)] = height
    return pcm16(sound)


def write(path, sound):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, sound, RATE_HZ)
    return Path(path)


def score(paths, threshold=0.25, out="out"):
    change = ThresholdChange(paths, lambda _: None)
    with open_run(
        Detector(Loudness(), threshold), RunSettings(Path(out)), check_threshold=change.check
    ) as run:
        assert not [staged.error for staged in Batch(run, paths, lambda: False).process() if staged.error]
        return run.totals


def activity(*folders):
    notes = Notes()
    found = read_activity(find_folders([Path(each) for each in folders], notes), notes)
    header, *table = activity_rows(found, "hour", False, notes)
    return [dict(zip(header, row, strict=True)) for row in table]


def effort(*folders):
    return [sum(float(row[name]) for row in activity(*folders)) for name in ("heard_s", "bird_s", "lost_s")]


@pytest.fixture
def whole(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write("card/A_20270501_050000.wav", sound_at(5))


def with_hole(sound, first_s, end_s):
    return sound * ((np.arange(len(sound)) < first_s * RATE_HZ) | (np.arange(len(sound)) >= end_s * RATE_HZ))


OTHERS = {
    "copy/A_20270501_050000.wav": lambda sound: sound,
    "archive/A_20270501_050000.flac": lambda sound: sound,
    "card/Copy of A_20270501_050000.wav": lambda sound: sound,
    "card/dawn.wav": lambda sound: sound,
    "cut/A_20270501_050000.wav": lambda sound: sound[: 15 * RATE_HZ + 99],
    "card/A_20270501_050008.wav": lambda sound: sound[8 * RATE_HZ + 777 : 18 * RATE_HZ],
    "damaged/A_20270501_050000.wav": lambda sound: with_hole(sound, 7.3, 7.35),
}


@pytest.mark.parametrize("name", OTHERS)
def test_the_better_file_counts_in_any_order_and_the_other_is_named(whole, caplog, name):
    other = write(name, OTHERS[name](sound_at(5)))
    score([whole], out="alone")
    for number, paths in enumerate(itertools.permutations([whole, other])):
        caplog.clear()
        assert score(list(paths), out=f"{number}").heard_s == LENGTH_S
        assert f"{name} repeats {whole}" in caplog.text
        assert rows(Path(f"{number}")) == rows(Path("alone")) and clips_in(f"{number}") == clips_in("alone")
    score([other], out="apart")
    assert effort("alone", "apart") == effort("apart", "alone") == effort("alone")


def test_files_that_each_lack_something_add_up_to_the_whole(whole):
    sound = sound_at(5)
    score(
        [
            write("a/A_20270501_050000.wav", with_hole(sound, 3, 6)),
            write("A_20270501_050002.wav", sound[2 * RATE_HZ : 15 * RATE_HZ]),
        ]
    )
    assert effort("out") == [LENGTH_S, 4.5, 0]


def test_other_sound_at_the_same_time_counts_too_and_is_named(whole, caplog):
    score([whole, write("later/A_20270501_050000.wav", sound_at(6))])
    assert effort("out")[0] == 2 * LENGTH_S and "sound differs, so that both count: 1" in caplog.text


@pytest.mark.parametrize("garbled_frames", [1, RATE_HZ])
def test_a_garbled_file_that_is_copied_again_counts_once_and_loses_no_clip(whole, garbled_frames):
    garbled = sound_at(5)
    garbled[8 * RATE_HZ :][:garbled_frames] = sound_at(6)[:garbled_frames]
    score([write(whole, garbled)])
    score([write(whole, sound_at(5))])
    score([whole], out="alone")
    assert effort("out") == effort("alone") and len(clips_in("out")) == 6
    assert [(row["run"], row["left_out"]) for row in rows(Path("out"))] == [("1", "repeated")] * 3 + [
        ("2", "")
    ] * 3


def test_a_detection_counts_if_any_of_it_is_in_no_other_file(whole):
    sound = sound_at(5)
    lacking_the_call = write("a/A_20270501_050000.wav", with_hole(sound, 4, 4.5))
    with_padding_only = write("b/A_20270501_050000.wav", with_hole(sound, 5, 9))
    score([lacking_the_call, with_padding_only])
    assert sorted(round(float(row["score"]), 1) for row in rows(Path("out")) if not row["left_out"]) == [
        0.4,
        0.7,
        0.9,
    ]


def test_the_copy_that_has_clips_counts(aru, whole):
    aru("detect", "card", "--no-clips", "--threshold", 0)
    write(whole.with_suffix(".flac"), sound_at(5)), whole.unlink()
    aru("detect", "card")
    assert [(bool(row["clip"]), row["left_out"]) for row in rows(Path("aru-out"))] == [(True, "")]


@pytest.mark.parametrize("threshold", [0.25, 0.5])
def test_a_file_that_is_renamed_for_its_true_time_moves_there(whole, threshold):
    score([whole])
    score([renamed := whole.rename("card/A_20270501_070000.wav")], threshold)
    assert [(row["hour"], float(row["heard_s"])) for row in activity("out")] == [("7", LENGTH_S)]
    assert {(row["file"], row["timestamp"][11:13]) for row in rows(Path("out"))} == {(str(renamed), "07")}
    score([renamed, Path(shutil.copy2(renamed, "card/A_20270501_080000.wav"))], threshold)
    assert [row["hour"] for row in activity("out")] == ["7", "8"]


def test_the_order_of_folders_never_hides_their_species(whole):
    score([whole], out="plain"), score([whole], out="named")
    Path("table").touch()
    wren = Prediction(
        f"named/{clips_in('named')[0].removesuffix('.wav')}", 1, 2, "Wren", "", 0.9, Path("table"), 2
    )
    join_species(find_folders([Path("named")]), [wren], Notes())
    assert (
        activity("plain", "named") == activity("named", "plain")
        and "species_s:Wren" in activity("plain", "named")[0]
    )


def test_a_real_flac_that_is_copied_again_after_damage_counts_once(data, tmp_path):
    minute, rate_hz = soundfile.read(next((data / "cards/audiomoth").iterdir()), dtype="int16")
    soundfile.write(path := tmp_path / "AM1_20230510_073000.flac", minute, rate_hz)
    good, out = path.read_bytes(), tmp_path / "out"
    path.write_bytes(good[:500_000] + bytes(2**15) + good[500_000 + 2**15 :])
    assert "is damaged" in detect(path, "--out", out).stderr
    path.write_bytes(good)
    detect(path, "--out", out), detect(path, "--out", fresh := tmp_path / "fresh")
    assert effort(out) == effort(fresh) and clips_in(out) == clips_in(fresh)
    assert [row["duration_s"] for row in rows(out / "recordings.csv")] == ["60.0"]


@pytest.mark.parametrize(
    ("suffix", "options", "kept"),
    [
        ("flac", (), "flac"),
        ("mp3", (), "flac"),
        ("flac", ("--clips", "wav"), "wav"),
        ("wav", ("--clips", "flac"), "flac"),
    ],
)
def test_clips_of_compressed_files_are_flac_and_the_saving_is_in_real_bytes(aru, suffix, options, kept):
    path = write(f"a.{suffix}", sound_at(5))
    summary = aru("detect", path, "--threshold", 0, *options)[1]
    [clip] = Path("aru-out/clips").rglob(f"*.{kept}")
    saved_bytes = path.stat().st_size - clip.stat().st_size
    assert (
        f"saved {saved_bytes / 1e3:.0f} kB of" in summary if saved_bytes > 0 else "saved nothing" in summary
    )


def test_the_clips_can_be_on_another_drive(whole):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as drive:
        Path("out").mkdir()
        Path("out/clips").symlink_to(drive)
        score([whole])
        assert len(list(Path(drive).rglob("*.wav"))) == 3


def test_training_hears_the_channel_that_was_detected(whole):
    write(whole, np.column_stack([sound_at(6) // 64, sound_at(5)]))
    score([whole])
    assert read_at_model_rate(LabelledRecording(Path("out", clips_in("out")[0]), True)).max() > 0.8


class Season(RuleBasedStateMachine):
    """Two recordings and all that can befall their files, against a model that is only sets of seconds."""

    def __init__(self):
        super().__init__()
        self.scratch = tempfile.TemporaryDirectory()
        self.home = chdir(self.scratch.name)
        self.home.__enter__()
        self.threshold, self.numbers = 0.25, itertools.count()
        # Seconds by hour: those of any file that was scored, and of the calls that were given to BirdNET.
        self.heard, self.classified = {5: set(), 6: set()}, {5: set(), 6: set()}
        self.marks = []

    def teardown(self):
        self.home.__exit__()
        self.scratch.cleanup()

    @rule(
        hour=st.sampled_from([5, 6]),
        span_s=st.sampled_from([(0, 24), (0, 16), (8, 24), (8, 16)]),
        hole_s=st.sampled_from([(0, 0), (0, 0), (8, 9), (15, 16)]),
        name=st.sampled_from(["{}.wav", "{}.flac", "{} (1).wav"]),
    )
    def add_a_file(self, hour, span_s, hole_s, name):
        sound = with_hole(sound_at(hour), *hole_s)[span_s[0] * RATE_HZ : span_s[1] * RATE_HZ]
        write(f"cards/{next(self.numbers)}/" + name.format(f"A_20270501_0{hour}00{span_s[0]:02}"), sound)
        self.heard[hour] |= set(range(*span_s)) - set(range(*hole_s))
        self.rerun(self.threshold)

    @precondition(lambda self: Path("out").exists())
    @rule(threshold=st.sampled_from([0.25, 0.5, 0.8]))
    def rerun(self, threshold):
        score(sorted(Path("cards").glob("*/*"), reverse=threshold == 0.5), threshold)
        self.threshold = threshold

    @precondition(lambda self: Path("out").exists())
    @rule()
    def move_the_cards(self):
        for card in list(Path("cards").iterdir()):
            shutil.move(card, f"cards/{next(self.numbers)}")

    @precondition(lambda self: Path("out").exists() and rows(Path("out")))
    @rule(data=st.data())
    def mark_and_join(self, data):
        detection = data.draw(st.sampled_from(self.detections()))
        self.marks.append((detection.provenance.recording_id, detection.start_s, self.call_of(detection)))
        named = Prediction(f"out/{detection.clip.name.rpartition('.')[0]}", 1, 2, "Wren", "", 0.9, Path(), 2)
        Path(table := f"table{next(self.numbers)}").touch()
        join_species(find_folders([Path("out")]), [named._replace(table=Path(table))], Notes())
        hour, at_s = self.call_of(detection)
        self.classified[hour].add(at_s)

    def detections(self):
        return [
            each
            for each in FolderReader(find_folders([Path("out")]), Notes()).read()
            if isinstance(each, PlacedDetection)
        ]

    def call_of(self, detection):
        return detection.time.hour, round(detection.time.second + detection.length_s / 2 - 0.2)

    @invariant()
    def each_second_and_each_call_counts_once(self):
        if not Path("out").exists():
            return
        table, detections = {int(row["hour"]): row for row in activity("out")}, self.detections()
        for hour, row in table.items():
            calls = {
                at_s
                for at_s, height in CALLS.items()
                if at_s in self.heard[hour] and height >= self.threshold
            }
            assert (float(row["heard_s"]), float(row["bird_s"])) == (len(self.heard[hour]), 1.5 * len(calls))
            # A species is absent only where all of the calls were heard, and is never lost.
            assert row.get("species_s:Wren") != "0.0" or not calls
            assert float(row.get("species_s:Wren") or 0) == len(calls & self.classified[hour])
        assert sorted(row["clip"] for row in rows(Path("out"))) == clips_in("out")
        assert len(clips_in("out")) == len(detections)
        for recording_id, start_s, call in self.marks:
            for detection in detections:
                offsets_s = {detection.provenance.recording_id: 0, **dict(detection.provenance.same_sound)}
                is_on_it = abs(start_s + offsets_s.get(recording_id, np.inf) - detection.start_s) < 0.1
                assert is_on_it == (self.call_of(detection) == call)


TestSeason = Season.TestCase
TestSeason.settings = settings(max_examples=30, stateful_step_count=8)
