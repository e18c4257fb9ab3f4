"""A table for each recording, for Raven and Audacity. They are made from the ledger."""

import csv
import hashlib
import io
import itertools
import logging
import re
from bisect import bisect
from collections.abc import Iterable, Iterator
from enum import StrEnum
from operator import attrgetter
from pathlib import Path, PurePath

from aru import text
from aru.results import disk
from aru.results.folder import OutputFolder
from aru.results.ledger import Ledger
from aru.results.records import AUDIT_LABEL, Detection, Recording, TimedCall


class SelectionFormat(StrEnum):
    RAVEN = "raven"
    AUDACITY = "audacity"


_SUFFIXES = {SelectionFormat.RAVEN: ".selections.txt", SelectionFormat.AUDACITY: ".labels.txt"}
_RAVEN_COLUMNS = (
    *("Selection", "View", "Channel", "Begin Time (s)", "End Time (s)", "Low Freq (Hz)", "High Freq (Hz)"),
    *("Begin File", "Score", "Annotation"),
)
_MAX_NAME_BYTES = 200

log = logging.getLogger(__name__)


def write_selections(
    folder: OutputFolder, ledger: Ledger, form: SelectionFormat, band_hz: tuple[float, float]
) -> None:
    """Write a table for each recording.

    An existing table that differs is left alone, as someone may have corrected it, unless we wrote it at
    another threshold.
    """
    taken: set[Path] = set()
    renamed = []
    for recording in (recording for recording in ledger.recordings() if recording.time.duration_s):
        if recording.time.repeats and recording.time.repeated_s >= recording.time.heard_s:
            continue
        if form is SelectionFormat.RAVEN:
            content = _tabbed(_raven_rows(recording, _boxes(ledger, recording), band_hz))
        else:
            content = _tabbed(
                (text.seconds(row.start_s), text.seconds(row.end_s), text.cell(row.label))
                for row in ledger.detections(recording)
            )
        stem = folder.path.joinpath(form, *_safe_parts(recording.file))
        for copy in itertools.count(1):
            path = Path(f"{stem}{f'_{copy}' * (copy > 1)}{_SUFFIXES[form]}")
            old = path.read_bytes() if path.exists() else None
            if path not in taken and (old in (None, content) or _is_outdated(ledger, recording, old or b"")):
                break
        taken.add(path)
        threshold = ledger.run(recording.run).get("threshold")
        ledger.tables.note_selection_table(_digest(recording, content), threshold)
        if old != content:
            disk.replace_bytes(path, content)
            renamed += [path] * (copy > 1 and old is None)
    if renamed:
        log.warning(
            "Tables whose names were taken: %d. They end in a number, as %s.", len(renamed), renamed[0]
        )


def _is_outdated(ledger: Ledger, recording: Recording, content: bytes) -> bool:
    """Whether it is just as it was written for this recording at another threshold."""
    threshold = ledger.run(recording.run).get("threshold")
    return ledger.tables.was_written_at_another(_digest(recording, content), threshold)


def _digest(recording: Recording, content: bytes) -> str:
    return hashlib.blake2b(recording.id.encode() + content, digest_size=16).hexdigest()


def _boxes(ledger: Ledger, recording: Recording) -> list[Detection | TimedCall]:
    """Each call of a named target, and each segment that holds no call."""
    calls = ledger.calls(recording)
    middles_s = sorted((call.start_s + call.end_s) / 2 for call in calls)
    segments = (
        row
        for row in ledger.detections(recording)
        if row.label == AUDIT_LABEL or bisect(middles_s, row.start_s) == bisect(middles_s, row.end_s)
    )
    return sorted([*calls, *segments], key=attrgetter("start_s"))


def _raven_rows(
    recording: Recording, boxes: list[Detection | TimedCall], band_hz: tuple[float, float]
) -> Iterator[Iterable[object]]:
    yield _RAVEN_COLUMNS
    edges_hz = [float(min(edge_hz, recording.origin.rate_hz / 2)) for edge_hz in band_hz]
    name = text.cell(PurePath(recording.file).name)
    for number, box in enumerate(boxes, 1):
        span = text.seconds(box.start_s), text.seconds(box.end_s)
        score_and_label = f"{box.score:.6f}", text.cell(box.label)
        yield (number, "Spectrogram 1", box.channel, *span, *edges_hz, name, *score_and_label)


def _tabbed(rows: Iterable[Iterable[object]]) -> bytes:
    buffer = io.StringIO()
    csv.writer(buffer, delimiter="\t", lineterminator="\n").writerows(rows)
    return buffer.getvalue().encode()


def _safe_parts(file: str) -> list[str]:
    """The path of a recording's table, valid on exFAT and Windows. Its folders keep two cards apart."""
    path = PurePath(file)
    folders = (part.rstrip(". ") for part in path.parent.parts if part != path.anchor)
    parts = (re.sub(r'[<>:"\\|?*]', "_", part) for part in (*filter(None, folders), path.stem))
    return [part.encode()[:_MAX_NAME_BYTES].decode(errors="ignore") for part in parts]
