"""Boot a prepared card under QEMU, and put the recorder through its faults. All of it is emulated.

    sudo python -m benchmarks.recorder.boot WORK_DIR [--cuts 20] [--cold]

Needs mmdebstrap, qemu-system-x86, dosfstools, mtools, exfatprogs and exfat-fuse. The guest is x86-64, so its
bundle has that processor's packages, and is otherwise a Pi's. The downloads are kept in WORK_DIR.

A boot takes minutes of emulation. So after each of the many power cuts, the guest starts from a copy of its
memory that was made with the drive out, unless --cold is given. The drive is as the cut left it either way.
"""

import argparse
import hashlib
import random
import shlex
import shutil
import subprocess
import time
from dataclasses import replace
from pathlib import Path

import soundfile

from aru.field.deploy.bundle import CHECKSUMS, build_bundle
from aru.field.deploy.card import prepare_card
from aru.field.deploy.packages import DEFAULT_MIRROR, SYSTEMS
from benchmarks.recorder.emulated_board import EmulatedBoard, make_system, run
from tests.testbed.imager import flash
from tests.testbed.outputs import clips_in, query, rows

SYSTEM = replace(SYSTEMS["trixie"], architecture="amd64", machine="x86_64")
CONFIG = """site = "Emulated wood"
timezone = "Europe/London"
[microphone]
device = "hw:0,1"
rate_hz = 32000
[storage]
mount = "/media/ARU"
clips = "flac"
[board]
rtc = "ds3231"
"""
OUT = "/media/ARU/aru-out"
IS_RECORDING = "systemctl show --property StatusText aru | grep =recording"
IS_SETTLED = f"findmnt --options ro --mountpoint / && {IS_RECORDING}"
IS_UNPACKING = "until ls /usr/lib/*/libopus* /var/lib/dpkg/updates/0*; do sleep 0.2; done"
# Frees a cluster in the middle of a file's chain. The kernel finds that when the file is read.
DAMAGE = """
import fcntl, os, struct
with open("/media/ARU/a", "wb", 0) as a, open("/media/ARU/b", "wb", 0) as b:
    for file in [a, b] * 4:
        file.write(bytes(2**18))
        os.fsync(file.fileno())
    sector = struct.unpack("i", fcntl.ioctl(a, 1, struct.pack("i", 0)))[0]
with open("/dev/disk/by-label/ARU", "r+b", 0) as drive:
    boot = drive.read(512)
    fat, _, heap = struct.unpack_from("<III", boot, 80)
    drive.seek(fat * 512 + 4 * (((sector - heap) >> boot[109]) + 3))
    drive.write(bytes(4))
    os.fsync(drive.fileno())
open("/proc/sys/vm/drop_caches", "w").write("3")
open("/media/ARU/a", "rb").read()
"""
BEGAN_S = time.monotonic()


def passed(text):
    print(f"{time.monotonic() - BEGAN_S:5.0f} s  {text}", flush=True)


def listed(board):
    return board.ask(f"cat {OUT}/detections.csv").splitlines()


def wait_for_a_clip(board):
    board.wait_until(IS_RECORDING)
    board.wait_until(f"[ $(wc -l < {OUT}/detections.csv) -gt {len(listed(board))} ]")


def prepare(board):
    work = board.work
    bootfs, config = work / "bootfs", work / "recorder.toml"
    make_system(work)
    config.write_text(CONFIG)
    if not (work / "bundle").exists():
        build_bundle(config, work / "bundle", SYSTEM, DEFAULT_MIRROR)
    shutil.rmtree(bootfs, ignore_errors=True)
    # With addresses that are the same each time, QEMU need not translate a program again whenever it starts.
    flash(bootfs, root="/dev/vda", console="ttyS0 quiet mitigations=off norandmaps init_on_alloc=0")
    prepare_card(config, bootfs, SYSTEM, DEFAULT_MIRROR, work / "bundle")
    board.write_card(*bootfs.iterdir())


def forged_mirror(board):
    """Outside the emulator, with every checksum right and only the signature wrong."""

    def rewrite(path, content):
        digests = [hashlib.sha256(each).hexdigest().encode() for each in (path.read_bytes(), content)]
        path.write_bytes(content)
        (bundle / CHECKSUMS).write_bytes((bundle / CHECKSUMS).read_bytes().replace(*digests))
        return digests

    tree = board.work / "root"
    bundle = shutil.copytree(board.work / "bootfs/aru/bundle", tree / "forged")
    try:
        [index], [signed] = bundle.glob("debs/**/Packages.xz"), bundle.glob("debs/**/InRelease")
        digests = rewrite(index, index.read_bytes() + bytes(4))
        rewrite(signed, signed.read_bytes().replace(*digests))
        command = ("unshare", "--net", "chroot", tree, "sh", "/forged/install.sh")
        done = subprocess.run(command, capture_output=True, text=True)
    finally:
        shutil.rmtree(bundle)
    assert "does not vouch" in done.stderr and "signature" in done.stderr, done.stderr
    assert done.returncode and not (tree / "usr/sbin/fsck.exfat").exists()
    passed("The installer refused a list of packages that Debian had not signed")


def first_boot(board):
    board.switch_on()
    board.wait_until("[ -e /run/aru-card/install.txt ]")
    board.wait_until(IS_UNPACKING)
    board.save_card(board.work / "half-installed")
    check_installed(board)
    passed("Installed with no network; Imager's settings applied; recording as the user aru")
    print(board.read_card("aru/status.txt").strip(), flush=True)


