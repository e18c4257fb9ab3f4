"""The machine that a recorder runs on: its name, its drives, its LED and systemd's watchdog."""

import math
import os
import platform
import socket
from contextlib import suppress
from pathlib import Path

from aru.config import StorageConfig
from aru.field.logbook import Status
from aru.results.opening import OutputError
from aru.text import one_line

_HOMES_OF_DRIVES = tuple(map(Path, ("/media", "/run/media", "/mnt", "/Volumes")))

# Seconds between the LED's blinks, by state. In any other state it flashes as fast as it can.
_BLINK_PERIOD_S = {"recording": 2, "waiting": 10}
_NOTIFY_S = 1


def board_name(root: Path = Path("/")) -> str:
    """A Pi's serial number, since cards cloned from one image share a host name and a machine ID."""
    with suppress(OSError):
        if serial := (root / "proc/device-tree/serial-number").read_text().strip("\0\n").lstrip("0"):
            return f"pi-{serial}"
    return platform.node().partition(".")[0] or "recorder"


class Drive:
    """Keeps output that is meant for a drive off the system's card, which shows through when it is absent."""

    def __init__(self, storage: StorageConfig) -> None:
        self._folder = storage.folder
        self._mount = Path(storage.mount) if storage.mount else None

    def check_mounted(self) -> None:
        folder = Path(os.path.realpath(self._folder))
        mount = next((path for path in (folder, *folder.parents) if os.path.ismount(path)), folder)
        if self._mount:
            is_missing = not os.path.ismount(os.path.realpath(self._mount))
        else:
            is_missing = any(home in folder.parents and mount in home.parents for home in _HOMES_OF_DRIVES)
        if is_missing:
            raise OutputError(
                f"No drive is mounted for {self._folder}. Plug it in, or choose another place for the output."
            )
        self._mount = self._mount or mount


class Heartbeat:
    """Signs of life for the watchdog and the LED. Both stop by themselves if the recorder does."""

    def __init__(self) -> None:
        # The `shot` file of an LED whose trigger is `oneshot`: each write is one blink.
        self._led = os.environ.get("ARU_LED")
        self._supervisor = os.environ.get("NOTIFY_SOCKET")
        self._blinked_s = self._notified_s = -math.inf

    def show(self, status: Status, now_s: float) -> None:
        """Errors are ignored, since neither sign is worth stopping a recording for."""
        if self._led and now_s - self._blinked_s >= _BLINK_PERIOD_S.get(status.state, 0):
            self._blinked_s = now_s
            with suppress(OSError):
                Path(self._led).write_text("1")
        if self._supervisor and now_s - self._notified_s >= _NOTIFY_S:
            self._notified_s = now_s
            message = f"READY=1\nWATCHDOG=1\nSTATUS={status.state}. {one_line(status.message)}"
            # An @ stands for the zero byte of an abstract address.
            address = "\0" + self._supervisor[1:] if self._supervisor[0] == "@" else self._supervisor
            with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
                channel.sendto(message.encode(), socket.MSG_DONTWAIT, address)
