"""On the board: try a config, and lay out what start.sh needs to put it in place.

python -m aru.field.deploy.edits CONFIG NEW_FOLDER
"""

import sys
from pathlib import Path

from aru.errors import AruError
from aru.field.deploy.bundle import write_setup
from aru.field.deploy.card import with_clock
from aru.text import one_line


def stage(config_path: Path, folder: Path, root: Path = Path("/")) -> None:
    config = write_setup(config_path, folder)
    mount = config.storage.mount
    # An empty file is a valid config, and is what a card that was pulled out too soon often holds.
    if not mount and any(root.glob("etc/systemd/system/*.wants/aru-drive.service")):
        raise AruError(
            f"{config_path} has lost its storage.mount, so nothing would reach the drive. Put it back."
        )
    (folder / "mount").write_text(mount or "")
    firmware_config = (root / "boot/firmware/config.txt").read_bytes()
    (folder / "config.txt").write_bytes(with_clock(firmware_config, config.board.rtc))
    # With no drive, the output itself goes to the system partition.
    if mount and config.board.read_only:
        (folder / "read-only").touch()


if __name__ == "__main__":
    try:
        stage(Path(sys.argv[1]), Path(sys.argv[2]))
    except (AruError, OSError) as error:
        sys.exit(one_line(str(error)))
