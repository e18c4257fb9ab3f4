import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import soundfile

from aru.batch.run import open_run
from aru.batch.settings import RunSettings
from aru.cli.commands import evaluate as command
from aru.cli.main import main
from aru.pipeline.loop import Detector
from tests.testbed.loudness import Loudness, pcm16, source_of, tones
from tests.testbed.outputs import rows as rows_of


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sounds = {"dawn": tones(10, [(2.1, 2.4), (7.1, 7.4)], channels=2), "wren": tones(2, [(0, 1)])}
    for name, sound in (sounds | dict.fromkeys(["wind", "spare", "unheard"], tones(2, []))).items():
        soundfile.write(f"{name}.wav", sound, 16_000)
    Path("dawn.txt").write_text("2.1\t2.4\trobin\n7.1\t7.4\tdog\n")
    rows = "wren.wav,yes,wren,test\nwind.wav,no,wind,test\nspare.wav,no,wind,train\n"
    Path("clips.csv").write_text("path,hasbird,label,split\n" + rows)
    return tmp_path


@pytest.fixture
def evaluate(site, monkeypatch, capsys):
    def load_model(name):
        """Any name but cnn and picky is a named target's."""
        model = Loudness("bird" if name in ("cnn", "picky") else name)
        model.file = replace(model.file, name=name, threshold=0.9 if name == "picky" else 0.25)
        return model

    monkeypatch.setattr(command, "load_model", load_model)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["aru", "evaluate", *arguments])
        with pytest.raises(SystemExit) as exit:
            main()
        return exit.value.code, *capsys.readouterr()

    return run


def test_text_tells_windows_from_clips(evaluate):
    status, out, err = evaluate(".")
    windows, clips = " ".join(out.split()).split("Clip labels, judged by each clip's highest window")
    assert status == 0
    assert "Timed labels, judged by window" in windows
    assert "Precision 0.500" in windows and "Share of audio kept 0.700" in windows
    assert "Clips without 1 AUC 1.000" in clips and "dog 2 1.000" in clips
    assert "labels: 1, such as" in err and "curve" not in err and not list(Path().glob("*.png"))


def test_json_follows_the_options(evaluate):
    _, out, _ = evaluate(".", "--json", "--split", "all", "--threshold", "0.9", "--plot", "curve.svg")
    result = json.loads(out)
    assert (result["split"], result["clips"]["no_bird"]) == ("all", 2)
    assert result["windows"]["at_threshold"]["precision"] is None
    assert result["windows"]["for_wanted_recall"]["recall"] == 1
    assert "<svg" in Path("curve.svg").read_text()


def test_the_channel_is_chosen(evaluate):
    _, out, _ = evaluate("dawn.txt", "--json", "--channel", "2")
    assert json.loads(out)["windows"]["at_threshold"]["windows_flagged"] == 0


def test_one_class_gives_false_alarms_and_no_curve(evaluate, site):
    status, out, err = evaluate("clips.csv", "--split", "train", "--plot", "curve.png")
    assert status == 0
    assert "only false alarms" in out and "nan" not in out
    assert "no precision-recall curve" in err and not list(site.glob("*.png"))


@pytest.mark.parametrize(
    "options, message",
    [
        ("--recall 95", "such as 0.95"),
        ("--threshold nan", "from 0 to 1"),
        ("--channel 3", "no channel 3"),
        ("--split val", "Choose one of: test, train"),
        ("--plot old.png", "exists already. Choose another --plot"),
        ("--plot curve.doc", ".png"),
        ("--plot nowhere/curve.png", "Cannot write in nowhere"),
    ],
)
def test_a_bad_option_gets_one_line(evaluate, options, message):
    Path("old.png").touch()
    line, out, _ = evaluate("clips.csv", *options.split())
    assert message in line and "\n" not in line and not out


def test_recordings_at_too_low_a_rate_get_one_notice(evaluate):
    assert " Hz" not in evaluate("clips.csv")[2]
    for name in ("wind", "wren"):
        soundfile.write(f"{name}.wav", tones(2, []), 8000)
    assert evaluate("clips.csv")[2].count("Hz: 2, such as wind.wav") == 1


def test_a_label_cannot_command_the_terminal(evaluate):
    Path("dawn.txt").write_text("2.1\t2.4\trobin\x07\n7.1\t7.4\t\x07 dog\n")
    assert evaluate("dawn.txt")[1].count("\\x07") == 2


def test_a_damaged_recording_is_named(evaluate):
    Path("wren.wav").write_text("not sound")
    assert "wren.wav is not audio" in evaluate("clips.csv")[0]


