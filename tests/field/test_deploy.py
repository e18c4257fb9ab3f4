"""The parts of a bundle. benchmarks/recorder/bundle.py installs a whole one."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import aru
from aru.errors import AruError
from aru.field.deploy.bundle import build_bundle, write_setup
from aru.field.deploy.packages import SYSTEMS, requirements, write_own_wheel
from aru.resources import shipped_folder
from tests.testbed.needs import need_program


def setup_for(tmp_path, text):
    (tmp_path / "site.toml").write_text(text)
    write_setup(tmp_path / "site.toml", tmp_path / "bundle")
    return tmp_path / "bundle"


def test_systemd_accepts_the_units_and_would_refuse_a_misspelt_one(tmp_path):
    def verify(old, new):
        units = sorted(bundle.glob("units/*"))
        for unit in units:
            unit.write_text(unit.read_text().replace(old, new))
        return subprocess.run(["systemd-analyze", "verify", "--recursive-errors=no", *units]).returncode

    need_program("systemd-analyze", "systemd")
    bundle = setup_for(tmp_path, "site = '$(reboot) %h'\n[storage]\nmount = '/media/BIRDS'")
    assert verify("/opt/aru/bin", str(Path(sys.executable).parent)) == 0
    assert verify("WatchdogSec", "WatchdogSeconds") != 0
    assert "drive.sh BIRDS" in (bundle / "units/aru-drive.service").read_text()
    assert [path.name for path in bundle.rglob("*.*") if "$(reboot)" in path.read_text()] == ["recorder.toml"]


def test_a_model_file_travels_with_the_config(tmp_path):
    model = Path(shutil.copy(shipped_folder("models") / "forest.aru", tmp_path / "owl.aru"))
    assert (setup_for(tmp_path, "model = 'owl.aru'") / "config/owl.aru").read_bytes() == model.read_bytes()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[storage]\nmount = '/media/a b; reboot'", "letters, digits"),
        ("[storage]\nout = '/home/me/out'", "could not write"),
        ("model = 'missing.aru'", "no model"),
        (f"model = '{shipped_folder('models') / 'forest.aru'}'", "beside"),
        ("", "Cannot fetch"),
    ],
    ids=["label", "out", "no model", "model elsewhere", "mirror"],
)
def test_a_bundle_that_would_not_work_is_not_made(tmp_path, text, cause):
    (tmp_path / "site.toml").write_text(text)
    with pytest.raises(AruError, match=cause):
        build_bundle(
            tmp_path / "site.toml", tmp_path / "bundle", SYSTEMS["trixie"], (tmp_path / "mirror").as_uri()
        )
    assert [path.name for path in tmp_path.iterdir()] == ["site.toml"]


def test_the_wheel_holds_all_that_detecting_needs_and_no_index_is_asked_for_aru(tmp_path):
    assert "pip" in requirements() and any(each.startswith("msgspec") for each in requirements())
    assert not any(each.startswith(("aru", "tensorflow")) for each in requirements())
    wheel, target = write_own_wheel(tmp_path), tmp_path / "site"
    install = ("uv", "pip", "install", "--offline", "--no-cache", "--no-deps", "--python", sys.executable)
    subprocess.run([sys.executable, "-m", *install, "--target", target, wheel], check=True)
    script = "import aru; aru.load_model(); print(aru.__file__)"
    env = {**os.environ, "PYTHONPATH": str(target)}
    assert str(target) in subprocess.check_output(
        [sys.executable, "-c", script], env=env, cwd=target, text=True
    )
    assert (target / "bin/aru-detect").exists()


def test_a_project_file_that_another_package_left_beside_aru_is_not_taken_for_ours(tmp_path, monkeypatch):
    (tmp_path / "pyproject.toml").write_text("[project]\nname = 'other'\ndependencies = ['other']")
    (tmp_path / "aru/models").mkdir(parents=True)
    monkeypatch.setattr(aru, "__file__", str(tmp_path / "aru/__init__.py"))
    assert "other" not in requirements()
