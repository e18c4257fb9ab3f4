import json
import subprocess
import sys

import pytest

import aru
from aru.model.loading import load_model
from tests.testbed.outputs import PATIENCE_S

# As in a plain install: importing any of these fails.
PLAIN_ARU = """
import sys
sys.modules.update(dict.fromkeys(["tensorflow", "keras", "sklearn", "scipy", "m2cgen"]))
from aru.cli.main import main
main()
"""


def export(*arguments):
    command = [sys.executable, "-c", PLAIN_ARU, "export", *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE_S)


@pytest.mark.parametrize("name", ["forest", "cnn", "cnn-micro"])
def test_a_plain_install_exports(name, tmp_path):
    done = export("--model", name, "--target", "linux", "--sample-rate", "48000", "--out", tmp_path / "a b")
    assert done.returncode == 0, done.stderr
    assert "-r 48000" in (tmp_path / "a b/README.md").read_text()
    assert (tmp_path / "a b/Makefile").exists()


@pytest.mark.parametrize("speech", ["mute", "keep"])
@pytest.mark.parametrize("name", ["forest", "cnn-micro"])
def test_every_export_marks_speech_unless_told_not_to(name, speech, tmp_path):
    done = export("--model", name, "--target", "cortex-m4", "--out", tmp_path, "--speech", speech)
    assert ("cnn-micro listens beside" in done.stderr) == ((name, speech) == ("forest", "mute"))
    assert ("marks no speech" in (tmp_path / "README.md").read_text()) == (speech == "keep")
    assert (
        f"#define ARU_HEARS_SPEECH {int(speech == 'mute')}\n" in (tmp_path / "src/aru_config.h").read_text()
    )
    assert "floating-point unit" in done.stderr


def test_an_export_has_its_licence_version_and_model(tmp_path):
    export("--model", "cnn-micro", "--out", tmp_path, "--rates", "44.1, 24kHz", "--rates", "96000")
    file = load_model("cnn-micro").file
    assert load_model(tmp_path / "model.aru").file.sha256() == file.sha256()
    assert all(words in (tmp_path / "LICENSE").read_text() for words in ("MIT License", "non-commercial"))
    assert all(
        text in (tmp_path / "src/aru_about.h").read_text() for text in (aru.__version__, file.sha256())
    )
    assert "16000, 24000, 32000, 44100, 48000 or 96000 Hz" in (tmp_path / "README.md").read_text()
    assert json.loads((tmp_path / "library.json").read_text())["version"] == aru.__version__


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--sample-rate", "22050"], "22050 Hz"),
        (["--rates", "fast"], "not a sample rate"),
        (["--prefix", "a b"], "A prefix is"),
        (["--model", "forest", "--codegen", "m2cgen"], ".[export]"),
        (["--model", "cnn", "--codegen", "m2cgen"], "only forests"),
    ],
)
def test_a_refusal_is_one_line_and_writes_nothing(arguments, cause, tmp_path):
    done = export(*arguments, "--out", tmp_path / "out")
    assert done.returncode == 1 and cause in done.stderr and done.stderr.count("\n") == 1
    assert not (tmp_path / "out").exists()


def test_nothing_is_overwritten(tmp_path):
    (tmp_path / "Makefile").write_text("mine")
    assert "not an empty folder" in export("--out", tmp_path).stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
