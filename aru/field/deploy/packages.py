"""What a board must install with no network: a small part of Debian's archive, wheels, and this copy of aru.

It needs neither apt nor gpg, so any laptop will do: the board checks the signature, with its own keys.
"""

import hashlib
import lzma
import os
import re
import subprocess
import sys
import tempfile
import tomllib
import urllib.request
import zipfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from email.parser import HeaderParser
from http.client import HTTPException
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path, PurePosixPath

import aru
from aru.errors import AruError
from aru.libraries import importing_extra
from aru.resources import shipped_folder

DEFAULT_MIRROR = "https://deb.debian.org/debian"


@dataclass(frozen=True)
class BoardSystem:
    release: str
    python: str
    glibc_minor: int
    # The processor, as Debian names it and as wheels do.
    architecture: str = "arm64"
    machine: str = "aarch64"


# Raspberry Pi OS is Debian's arm64 port, under Debian's release names.
SYSTEMS = {
    system.release: system
    for system in (BoardSystem("trixie", "3.13", 40), BoardSystem("bookworm", "3.11", 36))
}


def system_of(release: str) -> BoardSystem:
    if release not in SYSTEMS:
        raise AruError(f"There is no release '{release}'. Give --os {' or '.join(SYSTEMS)}.")
    return SYSTEMS[release]


_TIMEOUT_S = 60


def fetch_debs(names: Iterable[str], system: BoardSystem, mirror: str, folder: Path) -> None:
    """The packages and all that they need, with the archive's index and its signature."""

    def fetch(path: str, sha256: str = "") -> bytes:
        if not re.fullmatch(r"\w[\w+~.-]*(/\w[\w+~.-]*)*", path, re.ASCII):
            raise AruError(
                f"{mirror} lists a package at {path}, which Debian would not. Use another --mirror."
            )
        content = _download(f"{mirror}/{path}")
        if sha256 and hashlib.sha256(content).hexdigest() != sha256:
            name = PurePosixPath(path).name
            raise AruError(
                f"{name} was damaged on its way from {mirror}. Try again, or use another --mirror."
            )
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content)
        return content

    home, index_path = f"dists/{system.release}", f"main/binary-{system.architecture}/Packages.xz"
    signed = fetch(f"{home}/InRelease").decode(errors="replace")
    listed = re.search(rf"^ ([0-9a-f]{{64}}) +\d+ {re.escape(index_path)}$", signed, re.MULTILINE)
    if not (listed and signed.startswith("-----BEGIN PGP SIGNED MESSAGE-----")):
        raise AruError(
            f"{mirror} sent no signed list of packages. Log in to the network if it asks, "
            "or use another --mirror."
        )
    index = lzma.decompress(fetch(f"{home}/{index_path}", listed[1])).decode()
    for entry in _closure(names, _entries_by_name(index)):
        fields = HeaderParser().parsestr(entry)
        fetch(fields["Filename"], fields["SHA256"])


def _entries_by_name(index: str) -> dict[str, str]:
    """A real package wins over one that only provides its name."""
    real: dict[str, str] = {}
    provided: dict[str, str] = {}
    for entry in index.strip().split("\n\n"):
        real[entry.partition("\n")[0].removeprefix("Package: ")] = entry
        for name in _first_choices(entry, "Provides"):
            provided.setdefault(name, entry)
    return provided | real


def _closure(names: Iterable[str], entries: Mapping[str, str]) -> list[str]:
    found: list[str] = []
    wanted = list(names)
    while wanted:
        if (name := wanted.pop()) not in entries:
            raise AruError(f"The mirror has no package {name}. Use another --mirror.")
        if entries[name] not in found:
            found.append(entries[name])
            wanted += _first_choices(entries[name], "Depends") + _first_choices(entries[name], "Pre-Depends")
    return found


def _first_choices(entry: str, field: str) -> list[str]:
    value = entry.partition(f"\n{field}: ")[2].partition("\n")[0]
    return re.findall(r"(?:^|, )([a-z0-9][a-z0-9+.-]*)", value)


