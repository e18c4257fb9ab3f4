"""A real file system of a few megabytes, which needs root."""

import os
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tests.testbed.needs import need, need_program


class SmallDisk:
    def __init__(self, path, *mount_command):
        self.path, self._mount_command = path, mount_command
        path.mkdir()

    def mount(self):
        done = subprocess.run([*self._mount_command, self.path], capture_output=True, text=True)
        need(not done.returncode, f"needs to mount a small file system: {done.stderr}")

    def pull_out(self):
        if os.path.ismount(self.path):
            subprocess.run(["umount", "--lazy", self.path], check=True)

    def remount(self, options):
        subprocess.run(["mount", "-o", f"remount,{options}", self.path], check=True)


@contextmanager
def small_disk(path, size_mb, kind="tmpfs"):
    need(os.geteuid() == 0, "needs root, to mount a small file system")
    with ExitStack() as stack:
        if kind == "exfat":
            disk = SmallDisk(path, "mount.exfat-fuse", stack.enter_context(_exfat_device(path, size_mb)))
        else:
            disk = SmallDisk(path, "mount", "-t", "tmpfs", "-o", f"size={size_mb}m", "tmpfs")
        stack.callback(disk.pull_out)
        disk.mount()
        yield disk


@contextmanager
def _exfat_device(path, size_mb):
    need_program("mkfs.exfat", "exfatprogs")
    need_program("mount.exfat-fuse", "exfat-fuse")
    image = Path(f"{path}.img")
    image.write_bytes(bytes(size_mb * 2**20))
    subprocess.run(["mkfs.exfat", image], check=True, capture_output=True)
    device = subprocess.run(
        ["losetup", "--find", "--show", image], capture_output=True, text=True
    ).stdout.strip()
    need(device, "needs a free loop device")
    try:
        yield device
    finally:
        subprocess.run(["losetup", "--detach", device], check=True)
