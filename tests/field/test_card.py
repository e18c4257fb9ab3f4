"""Preparing a card, and taking up an edit of its config. benchmarks/recorder/boot.py boots one."""

import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aru.errors import AruError
from aru.field.deploy import bundle
from aru.field.deploy.card import prepare_card, with_clock
from aru.field.deploy.edits import stage
from aru.field.deploy.packages import SYSTEMS
from tests.testbed.imager import flash
from tests.testbed.mirror import make_mirror
from tests.testbed.needs import need_program

TRIXIE = SYSTEMS["trixie"]
CONFIG = "site = '$(reboot) %h: {x}'\n[storage]\nmount = '/media/ARU'\n[board]\nrtc = 'ds3231'\n"


@pytest.fixture
def bootfs(tmp_path, monkeypatch):
    def fetch_wheels(_system, folder):
        folder.mkdir()
        (folder / "numpy.whl").write_text("numpy")

    monkeypatch.setattr(bundle, "fetch_wheels", fetch_wheels)
    monkeypatch.setattr(bundle, "write_own_wheel", lambda folder: (folder / "aru-0.whl").write_text("aru"))
    make_mirror(tmp_path / "mirror")
    return flash(tmp_path / "boot fs")


def prepare(bootfs, config=CONFIG, earlier=None):
    (path := bootfs.with_name("site.toml")).write_text(config)
    prepare_card(path, bootfs, TRIXIE, bootfs.with_name("mirror").as_uri(), earlier)


def contents(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()
    }


def test_what_imager_wrote_is_kept_and_a_second_run_changes_nothing(bootfs):
    before = contents(bootfs)
    prepare(bootfs)
    after = contents(bootfs)
    assert after["config.txt"].startswith(before.pop("config.txt")) and before.items() <= after.items()
    assert b"[all]\ndtparam=i2c_arm=on\ndtoverlay=i2c-rtc,ds3231\n" in after["config.txt"]
    assert after["vendor-data"].split()[-1].removeprefix(b"/boot/firmware/").decode() in after
    assert {Path(name).name for name in after if b"reboot) %h" in after[name]} == {"recorder.toml"}
    subprocess.run(["sha256sum", "--check", "--quiet", "SHA256SUMS"], cwd=bootfs / "aru/bundle", check=True)
    prepare(bootfs)
    assert contents(bootfs) == after


def test_the_scripts_and_units_are_well_formed(bootfs):
    need_program("systemd-analyze", "systemd")
    prepare(bootfs)
    for script in bootfs.rglob("*.sh"):
        subprocess.run(["sh", "-n", script], check=True)
    units = [path.name for path in bootfs.glob("aru/bundle/card/aru-*")]
    folder = shutil.copytree(bootfs / "aru/bundle/card", bootfs.with_name("units"))
    subprocess.run(["systemd-analyze", "verify", "--recursive-errors=no", *units], cwd=folder, check=True)


def test_a_config_that_was_edited_on_the_card_is_not_lost(bootfs):
    prepare(bootfs)
    (bootfs / "aru/recorder.toml").write_text("site = 'Mine'")
    prepare(bootfs, "site = 'New'")
    assert (bootfs / "aru/recorder-earlier-1.toml").read_text() == "site = 'Mine'"
    assert (bootfs / "aru/recorder.toml").read_text() == "site = 'New'"
    assert b"rtc" not in (bootfs / "config.txt").read_bytes()


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda card: (card / "cmdline.txt").unlink(), "not the boot partition"),
        (lambda card: (card / "user-data").unlink(), "lacks its files.*Imager 2.0"),
        (lambda card: (card / "rpi-preseed.toml").touch(), "set up by rpi-preseed.toml"),
        (lambda card: (card / "kernel7.img").touch(), "32-bit"),
        (lambda card: (card / "vendor-data").write_text("#cloud-config"), "did not write it"),
        (lambda card: (card / "aru/photos").mkdir(parents=True), "did not make it"),
        (lambda card: (card / "aru").symlink_to(card.with_name("elsewhere")), "did not make it"),
        (lambda card: shutil.rmtree(card.with_name("mirror")), "Cannot fetch"),
    ],
)
def test_a_card_that_would_not_work_is_left_as_it_was(bootfs, spoil, cause):
    spoil(bootfs)
    before = contents(bootfs)
    with pytest.raises(AruError, match=cause):
        prepare(bootfs)
    assert contents(bootfs) == before


def test_a_card_with_too_little_room_is_left_as_it_was(bootfs, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=2_000_000))
    before = contents(bootfs)
    with pytest.raises(AruError, match="has room for 2 MB"):
        prepare(bootfs)
    assert contents(bootfs) == before


def test_more_cards_need_no_network_and_take_only_whole_packages(bootfs, tmp_path):
    prepare(bootfs)
    shutil.rmtree(tmp_path / "mirror")
    prepare(second := flash(tmp_path / "second"), earlier=bootfs / "aru/bundle")
    assert contents(second) == contents(bootfs)
    (bootfs / "aru/bundle/wheels/numpy.whl").write_text("torn")
    with pytest.raises(AruError, match="damaged"):
        prepare(second, earlier=bootfs / "aru/bundle")


def test_the_command_names_a_folder_that_is_no_card(tmp_path):
    command = [Path(sys.executable).with_name("aru"), "deploy", "--config", "x.toml", "--card", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1 and "not the boot partition" in done.stderr and not any(tmp_path.iterdir())


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.sampled_from([b"\n", b"\r\n", b"[pi4]", b"a=1", b"# note"])).map(b"".join))
def test_changing_the_clock_changes_nothing_else_in_the_firmwares_config(original):
    first = with_clock(original, "ds3231")
    assert with_clock(first, "pcf8523") == with_clock(original, "pcf8523") != first
    assert with_clock(first, "none") == original
    assert with_clock(first + b"b=2\n", "pi5") == original + b"\nb=2\n"


@pytest.mark.parametrize(
    ("edit", "outcome"),
    [
        (CONFIG.replace("ARU", "BIRDS"), {"read-only", "units/aru-drive.service"}),
        (CONFIG + "read_only = false", {"units/aru-drive.service"}),
        (CONFIG.replace("rtc", "rtk"), "no key 'rtk'"),
        ("model = 'gone.aru'\n" + CONFIG, "no model"),
        ("", "lost its storage.mount"),
    ],
)
def test_an_edit_is_taken_up_only_if_it_can_record(tmp_path, edit, outcome):
    (tmp_path / "boot").mkdir()
    config = flash(tmp_path / "boot/firmware") / "recorder.toml"
    config.write_text(edit)
    (tmp_path / "etc/systemd/system/x.device.wants/aru-drive.service").mkdir(parents=True)
    if isinstance(outcome, str):
        with pytest.raises(AruError, match=outcome):
            stage(config, tmp_path / "staged", tmp_path)
    else:
        stage(config, tmp_path / "staged", tmp_path)
        assert contents(tmp_path / "staged").keys() & {"read-only", "units/aru-drive.service"} == outcome


def test_an_rv3028_is_switched_over_to_its_battery():
    assert b"dtoverlay=i2c-rtc,rv3028,backup-switchover-mode=3\n" in with_clock(b"", "rv3028")
