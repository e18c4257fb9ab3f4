"""Signs of life for systemd's watchdog and the board's LED. Both stop by themselves if the recorder does."""

import math
import os
import socket
from contextlib import suppress
from pathlib import Path

from aru.field.logbook import Status
from aru.results.text import one_line

# Any other state flashes as fast as it can.
_BLINK_PERIOD_S = {"recording": 2, "waiting": 10}
_NOTIFY_S = 1


class Beacon:
    def __init__(self) -> None:
        # The `shot` file of an LED whose trigger is `oneshot`: each write is one blink.
        self._led = os.environ.get("ARU_LED")
        self._supervisor = os.environ.get("NOTIFY_SOCKET")
        self._blinked_s = self._notified_s = -math.inf

    def show(self, status: Status, now_s: float) -> None:
        """Neither is worth stopping a recording for."""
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
