"""BirdNET-Analyzer's results: Raven or CSV tables, for one file or combined."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from aru import text
from aru.errors import AruError, Notes
from aru.labels.birdnet import (
    COMMON,
    END,
    FILE_OFFSET,
    SCIENTIFIC,
    START,
    audio_of,
    rejoined,
    span_in_audio_s,
)
from aru.labels.table import TABLE_SUFFIXES, Row, WrongTable, table_rows
from aru.results.folder import TABLES, OutputFolder

# What an empty Raven table holds in place of a species.
_NOTHING = "nocall"
_TABLE_ENDING = re.compile(r"(\.birdnet\.[a-z.]*)?\.?(txt|csv|tsv)$", re.IGNORECASE)
_COMPANIONS = re.compile(r"^\.|params\.csv$|\.list\.txt$|error_log\.txt$", re.IGNORECASE)


class Prediction(NamedTuple):
    # The path of the audio as the table gives it, or else the table's own, and with no suffix.
    audio: str
    # From the start of that audio.
    start_s: float
    end_s: float
    # Empty where the table says only that it found nothing.
    common_name: str
    scientific_name: str
    confidence: float
    table: Path
    # 0 for a table with no rows.
    line: int


def read_predictions(paths: Sequence[Path], notes: Notes) -> Iterator[Prediction]:
    """The predictions of tables and of folders of them, table by table, and never all in memory."""
    if missing := [path for path in paths if not path.exists()]:
        raise AruError(
            f"There is no {missing[0]}. Give BirdNET-Analyzer's output folder, or one of its tables."
        )
    tables = 0
    for path in paths:
        for table in _tables_under(path) if path.is_dir() else [path]:
            try:
                yield from _read(table)
                tables += 1
            except WrongTable as error:
                if table == path:
                    raise AruError(f"{error} It must be BirdNET-Analyzer's Raven table or CSV.") from error
                notes.add("Files passed over, which are not BirdNET's Raven or CSV tables in UTF-8", table)
    if not tables:
        raise AruError(
            f"{paths[0]} holds none of BirdNET-Analyzer's tables. Run it with --rtype table or csv."
        )


def _tables_under(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.rglob("*")):
        if path.suffix.lower() in TABLE_SUFFIXES and not _COMPANIONS.search(path.name):
            output = OutputFolder(path.parent)
            # Our own tables have much the same columns.
            is_ours = path.name == "species.csv" or path.name in TABLES
            if path.is_file() and not (is_ours and output.manifest.exists()):
                yield path


def _read(table: Path) -> Iterator[Prediction]:
    own_audio, first_audio = _TABLE_ENDING.sub("", table.absolute().as_posix()), None
    for row in table_rows(table, START, END, [COMMON], ["Confidence"], regroup=rejoined):
        audio = audio_of(row)
        first_audio = audio if first_audio is None else first_audio
        if audio != first_audio and row.text("Begin Time (s)") and not row.text(FILE_OFFSET):
            raise row.error(
                f"the table is of several files, and this row has no {FILE_OFFSET}. Add that column."
            )
        scientific_name = _plain(row.text(SCIENTIFIC))
        if not (name := _plain(row.text(COMMON)) or scientific_name):
            raise row.error("Common name is empty. Fill it in, or delete the row.")
        names = "" if name == _NOTHING else name, scientific_name
        audio = _without_suffix(audio) or own_audio
        yield Prediction(audio, *span_in_audio_s(row), *names, _confidence(row), table, row.line)
    if first_audio is None:
        yield Prediction(own_audio, 0, 0, "", "", 0, table, 0)


@lru_cache(maxsize=1)
def _without_suffix(audio: str) -> str:
    return re.sub(r"\.\w{3,4}$", "", audio.replace("\\", "/"))


@lru_cache(maxsize=8192)
def _plain(name: str) -> str:
    """A name with plain single spaces, so that a space of another kind does not make another species."""
    return text.one_line(" ".join(name.split()))


def _confidence(row: Row) -> float:
    with suppress(ValueError):
        if 0 <= (confidence := float(row.text("Confidence").replace(",", "."))) <= 1:
            return confidence
    raise row.error(f"Confidence is {row.text('Confidence')!r}. Write a number from 0 to 1.")
