import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr

from aru.audio.windows import window_count
from aru.detectors.protonet import examples
from aru.errors import AruError
from aru.evaluation.events import pair
from aru.model.loading import load_model, model_from
from aru.pipeline.scoring import ScoreStream, score
from tests.testbed.outputs import ARU_DETECT, PATIENCE_S, detect, rows, running
from tests.testbed.sweeps import FALL, LOW, RATE_HZ, RISE, audacity, dcase, scene, spans, write
from tests.testbed.virtual_microphone import RATE_HZ as MICROPHONE_RATE_HZ
from tests.testbed.virtual_microphone import virtual_microphone

SHOTS = spans(1, 5)
NEAR = (2700, 3800)


@pytest.fixture
def enroll(aru, tmp_path):
    def run(*arguments):
        status, card, _ = aru("enroll", *arguments, "--out", tmp_path / "made.aru")
        assert status == 0
        return load_model(tmp_path / "made.aru"), card

    return run


@pytest.fixture
def audio(tmp_path):
    return write(tmp_path / "site.wav", scene(6, (RISE, SHOTS)))


@pytest.fixture
def model(enroll, audio, tmp_path):
    return enroll(audio, audacity(tmp_path / "site.txt", wren=SHOTS))[0]


def calls(model, samples, label=None):
    candidates = (call for window in score(model, samples, RATE_HZ) for call in window.calls)
    found = [call for call in candidates if call.score >= model.file.threshold]
    return [(call.start_s, call.end_s) for call in found if label in (None, call.label)]


def are_the_same(found, true):
    return len(pair(found, true)) == len(found) == len(true)


@pytest.mark.parametrize(
    ("count", "length_s", "period_s"),
    [(5, 0.02, 0.3), (5, 0.1, 0.13), (5, 3, 5), (1, 0.2, 1), (50, 0.2, 0.5)],
)
def test_it_finds_each_call_in_another_recording(enroll, tmp_path, count, length_s, period_s):
    shots, true = spans(1, count, length_s, period_s), spans(2.37, 4, length_s, period_s)
    audio = write(tmp_path / "a.wav", scene(shots[-1][1] + 1, (RISE, shots)))
    model, _ = enroll(audio, audacity(tmp_path / "a.txt", wren=shots))
    other = scene(
        true[-1][1] + length_s + 2, (RISE, true), (LOW, spans(true[-1][1] + 1, 1, length_s)), seed=1
    )
    assert are_the_same(calls(model, 0.1 * other), true)


def test_block_size_changes_nothing(model):
    samples = soxr.resample(scene(7.3, (RISE, spans(0, 8)), seed=1), RATE_HZ, 44_100)
    stream, cuts = (
        ScoreStream(model, 44_100),
        np.sort(np.random.default_rng(0).integers(len(samples), size=60)),
    )
    in_blocks = [
        window for block in np.split(samples, cuts) for window in stream.push(block)
    ] + stream.finish()
    assert in_blocks == score(model, samples, 44_100)


def test_each_call_is_reported_once_and_every_window_that_it_touches_is_flagged(model):
    true = spans(0.02, 12, period_s=0.48)
    windows = score(model, samples := scene(5.52, (RISE, true), seed=1), RATE_HZ)
    assert are_the_same(calls(model, samples), true)
    for reporter in windows:
        for call in reporter.calls:
            touched = [each for each in windows if each.start_s < call.end_s and each.end_s > call.start_s]
            assert reporter == touched[0] and all(each.score >= call.score for each in touched)


@pytest.mark.parametrize("count", [0, 1, 200, 7999, 8000, 8081, 16_000, 16_001, 40_000])
def test_silence_of_any_length_gives_every_window_and_no_call(model, count):
    windows = score(model, np.zeros(count, np.float32), RATE_HZ)
    assert len(windows) == window_count(count) and all(0 <= each.score < 0.5 for each in windows)


def test_several_targets_run_in_aru_detect(enroll, tmp_path):
    audio = write(tmp_path / "a.wav", scene(12, (RISE, SHOTS), (LOW, spans(6, 5))))
    enroll(audio, audacity(tmp_path / "a.txt", wren=SHOTS, dove=spans(6, 5)))
    field = write(tmp_path / "field.wav", scene(14, (LOW, spans(2, 2)), (RISE, spans(10, 2)), seed=1))
    assert detect(field, "--model", tmp_path / "made.aru", "--out", tmp_path / "out").returncode == 0
    assert [row["label"] for row in rows(tmp_path / "out")] == ["dove", "wren"]


