import json
import subprocess
import sys
from pathlib import Path

import pytest
import soundfile

from aru.cli.commands import evaluate as command
from aru.cli.main import main
from tests.loudness import Loudness, tones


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
    monkeypatch.setattr(command, "load_model", lambda name: Loudness())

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
    assert "labels: 1, such as" in err and "precision-recall.png" in err
    assert Path("precision-recall.png").read_bytes().startswith(b"\x89PNG")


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


def test_an_earlier_plot_is_kept(evaluate):
    Path("precision-recall.png").write_text("mine")
    _, _, err = evaluate("clips.csv")
    assert "precision-recall-2.png" in err
    assert Path("precision-recall.png").read_text() == "mine"


def test_one_class_gives_false_alarms_and_no_curve(evaluate, site):
    status, out, err = evaluate("clips.csv", "--split", "train")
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
