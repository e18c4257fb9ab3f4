"""The plain install, away from the checkout."""

import subprocess
import sys
import venv
import zipfile

import pytest

from tests.testbed.needs import ROOT, need, need_program


def run(*command, cwd=None):
    result = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", folder, cwd=ROOT)
    return next(folder.glob("*.whl"))


def test_the_wheel_is_pure_and_installs_only_aru(wheel):
    names = zipfile.ZipFile(wheel).namelist()
    assert wheel.name.endswith("py3-none-any.whl")
    assert {name.split("/")[0] for name in names if ".dist-info" not in name} == {"aru"}
    assert {"aru/models/cnn.aru", "aru/models/forest.aru"} <= set(names)


def test_it_works_from_a_wheel_and_from_a_git_url(wheel, tmp_path):
    need_program("git", "git")
    need((ROOT / ".git").exists(), "needs a git checkout")
    venv.create(tmp_path / "env")
    programs = tmp_path / "env/bin"
    pip = (sys.executable, "-m", "pip", "--python", programs / "python")
    for index, source in enumerate((wheel, f"git+{ROOT.as_uri()}")):
        run(*pip, "install", "--quiet", "--no-compile", source)
        for model in ("cnn", "cnn-micro", "forest"):
            run(programs / "aru-detect", "--demo", "--model", model, "--out", f"{model}{index}", cwd=tmp_path)
            assert list((tmp_path / f"{model}{index}").rglob("*.wav"))
        run(programs / "aru", "export", "--target", "c", "--sample-rate", 32000, "--out", index, cwd=tmp_path)
        run(*pip, "uninstall", "--quiet", "--yes", "aru")
    assert not {"tensorflow", "tensorflow_cpu", "scikit-learn", "scipy"} & set(run(*pip, "list").split())
