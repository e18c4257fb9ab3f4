"""Putting a bundle together."""

import hashlib
import logging
import os
import re
import shutil
import tempfile
from pathlib import Path, PurePosixPath

import jinja2

from aru.config import Config, read_config
from aru.errors import AruError
from aru.field.deploy.packages import BoardSystem, fetch_debs, fetch_wheels, write_own_wheel
from aru.model.loading import load_model
from aru.resources import SHIPPED_MODELS

SYSTEM_PACKAGES = ("libportaudio2", "exfatprogs")
CHECKSUMS = "SHA256SUMS"

log = logging.getLogger(__name__)


def build_bundle(
    config_path: Path, out: Path, system: BoardSystem, mirror: str, earlier: Path | None = None
) -> None:
    """The folder appears only once it is whole. With an `earlier` bundle's packages, it needs no network."""
    if os.path.lexists(out):
        raise AruError(f"{out} exists, and aru overwrites nothing. Give --out a new folder.")
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out.parent) as scratch:
        folder = Path(scratch, "bundle")
        config = write_setup(config_path, folder)
        if config.name:
            log.warning(
                f"Every board will be called '{config.name}'. Leave out name, and each takes its own."
            )
        if not config.storage.mount:
            log.warning("With no storage.mount, output goes to the system's card, which only Linux can read.")
        _render(("install.sh", "card/"), folder, system=system, packages=SYSTEM_PACKAGES)
        if earlier:
            _copy_packages(earlier, system, folder)
        else:
            log.info("Fetching Debian's packages for %s.", system.release)
            fetch_debs(SYSTEM_PACKAGES, system, mirror.rstrip("/"), folder / "debs")
            log.info("Fetching wheels for Python %s.", system.python)
            fetch_wheels(system, folder / "wheels")
        write_own_wheel(folder / "wheels")
        (folder / CHECKSUMS).write_bytes(_checksums(folder))
        folder.rename(out)


def write_setup(config_path: Path, folder: Path) -> Config:
    """All that depends on the config: itself, its model, the units, and a script that puts them in place."""
    config = read_config(config_path)
    load_model(config.model)
    label = _drive_label(config)
    (folder / "config").mkdir(parents=True)
    shutil.copyfile(config_path, folder / "config/recorder.toml")
    if config.model not in SHIPPED_MODELS:
        _copy_model(config_path, Path(config.model), folder / "config")
    names = ("configure.sh", "scripts/", "units/" if label else "units/aru.service")
    _render(names, folder, label=label, output_root=f"/media/{label}" if label else "/var/lib/aru")
    return config


def _render(prefixes: tuple[str, ...], folder: Path, **values: object) -> None:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        keep_trailing_newline=True,
        trim_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    for name in templates.list_templates(extensions=("sh", "service", "timer")):
        if name.startswith(prefixes):
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_bytes(templates.get_template(name).render(values).encode())


def _copy_packages(earlier: Path, system: BoardSystem, folder: Path) -> None:
    remedy = "Give --packages a folder that this aru made with --out, or leave it out."
    if not ((earlier / CHECKSUMS).is_file() and (earlier / "debs/dists" / system.release).is_dir()):
        raise AruError(f"{earlier} is no bundle for {system.release}. {remedy}")
    for name in "debs", "wheels":
        shutil.copytree(earlier / name, folder / name, ignore=shutil.ignore_patterns(".*", "aru-*.whl"))

    def packages(checksums: bytes) -> set[bytes]:
        return set(re.findall(rb"\w+  (?:debs|wheels)/(?!aru-).*", checksums))

    if packages(_checksums(folder)) != packages((earlier / CHECKSUMS).read_bytes()):
        raise AruError(f"The packages in {earlier} are damaged or were changed. {remedy}")


def _drive_label(config: Config) -> str:
    """It goes into units and a script, so it is held to what needs no quoting in either."""
    mount, out = config.storage.mount, PurePosixPath(config.storage.out or "")
    if ".." in out.parts or (out.is_absolute() and not mount):
        raise AruError(f"The recorder could not write to {out}. Set storage.mount, and a folder name as out.")
    if not mount:
        return ""
    if not (match := re.fullmatch(r"/media/([A-Za-z0-9_]{1,11})/?", mount)):
        raise AruError(
            f"Cannot set up the mount '{mount}'. Write /media/LABEL, where the drive's label is up to 11 "
            "letters, digits or underscores."
        )
    return match[1]


def _copy_model(config_path: Path, model: Path, folder: Path) -> None:
    """Read as if it lay in the bundle, the config must lead to a place in the bundle."""
    copy = Path(read_config(folder / "recorder.toml").model).resolve()
    if not copy.is_relative_to(folder.resolve()):
        raise AruError(f"The board would not find {model}. Put it beside {config_path}, and give its name.")
    copy.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(model, copy)


def _checksums(folder: Path) -> bytes:
    """Checksums of every file but the config, which may be edited for each site."""
    paths = sorted(path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    lines = (
        f"{hashlib.sha256((folder / path).read_bytes()).hexdigest()}  {path.as_posix()}\n"
        for path in paths
        if path.name != "recorder.toml"
    )
    return "".join(lines).encode()