def check_installed(board):
    board.wait_until(IS_SETTLED)
    wait_for_a_clip(board)
    assert board.ask("hostname; id -un kestrel; ls /imager-ran").split() == ["oak", "kestrel", "/imager-ran"]
    assert board.ask("ls /sys/class/net") == "lo"
    assert board.ask("stat -c %U /proc/$(systemctl show --property MainPID --value aru)") == "aru"
    board.wait_until("grep 'recorder: active, working' /media/ARU/aru-status.txt")


def cut_install(board):
    """Starts from the card as a power cut would have left it while dpkg was at work."""
    board.cut_power()
    for image in (board.work / "half-installed").iterdir():
        image.replace(board.work / image.name)
    assert "Installing" in board.read_card("aru/status.txt")
    board.switch_on()
    check_installed(board)
    passed("An install that lost power was done again, and it records")


def watchdog(board):
    board.ask("kill -STOP $(systemctl show --property MainPID --value aru)")
    board.wait_until("grep 'failed: watchdog' /media/ARU/aru-crashes.txt")
    wait_for_a_clip(board)
    passed("The watchdog restarted a frozen recorder, and the crash is logged on the drive")


def pull_drive(board):
    board.pull_drive()
    board.wait_until("systemctl show --property StatusText aru | grep =fault")
    board.wait_until("! mountpoint /media/ARU")


def returned_drive(board):
    pull_drive(board)
    assert board.ask("ls -A /media/ARU") == ""
    board.plug_drive()
    wait_for_a_clip(board)
    passed("Recording again after the drive was pulled and returned")


def damaged_drive(board):
    board.ask(f"python3 -c {shlex.quote(DAMAGE)}")
    board.wait_until("dmesg | grep 'exFAT.*read-only'", 30)
    board.wait_until("journalctl --unit aru-drive | grep 'files fixed [1-9]'")
    board.wait_until("findmnt --options rw --mountpoint /media/ARU")
    wait_for_a_clip(board)
    passed("The kernel made a damaged drive read-only; it was mended, and recording went on")


def edit_config(board, text):
    board.cut_power()
    (board.work / "recorder.toml").write_text(text)
    board.write_card(board.work / "recorder.toml", folder="aru")
    board.switch_on()
    board.wait_until(IS_SETTLED)


def bad_edit(board):
    edit_config(board, CONFIG.replace("Emulated wood", "Reed bed").replace("clips", "clps"))
    assert "Emulated wood" in board.ask(f"cat {OUT}/status.json")
    assert "no key 'clps'" in board.read_card("aru/status.txt")
    passed("A bad edit left the last good config running, and the status names the mistake")


def good_edit(board):
    edit_config(board, CONFIG.replace("Emulated wood", "Reed bed").replace("ds3231", "pcf8523"))
    assert "Reed bed" in board.ask(f"cat {OUT}/status.json") and "pcf8523" in board.read_card("config.txt")
    passed("An edited config was taken up, and the system is read-only again")


def power_cuts(board, count, is_cold):
    """Half of them come while a clip is open, and half just as one ends and is moved into place."""
    chance, seen = random.Random(0), set()
    written_ns = (board.work / "system.img").stat().st_mtime_ns
    if not is_cold:
        pull_drive(board)
        # The first song then comes soon after each start.
        board.ask("systemctl restart birds")
        board.save_memory()
        board.cut_power()
        board.switch_on(resumes=True)
    for cut in range(count):
        board.wait_until(f"{IS_RECORDING} && until ls {OUT}/.aru-staging/*.part; do sleep 0.5; done")
        seen.update(listed(board)[1:])
        if cut % 2:
            board.ask(f"until [ -e {OUT}/.aru-staging/*.flac* ]; do sleep 0.02; done")
        else:
            time.sleep(chance.uniform(0, 4))
        board.cut_power()
        board.switch_on(resumes=not is_cold)
        board.wait_until(IS_RECORDING)
        passed(f"Recording after power cut {cut + 1}")
    assert (board.work / "system.img").stat().st_mtime_ns == written_ns
    passed("Nothing was written to the system partition")
    return seen


def collect(board, seen):
    board.ask("systemctl stop aru aru-drive", 120)
    board.cut_power()
    run("fsck.exfat", "-n", board.work / "drive.img")
    out = board.copy_of_drive() / "aru-out"
    assert query(out, "PRAGMA integrity_check") == [("ok",)] and not (out / "set-aside").exists()
    assert seen and seen <= set((out / "detections.csv").read_text().splitlines())
    table = rows(out)
    assert sorted(row["clip"] for row in table) == clips_in(out)
    for row in table:
        samples, rate_hz = soundfile.read(out / row["clip"])
        assert abs(len(samples) / rate_hz - float(row["end_s"]) + float(row["start_s"])) < 0.01, row
    recovered = sum("Recovered" in row["message"] for row in rows(out / "events.csv"))
    passed(f"The ledger is whole, and so are all {len(table)} clips, {recovered} of them recovered")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--cuts", type=int, default=20)
    parser.add_argument("--cold", action="store_true")
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    board = EmulatedBoard(options.work.absolute())
    try:
        for step in prepare, forged_mirror, first_boot, watchdog, returned_drive, damaged_drive:
            step(board)
        collect(board, power_cuts(board, options.cuts, options.cold))
        for step in bad_edit, good_edit, cut_install:
            step(board)
    finally:
        board.cut_power()


if __name__ == "__main__":
    main()
