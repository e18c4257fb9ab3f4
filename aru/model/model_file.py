"""A model on disk: a zip of a JSON manifest, a card, NumPy arrays and networks. Nothing in it runs."""

import hashlib
import io
import json
import zipfile
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aru.errors import AruError

MODEL_FORMAT = 2
# The label of a model that keeps every bird.
ANY_BIRD = "bird"
MAX_UNPACKED_BYTES = 256 * 2**20
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)


@dataclass(frozen=True)
class ModelFile:
    name: str
    kind: str
    threshold: float
    band_hz: tuple[float, float]
    label: str = ANY_BIRD
    settings: Mapping[str, Any] = field(default_factory=dict)
    arrays: Mapping[str, NDArray[Any]] = field(default_factory=dict, repr=False)
    networks: Mapping[str, bytes] = field(default_factory=dict, repr=False)
    card: str = field(default="", repr=False)
    # An older file keeps its own version, and with it the hash that output folders know it by.
    format_version: int = MODEL_FORMAT

    @property
    def targets(self) -> list[str]:
        """The species or sounds that it looks for. A model of all birds has none."""
        named = [str(target["label"]) for target in self.settings.get("targets", ())] or [self.label]
        return [] if ANY_BIRD in named else named

    def sha256(self) -> str:
        """Identifies how the model scores, so it leaves out the card and the zip's own bytes."""
        members = self._members()
        return hashlib.sha256(b"".join(members[name] for name in sorted(members))).hexdigest()

    def write(self, path: Path, is_copy: bool = False) -> None:
        """With `is_copy` it is compressed less, which is far quicker."""
        with zipfile.ZipFile(path, "w") as archive:
            for name, content in {**self._members(), "card.md": self.card.encode()}.items():
                # A bare ZipInfo has a fixed date, so the same model gives the same bytes.
                archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, 1 if is_copy else None)

    def _members(self) -> dict[str, bytes]:
        manifest = {
            "format_version": self.format_version,
            "name": self.name,
            "kind": self.kind,
            "threshold": self.threshold,
            "band_hz": [float(edge) for edge in self.band_hz],
            "label": self.label,
            "settings": self.settings,
        }
        return {
            "model.json": json.dumps(manifest, indent=2, sort_keys=True).encode(),
            **{f"arrays/{name}.npy": _npy(array) for name, array in self.arrays.items()},
            **{f"networks/{name}": network for name, network in self.networks.items()},
        }


def any_of(targets: Iterable[str]) -> str:
    """What a model with these targets keeps, in words."""
    return " or ".join(targets)


def read_model_file(path: Path) -> ModelFile:
    try:
        members = _unzipped(path)
        manifest = json.loads(members["model.json"])
        if manifest["format_version"] > MODEL_FORMAT:
            raise AruError(f"{path} has model format {manifest['format_version']}; upgrade aru to use it.")
        return _parse(manifest, members)
    except OSError as error:
        raise AruError(f"Cannot read the model {path}: {error.strerror}. Check the path.") from error
    # zipfile raises RuntimeError for a method, version or password that it lacks, and json for deep nesting.
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, RuntimeError, TypeError, ValueError) as error:
        raise AruError(f"{path} is not a whole aru model ({error}). Copy or train it again.") from error


def _unzipped(path: Path) -> dict[str, bytes]:
    with zipfile.ZipFile(path) as archive:
        members = archive.infolist()
        if sum(member.file_size for member in members) > MAX_UNPACKED_BYTES:
            raise ValueError(f"it unpacks to more than {MAX_UNPACKED_BYTES // 2**20} MB")
        # These would fail with an OSError, as if the path were at fault.
        if any(member.header_offset < 0 or member.compress_type not in _METHODS for member in members):
            raise ValueError("its list of contents is damaged")
        return {member.filename: archive.read(member) for member in members}


def _parse(manifest: Mapping[str, Any], members: Mapping[str, bytes]) -> ModelFile:
    def under(folder: str) -> dict[str, bytes]:
        return {name.removeprefix(folder): data for name, data in members.items() if name.startswith(folder)}

    low_hz, high_hz = map(float, manifest["band_hz"])
    return ModelFile(
        name=str(manifest["name"]),
        kind=str(manifest["kind"]),
        threshold=float(manifest["threshold"]),
        band_hz=(low_hz, high_hz),
        label=str(manifest["label"]),
        settings=dict(manifest["settings"]),
        arrays={
            name.removesuffix(".npy"): np.load(io.BytesIO(data), allow_pickle=False)
            for name, data in under("arrays/").items()
        },
        networks=under("networks/"),
        card=members["card.md"].decode(),
        format_version=int(manifest["format_version"]),
    )


def _npy(array: NDArray[Any]) -> bytes:
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=False)
    return buffer.getvalue()