def test_it_runs_on_a_microphone(model, tmp_path):
    played = soxr.resample(scene(4, (RISE, spans(2, 2)), seed=1), RATE_HZ, MICROPHONE_RATE_HZ)
    soundfile.write(tmp_path / "played.wav", played, MICROPHONE_RATE_HZ)
    command = (
        ARU_DETECT,
        "--mic",
        "--device",
        "vmic",
        "--model",
        tmp_path / "made.aru",
        "--out",
        tmp_path / "out",
    )
    with (
        virtual_microphone() as microphone,
        running(*command, env=microphone.env, stderr=subprocess.PIPE, text=True) as process,
    ):
        assert "Listening" in process.stderr.readline()
        microphone.play(tmp_path / "played.wav")
        process.terminate()
        assert process.wait(PATIENCE_S) == 0
    first, second = rows(tmp_path / "out" / "calls.csv")
    assert first["label"] == "wren"
    assert float(second["start_s"]) - float(first["start_s"]) == pytest.approx(0.9, abs=0.05)


def test_targets_in_different_bands_are_found_at_once(enroll, tmp_path):
    audio = write(tmp_path / "a.wav", scene(12, (RISE, SHOTS), (LOW, spans(6, 5))))
    model, _ = enroll(audio, audacity(tmp_path / "a.txt", wren=SHOTS, dove=spans(6, 5)))
    duet = scene(4, (LOW, spans(1, 3)), (RISE, spans(1.05, 3)), seed=1)
    assert len(calls(model, duet, "dove")) == len(calls(model, duet, "wren")) == 3


@pytest.mark.parametrize("more", [[], ["--target", "WREN"]])
def test_letter_case_makes_no_second_target(enroll, audio, tmp_path, more):
    _, card = enroll(audio, audacity(tmp_path / "a.txt", Wren=SHOTS[:2], wren=SHOTS[2:]), *more)
    assert card.startswith("Wren: 5 examples")


def test_a_long_recording_is_read_only_as_far_as_it_is_used(tmp_path, monkeypatch, caplog):
    def long_recording(path, channel, resampling):
        yield from [np.ones(RATE_HZ, np.float32)] * 30
        raise AssertionError("read too far")

    monkeypatch.setattr("aru.detectors.protonet.examples.blocks_at_model_rate", long_recording)
    monkeypatch.setattr(examples, "MAX_IGNORED_S", 5)
    (tmp_path / "long.wav").touch()
    assert sum(len(each.bands) for each in examples.ignored([tmp_path], 1)) == 500
    assert "first 5 s" in caplog.text
    with pytest.raises(AruError, match="more than 20 s"):
        examples.from_clips(tmp_path, "wren", [], 1)


def test_a_bad_example_shows(enroll, tmp_path):
    audio = write(tmp_path / "a.wav", scene(6, (RISE, SHOTS[:4]), (LOW, SHOTS[4:])))
    _, card = enroll(audio, audacity(tmp_path / "a.txt", wren=SHOTS))
    (doubted,) = [line for line in card.splitlines() if "check it" in line]
    assert "4.60" in doubted


def test_unmarked_calls_between_the_examples_are_still_found(enroll, tmp_path):
    audio = write(tmp_path / "a.wav", samples := scene(15, (RISE, spans(1, 15))))
    model, _ = enroll(audio, audacity(tmp_path / "a.txt", wren=spans(1, 15)[::3]))
    assert are_the_same(calls(model, samples), spans(1, 15))


def test_what_is_ignored_is_no_longer_kept(model, enroll, audio, tmp_path):
    mimic = scene(6, (NEAR, SHOTS), seed=2)
    assert calls(model, mimic)
    (tmp_path / "made.aru").unlink()
    noise = write(tmp_path / "noise" / "mimic.wav", scene(6, (NEAR, SHOTS), seed=3))
    taught, _ = enroll(audio, tmp_path / "site.txt", "--ignore", noise.parent)
    assert not calls(taught, mimic) and calls(taught, scene(6, (RISE, SHOTS), seed=1))


@pytest.mark.parametrize("margin_s", [0, 0.7])
def test_a_folder_of_clips_tight_or_loose(enroll, tmp_path, margin_s):
    for index in range(3):
        for label, sweep in {"wren": RISE, "tit": FALL}.items():
            clip = scene(0.2 + 2 * margin_s, (sweep, spans(margin_s, 1)), seed=index)
            write(tmp_path / "clips" / label / f"{index}.wav", clip)
    model, _ = enroll(tmp_path / "clips")
    field = scene(8, (RISE, spans(1, 3)), (FALL, spans(4.5, 3)), seed=9)
    assert are_the_same(calls(model, field, "wren"), spans(1, 3))
    assert are_the_same(calls(model, field, "tit"), spans(4.5, 3))


