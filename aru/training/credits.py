"""Where each training recording comes from, so that it is credited and others can gather it."""

import csv
import re
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from aru.labels.recording import LabelledRecording
from aru.training.corpus import split_recordings

# By folder: its source, or none where each row names that as its author.
_SOURCES = {
    "nips4b": "NIPS4B 2013",
    "birds": "xeno-canto",
    "world": "xeno-canto",
    "esc50": "ESC-50",
    "park": "Matteo Marangoni's park recordings",
    "night": "Vesper example archive",
}
_NIPS4B = {"author": "BIOTOPE", "licence": "not stated"}
_OBSERVATION = re.compile(r"observation #(\d+)")
_IN_AUTHOR = re.compile(r"CC[- ]BY(-NC)?|CC0")
# What may be adapted and shared under CC BY-NC-SA 4.0. That leaves out BY-SA, and all that is not stated.
_SHAREABLE = re.compile(
    r"CC0|CC[- ]BY(-NC(-SA)?)?( \d\.\d)?|.*/licenses/by-nc-sa/.*|Apache 2\.0|free for commercial use"
)


class Credit(NamedTuple):
    """A row of models/recordings.csv."""

    file: str
    source: str
    # Its number or name at the source. Empty where the file's own name does not tell it.
    identifier: str
    label: str
    author: str
    licence: str
    # train or validation.
    split: str
    # 1 if the rehearsal bank may hold band levels of it.
    in_rehearsal: int


def credits_of(data: Path) -> dict[Path, Credit]:
    rows: dict[Path, dict[str, str]] = {}
    for table in data.glob("*/clips.csv"):
        with table.open(encoding="utf-8", newline="") as file:
            rows |= {table.parent / row["path"]: row for row in csv.DictReader(file)}
    return {
        recording.path: _credit(
            recording, recording.path.relative_to(data), rows.get(recording.path, _NIPS4B), split
        )
        for split, recordings in zip(("train", "validation"), split_recordings(data), strict=True)
        for recording in recordings
    }


def _credit(recording: LabelledRecording, file: Path, row: dict[str, str], split: str) -> Credit:
    author, licence = row["author"], row["licence"]
    source, identifier = _SOURCES.get(file.parts[0], author), file.stem
    if identifier.startswith("iNat"):
        source = "iNaturalist"
    elif licence == "see author":
        stated, observation = _IN_AUTHOR.search(author), _OBSERVATION.search(author)
        source, licence = ("iNaturalist", stated[0]) if stated else (author, "not stated")
        identifier = f"observation {observation[1]}" if observation else ""
    elif re.fullmatch(r"(insect|park)\d+|[A-Za-z]+_\d{4}-\d\d-\d\d_\d+", identifier):
        identifier = ""
    is_shared = split == "train" and _SHAREABLE.fullmatch(licence)
    return Credit(
        file.as_posix(), source, identifier, recording.label, author, licence, split, int(bool(is_shared))
    )


def write_credits(credits: Collection[Credit], path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([Credit._fields, *sorted(credits)])