def test_the_default_model_runs_without_the_training_libraries(site):
    script = "import sys; sys.modules.update(dict.fromkeys(['sklearn', 'scipy', 'tensorflow']))\n"
    script += "from aru.cli.main import main; main()"
    done = subprocess.run([sys.executable, "-c", script, "evaluate", ".", "--json"], capture_output=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["windows"]["bird"] == 2


def test_models_are_compared_side_by_side(evaluate):
    both = ("dawn.txt", "--model", "cnn", "--model", "picky")
    out = " ".join(evaluate(*both, "--plot", "curve.png")[1].split())
    assert "Threshold as set 0.25 0.9 Precision 0.500 - Recall 1.000 0.000" in out
    assert "Sound cnn picky dog 1.000 0.000" in out
    assert Path("curve.png").read_bytes().startswith(b"\x89PNG")
    alone = [json.loads(evaluate("dawn.txt", "--model", name, "--json")[1]) for name in ("cnn", "picky")]
    assert json.loads(evaluate(*both, "--json")[1]) == alone


def test_a_named_target_is_judged_against_its_own_label(evaluate):
    Path("dawn.txt").write_text("2.1\t2.4\tMallard call\n7.1\t7.4\tTeal\n")

    def judged(*options):
        result = json.loads(evaluate("dawn.txt", "--json", *options)[1])
        return (
            result["windows"]["at_threshold"]["precision"],
            list(result["bird_labels"]),
            result["false_alarms"],
        )

    precision, labels, false_alarms = judged("--model", "mallard")
    assert (precision, labels, false_alarms["teal"]) == (0.5, ["Mallard call"], {"windows": 2, "flagged": 1})
    assert judged("--model", "duck", "--label", "teal")[:2] == (0.5, ["Teal"])
    assert judged("--model", "duck", "--label", "bird")[0] == judged()[0] == 1
    assert "Windows with mallard" in evaluate("dawn.txt", "--model", "mallard")[1]
    assert "The labels are: Mallard call, Teal. Give" in evaluate("dawn.txt", "--model", "duck")[0]


@pytest.fixture
def detections(site):
    """Four clips, each of which the model flags again."""
    with open_run(Detector(Loudness()), RunSettings(Path("out"))) as run:
        list(run.process_stream(source_of(pcm16(tones(24, [(at, at + 0.2) for at in (2, 8, 14, 20)])))))
    return rows_of(Path("out"))


def save_marks(path, detections, *marks):
    rows = (
        f"{row['id']},{mark},{Path('out', row['clip']).resolve()},{row['clip']},"
        f"{Path('out', row['clip']).stat().st_size}\n"
        for row, mark in zip(detections, marks, strict=True)
    )
    Path(path).write_text("id,mark,hasbird,detected,path,clip,clip_bytes\n" + "".join(rows))


@pytest.mark.parametrize("options", ["", "--model picky", "--threshold 0.1"])
@pytest.mark.parametrize(
    "marks",
    [
        ("right,1,bird", "right,1,bird", "wrong,0,bird", "bird,1,audit"),
        ("right,1,owl", "right,1,owl", "wrong,,owl", "no bird,0,audit"),
    ],
)
def test_marks_give_their_own_precision_and_no_recall(evaluate, detections, marks, options):
    save_marks("aru-marks.csv", detections, *marks)
    clips = json.loads(evaluate("aru-marks.csv", "--json", *options.split())[1])["clips"]
    assert {key: value for key, value in clips["at_threshold"].items() if value} == {"precision": 2 / 3}
    assert clips["for_wanted_recall"] is clips["auc"] is None
    status, out, _ = evaluate("aru-marks.csv", *options.split())
    assert status == 0 and "2 1 0.667" in " ".join(out.split()) and "aru audit" in out
    assert "recall" not in out.lower() and ("scored again" in out) == bool(options)


def test_marks_show_what_each_model_would_flag(evaluate, detections):
    save_marks("aru-marks.csv", detections, *["right,1,bird"] * 3, "wrong,0,bird")
    out = evaluate("aru-marks.csv", "--model", "cnn", "--model", "picky")[1]
    assert "cnn 0.25 3 of 3 1 of 1 picky 0.9 0 of 3 0 of 1" in " ".join(out.split())


def test_marks_never_enter_the_recall_of_other_labels(evaluate, detections):
    alone = evaluate(".", "--json")[1]
    save_marks("aru-marks.csv", detections, *["right,1,bird"] * 4)
    _, out, err = evaluate(".", "--json")
    assert out == alone and "bias recall: 4" in err


def test_a_table_of_detections_made_by_hand_gives_no_recall(evaluate, detections):
    rows = (f"out/{row['clip']},{int(index > 0)}\n" for index, row in enumerate(detections))
    Path("mine.csv").write_text("path,hasbird\n" + "".join(rows))
    outcome = json.loads(evaluate("mine.csv", "--json")[1])["clips"]["at_threshold"]
    assert (outcome["precision"], outcome["recall"]) == (0.75, None)


def test_every_channel_is_judged_as_detection_would(evaluate):
    figures = evaluate("dawn.txt", "--json")[1]
    sound, rate_hz = soundfile.read("dawn.wav")
    soundfile.write("dawn.wav", sound[:, ::-1], rate_hz)
    assert evaluate("dawn.txt", "--json")[1] == figures != evaluate("dawn.txt", "--json", "--channel", "1")[1]
