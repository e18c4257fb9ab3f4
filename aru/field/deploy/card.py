"""Preparing the boot partition of a freshly flashed card, which any laptop can write to.

cloud-init reads `vendor-data` there as well as the `user-data` that Raspberry Pi Imager writes. aru starts
from the first, so Imager's files stay exactly as they are.
"""

import itertools
import logging
import os
import re
import shutil
import tempfile
from pathlib import Path

from aru.config import read_config
from aru.errors import AruError
from aru.field.deploy.bundle import CHECKSUMS, build_bundle
from aru.field.deploy.packages import BoardSystem
from aru.results import disk

# A boothook runs at every boot, so a power cut cannot use up its one chance.
_VENDOR_DATA = b"#cloud-boothook\n#!/bin/sh\nexec sh /boot/firmware/aru/bundle/card/enable.sh\n"
_NOT_STARTED = b"This card has not been started since aru deploy prepared it.\n"
_CLOCK_LINES = re.compile(rb"\r?\n# aru's real-time clock\r?\n.*?# End of aru's lines(\r?\n)?", re.DOTALL)
# This chip comes with its battery switched off, and would lose the time.
_CLOCK_OPTIONS = {"rv3028": ",backup-switchover-mode=3"}
_IMAGES_THAT_WORK = (
    "In Raspberry Pi Imager 2.0 or later, choose from its list a Raspberry Pi OS Lite (64-bit) of trixie "
    "that leaves user-data and meta-data on the card. On any other system, install a bundle made with --out."
)
# The most that FAT rounds a file or a folder up by.
_CLUSTER_BYTES = 32_768
# Left for the system's own updates to the board's firmware.
_SPARE_BYTES = 8_000_000

log = logging.getLogger(__name__)


def prepare_card(
    config_path: Path, bootfs: Path, system: BoardSystem, mirror: str, earlier: Path | None = None
) -> None:
    """Nothing is written until all is fetched and known to fit."""
    _check_partition(bootfs, system)
    home, rtc = bootfs / "aru", read_config(config_path).board.rtc
    with tempfile.TemporaryDirectory(prefix="aru-") as scratch:
        bundle = Path(scratch, "bundle")
        build_bundle(config_path, bundle, system, mirror, earlier)
        needed_bytes = _size_bytes(bundle) + _size_bytes(bundle / "config") + _SPARE_BYTES
        room_bytes = shutil.disk_usage(bootfs).free + sum(map(_file_bytes, (home / "bundle").rglob("*")))
        if needed_bytes > room_bytes:
            raise AruError(
                f"{bootfs} has room for {room_bytes / 1e6:.0f} MB, and aru needs {needed_bytes / 1e6:.0f}. "
                "Flash the card afresh, or delete what you have added to it."
            )
        if not (home / "status.txt").exists():
            _warn_if_started(bootfs)
            _write(home / "status.txt", _NOT_STARTED)
        _keep_edited_config(home, bundle / "config/recorder.toml")
        shutil.rmtree(home / "bundle", ignore_errors=True)
        _copy(bundle, home / "bundle")
        _copy(bundle / "config", home)
    _write(bootfs / "config.txt", with_clock((bootfs / "config.txt").read_bytes(), rtc))
    _write(bootfs / "vendor-data", _VENDOR_DATA)
    disk.sync_drive(bootfs)


def with_clock(firmware_config: bytes, rtc: str) -> bytes:
    """config.txt with the lines that this real-time clock needs, in place of any that aru added before."""
    rest = _CLOCK_LINES.sub(lambda old: b"\n" * (old.end() < len(firmware_config)), firmware_config)
    if rtc in ("none", "pi5"):
        return rest
    # The kernel reads and sets only its first clock, which on a Pi 5 would be the built-in one.
    overlay = f"dtoverlay=i2c-rtc,{rtc}{_CLOCK_OPTIONS.get(rtc, '')}"
    lines = ("[pi5]", "dtparam=rtc=off", "[all]", "dtparam=i2c_arm=on", overlay)
    return rest + "\n".join(("", "# aru's real-time clock", *lines, "# End of aru's lines", "")).encode()


def _check_partition(bootfs: Path, system: BoardSystem) -> None:
    def has(*names: str) -> bool:
        return all((bootfs / name).is_file() for name in names)

    home, vendor_data = bootfs / "aru", bootfs / "vendor-data"
    if not has("cmdline.txt", "config.txt"):
        raise AruError(
            f"{bootfs} is not the boot partition of a Raspberry Pi card: it lacks cmdline.txt or config.txt. "
            "Put the flashed card in again, and give the drive called bootfs."
        )
    if has("kernel.img") or has("kernel7.img"):
        raise AruError(f"{bootfs} holds a 32-bit system. Flash Raspberry Pi OS Lite (64-bit).")
    for is_unfit, cause in (
        (system.release == "bookworm", "bookworm has no cloud-init"),
        (has("rpi-preseed.toml"), "this image is set up by rpi-preseed.toml instead"),
        (not has("meta-data", "user-data"), "this card lacks its files, user-data and meta-data"),
    ):
        if is_unfit:
            raise AruError(f"A card installs aru through cloud-init, and {cause}. {_IMAGES_THAT_WORK}")
    if has("vendor-data") and vendor_data.read_bytes().strip(b"\0 \r\n") not in (b"", _VENDOR_DATA.strip()):
        raise AruError(f"{vendor_data} exists, and aru did not write it. Move its settings into user-data.")
    is_ours = home.is_dir() and (has("aru/status.txt") or not any(home.glob("[!.]*")))
    if os.path.lexists(home) and not is_ours:
        raise AruError(f"{home} exists, and aru did not make it. Rename it, or flash the card afresh.")
    if link := next((path for path in (home, *home.rglob("*")) if path.is_symlink()), None):
        raise AruError(f"{link} is a link, which a card cannot hold. Give the card's own boot partition.")


def _warn_if_started(bootfs: Path) -> None:
    """The system takes `resize` out at its first boot, and reads cloud-init's files only then."""
    if b"resize" not in (bootfs / "cmdline.txt").read_bytes().split():
        log.warning(
            "This card may have been started before. If so, it will not install aru: flash it afresh."
        )


def _keep_edited_config(home: Path, new: Path) -> None:
    config, deployed = home / "recorder.toml", home / "bundle/config/recorder.toml"
    known = [path.read_bytes() for path in (new, deployed) if path.is_file()]
    if config.is_file() and config.read_bytes() not in known:
        names = (home / f"recorder-earlier-{number}.toml" for number in itertools.count(1))
        kept = config.rename(next(name for name in names if not name.exists()))
        log.warning("The config on the card had been edited, and is now %s.", kept)


def _size_bytes(folder: Path) -> int:
    return sum(_file_bytes(path) + _CLUSTER_BYTES for path in folder.rglob("*"))


def _file_bytes(path: Path) -> int:
    return path.stat().st_size if path.is_file() else 0


def _copy(source: Path, destination: Path) -> None:
    """The checksums go last, so that a board never takes half a bundle for one that it has installed."""
    for path in sorted(filter(Path.is_file, source.rglob("*")), key=lambda member: member.name == CHECKSUMS):
        _write(destination / path.relative_to(source), path.read_bytes())


def _write(path: Path, content: bytes) -> None:
    """A card that is pulled out keeps the old file or the new one."""
    if path.is_file() and path.read_bytes() == content:
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(".aru-draft")
    draft.unlink(missing_ok=True)
    with draft.open("wb") as file:
        file.write(content)
        disk.sync(file)
    draft.replace(path)
