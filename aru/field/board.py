"""What the machine says about itself and its drives."""

import os
import platform
from contextlib import suppress
from pathlib import Path

from aru.field.config import StorageConfig
from aru.results.run import OutputError

_HOMES_OF_DRIVES = tuple(map(Path, ("/media", "/run/media", "/mnt", "/Volumes")))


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