def _download(url: str) -> bytes:
    try:
        with urllib.request.urlopen(url, timeout=_TIMEOUT_S) as response:
            return bytes(response.read())
    except (HTTPException, OSError, ValueError) as error:
        raise AruError(
            f"Cannot fetch {url} ({error}). Check the network, or use another --mirror."
        ) from error


_WHEEL = "Wheel-Version: 1.0\nGenerator: aru\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def requirements() -> list[str]:
    """The Python packages to install. They include pip, which the board may lack."""
    # A checkout, which has its models outside the package, may be newer than its installed metadata.
    if not (package := Path(aru.__file__).parent).joinpath("models").is_dir():
        project = tomllib.loads(package.with_name("pyproject.toml").read_text(encoding="utf-8"))["project"]
        return [*project["dependencies"], "pip"]
    return [*(line for line in metadata.requires("aru") or [] if "extra ==" not in line), "pip"]


def fetch_wheels(system: BoardSystem, folder: Path) -> None:
    """uv chooses the versions, since pip would judge requirements by this machine and not by the board."""
    if not (find_spec("uv") and find_spec("pip")):
        raise AruError("Making a bundle needs uv and pip. Install them: python -m pip install uv pip")
    machine, glibc_minor = system.machine, system.glibc_minor
    platforms = [f"manylinux2014_{machine}"]
    platforms += (f"manylinux_2_{minor}_{machine}" for minor in range(17, glibc_minor + 1))
    common = ("--quiet", "--python-version", system.python, "--only-binary", ":all:")
    with tempfile.TemporaryDirectory() as scratch:
        wanted, pinned = Path(scratch, "wanted.in"), Path(scratch, "pinned.txt")
        wanted.write_text("\n".join(requirements()))
        target = ("--python", sys.executable, "--python-platform", f"{machine}-manylinux_2_{glibc_minor}")
        _run("uv", "pip", "compile", *common, *target, wanted, "--output-file", pinned)
        tags = (f"--platform={platform}" for platform in platforms)
        # uv has judged them already, and passes over upper limits on Python that pip would stop at.
        as_pinned = ("--no-deps", "--ignore-requires-python")
        _run("pip", "download", *common, *tags, *as_pinned, "--requirement", pinned, "--dest", folder)


def write_own_wheel(folder: Path) -> Path:
    """Packed from the installed files, so the board runs what was tried here, and no index is asked."""
    package, installed = Path(aru.__file__).parent, metadata.distribution("aru")
    roots = {"aru": package} | {f"aru/{name}": shipped_folder(name) for name in ("models", "firmware_export")}
    members = {
        f"{name}/{path.relative_to(root).as_posix()}": path.read_bytes()
        for name, root in roots.items()
        for path in sorted(root.rglob("*"))
        if path.is_file() and path.suffix != ".pyc"
    }
    info = f"aru-{installed.version}.dist-info"
    members[f"{info}/WHEEL"] = _WHEEL.encode()
    for name in "METADATA", "entry_points.txt", "licenses/LICENSE":
        members[f"{info}/{name}"] = (installed.read_text(name) or "").encode()
    with importing_extra("deploy", "Making a bundle"):
        from wheel.wheelfile import WheelFile
    # This dates the list of files that `wheel` adds.
    os.environ.setdefault("SOURCE_DATE_EPOCH", "0")
    with WheelFile(path := folder / f"aru-{installed.version}-py3-none-any.whl", "w") as wheel:
        for name, content in members.items():
            # With no date, the same aru gives the same bytes, and a board does not install it twice.
            wheel.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return path


def _run(module: str, *arguments: str | Path) -> None:
    done = subprocess.run([sys.executable, "-m", module, *arguments], capture_output=True, text=True)
    if done.returncode:
        cause = " ".join(done.stderr.split())[-300:]
        raise AruError(f"{module} could not get the board's wheels ({cause}). Check the network and retry.")