def test_all_label_formats_give_the_same_model(model, enroll, audio, tmp_path):
    raven = tmp_path / "site.selections.txt"
    lines = (
        f"{view}\t{start}\t{end}\twren\n" for start, end in SHOTS for view in ("Waveform", "Spectrogram")
    )
    raven.write_text("View\tBegin Time (s)\tEnd Time (s)\tAnnotation\n" + "".join(lines))
    for table in (raven, dcase(tmp_path / "site.csv", SHOTS)):
        (tmp_path / "made.aru").unlink()
        assert enroll(audio, table, "--name", "wren")[0].file.sha256() == model.file.sha256()


@pytest.mark.parametrize(
    ("labels", "more", "cause"),
    [
        ("1\t1.2\twren\n9\t9.2\twren\n", [], "outside the audio"),
        ("1\t1.2\twren\n2\t2\twren\n", [], "the label at 2 s has no length"),
        ("Audiofilename,Starttime,Endtime,Q\nsite.wav,2,2,POS\n", [], "no length"),
        ("0\t3\twren\n3\t6\twren\n", [], "as background"),
        ("", [], "marks no call"),
        ("some notes\n", [], "no rows of start, end, label"),
        ("1\t1.2\twren\n", ["--target", "owl"], "Choose from: wren"),
        ("1\t1.2\twren\n", ["--channel", "2"], "no channel 2"),
    ],
)
def test_bad_labels_get_one_line_and_no_model(aru, audio, tmp_path, labels, more, cause):
    (table := tmp_path / "labels.txt").write_text(labels)
    status, *_ = aru("enroll", audio, table, *more, "--out", tmp_path / "made.aru")
    assert cause in status and "\n" not in status and not (tmp_path / "made.aru").exists()


def test_it_never_overwrites(aru, audio, tmp_path):
    before = audio.read_bytes()
    status, *_ = aru("enroll", audio, audacity(tmp_path / "a.txt", wren=SHOTS), "--out", audio)
    assert "exists already" in status and audio.read_bytes() == before


def test_export_and_the_bare_encoder_are_refused(aru, model, tmp_path):
    status, *_ = aru("export", "--model", tmp_path / "made.aru", "--out", tmp_path / "c")
    assert "only in Python" in status and not (tmp_path / "c").exists()
    with pytest.raises(AruError, match="aru enroll"):
        load_model("protonet")


def test_a_released_encoder_still_enrols(enroll, audio, tmp_path):
    released = Path(__file__).parents[2] / "released" / "0.1.0" / "protonet.aru"
    model, _ = enroll(audio, audacity(tmp_path / "a.txt", wren=SHOTS), "--encoder", released)
    assert are_the_same(calls(model, scene(6, (RISE, SHOTS), seed=1)), SHOTS)


def test_labels_that_are_not_enrolled_are_ignored(enroll, tmp_path):
    audio = write(tmp_path / "a.wav", scene(12, (RISE, SHOTS), (NEAR, spans(6, 5))))
    model, _ = enroll(audio, audacity(tmp_path / "a.txt", wren=SHOTS, mimic=spans(6, 5)), "--target", "wren")
    assert are_the_same(calls(model, scene(12, (NEAR, SHOTS), (RISE, spans(6, 5)), seed=1)), spans(6, 5))


def test_a_damaged_model_fails_as_it_loads(model):
    arrays = {**model.file.arrays, "target0_embeddings": np.zeros((2, 3), np.float32)}
    other_bank = {**model.file.arrays, "bank": np.zeros((3, 3), np.int8)}
    for damage in ({"networks": {"encoder.onnx": b"junk"}}, {"arrays": arrays}, {"arrays": other_bank}):
        with pytest.raises(AruError, match="damaged"):
            model_from(replace(model.file, **damage))


def test_the_plain_install_is_enough(audio, tmp_path):
    table, made = dcase(tmp_path / "site.csv", SHOTS), tmp_path / "made.aru"
    heavy = ["tensorflow", "keras", "sklearn", "scipy", "xgboost", "onnx"]
    program = f"import sys; sys.modules.update(dict.fromkeys({heavy})); from aru.cli.main import main; main()"
    for arguments in (
        ["enroll", audio, table, "--out", made],
        ["detect", audio, "--model", made, "--out", tmp_path / "out"],
        ["fewshot", tmp_path, "--out", tmp_path / "predictions.csv"],
    ):
        subprocess.run([sys.executable, "-c", program, *arguments], check=True)
