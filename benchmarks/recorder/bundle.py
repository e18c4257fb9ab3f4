"""Install a bundle into an arm64 Debian tree with no network, and detect there. All of it is emulated.

    sudo python -m benchmarks.recorder.bundle WORK_DIR [--os trixie]

Needs debootstrap, qemu-user-static, systemd and Linux 6.7, which lets a namespace have its own binfmt_misc,
so that nothing outside WORK_DIR changes. The tree is kept there for the next time.
"""

import argparse
import shutil
import subprocess
import sys
import time
from pathlib import Path

from tests.testbed.outputs import rows

CONFIG = """site = "Emulated wood"
latitude = 51.77
longitude = -1.34
timezone = "Europe/London"
[schedule]
listen = ["sunrise-1h to sunrise+3h"]
[storage]
mount = "/media/ARU"
clips = "flac"
"""
# The inference runtimes read this, and crash on the host's.
CPUINFO = """processor\t: 0
Features\t: fp asimd evtstrm crc32 cpuid
CPU implementer\t: 0x41
CPU architecture: 8
CPU variant\t: 0x0
CPU part\t: 0xd03
CPU revision\t: 4

"""
ENTER = """mount -t binfmt_misc none /proc/sys/fs/binfmt_misc
cat /usr/lib/binfmt.d/qemu-aarch64.conf > /proc/sys/fs/binfmt_misc/register
exec env -i container=lxc QEMU_CPU=cortex-a53 PATH=/usr/local/bin:/usr/sbin:/usr/bin \
    chroot "$0" sh -ec "$1"
"""
AS_RECORDER = "cd /var/lib/aru; setpriv --reuid aru --regid aru --init-groups"


def inside(tree, script):
    """Run a script in the tree, in namespaces of its own that have no network."""
    unshare = ("unshare", "--user", "--mount", "--net", "--pid", "--fork")
    wait_for_ids = 'echo; read _; exec sh -ec "$0" "$@"'
    command = (*unshare, "sh", "-c", wait_for_ids, ENTER, tree, script)
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        process.stdout.readline()
        for name in "uid_map", "gid_map":
            Path(f"/proc/{process.pid}/{name}").write_text("0 0 65536")
        output, _ = process.communicate("\n")
    print(output[-1_500:], flush=True)
    if process.returncode:
        sys.exit(f"Failed in the tree: {script}")
    return output


def make_tree(tree, release):
    """Like the stock system, it has Python and systemd, but no pip, venv package or PortAudio."""
    if not tree.exists():
        options = ("--arch=arm64", "--variant=minbase", "--foreign", "--include=python3,systemd")
        subprocess.run(["debootstrap", *options, release, tree], check=True)
    if (tree / "proc").is_symlink():
        (tree / "proc").unlink()
    (tree / "proc").mkdir(exist_ok=True)
    if (tree / "debootstrap").exists():
        inside(tree, "/debootstrap/debootstrap --second-stage")
    (tree / "proc/cpuinfo").write_text(CPUINFO)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--os", default="trixie")
    options = parser.parse_args()
    tree, config = options.work.absolute() / options.os, options.work / "recorder.toml"
    make_tree(tree, options.os)
    config.write_text(CONFIG)
    for earlier in "bundle", "var/lib/aru/demo":
        shutil.rmtree(tree / earlier, ignore_errors=True)
    aru = Path(sys.executable).with_name("aru")
    subprocess.run(
        [aru, "deploy", "--config", config, "--os", options.os, "--out", tree / "bundle"], check=True
    )
    began_s = time.monotonic()
    inside(tree, "sh /bundle/install.sh; systemctl is-enabled aru aru-drive")
    print(f"Installed offline, in {time.monotonic() - began_s:.0f} s of emulation")
    units = ("aru.service", "aru-drive.service")
    subprocess.run(
        ["systemd-analyze", "verify", "--recursive-errors=no", f"--root={tree}", *units], check=True
    )
    print("systemd-analyze verify passes")

    inside(tree, f"{AS_RECORDER} aru-detect --demo --config /etc/aru/recorder.toml --out demo")
    recorder = f"{AS_RECORDER} aru-detect --config /etc/aru/recorder.toml --duration 10"
    assert "No drive is mounted" in inside(tree, f"{recorder} 2>&1 || true")
    assert "None was found; plug one in" in inside(tree, f"{recorder} --out demo 2>&1 || true")
    native = options.work / "native"
    shutil.rmtree(native, ignore_errors=True)
    subprocess.run([aru, "detect", "--demo", "--out", native], check=True)
    here, there = rows(native), rows(tree / "var/lib/aru/demo")
    assert there and [(row["start_s"], row["end_s"]) for row in there] == [
        (row["start_s"], row["end_s"]) for row in here
    ]
    print(f"'{there[0]['model']}' finds the same {len(there)} segments under emulation as it does here")


if __name__ == "__main__":
    main()
