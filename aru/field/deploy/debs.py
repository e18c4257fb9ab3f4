"""Debian's arm64 packages, fetched as a small repository. It needs no apt, so any laptop will do."""

import hashlib
import lzma
import re
import urllib.request
from collections.abc import Iterable, Mapping
from email.parser import HeaderParser
from http.client import HTTPException
from pathlib import Path, PurePosixPath

from aru.errors import AruError

DEFAULT_MIRROR = "https://deb.debian.org/debian"
_TIMEOUT_S = 60


def fetch_debs(names: Iterable[str], release: str, mirror: str, folder: Path) -> None:
    """The packages and all that they need, with an index from which apt picks what the board lacks."""
    try:
        index = lzma.decompress(_download(f"{mirror}/dists/{release}/main/binary-arm64/Packages.xz")).decode()
    except lzma.LZMAError as error:
        raise AruError(
            f"{mirror} sent no list of packages. Log in to the network if it asks, or use another --mirror."
        ) from error
    folder.mkdir()
    entries = []
    for entry in _closure(names, _entries_by_name(index)):
        fields = HeaderParser().parsestr(entry)
        content, name = _download(f"{mirror}/{fields['Filename']}"), PurePosixPath(fields["Filename"]).name
        if hashlib.sha256(content).hexdigest() != fields["SHA256"]:
            raise AruError(
                f"{name} was damaged on its way from {mirror}. Try again, or use another --mirror."
            )
        (folder / name).write_bytes(content)
        entries.append(entry.replace(fields["Filename"], f"./{name}") + "\n")
    (folder / "Packages").write_bytes("\n".join(entries).encode())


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
