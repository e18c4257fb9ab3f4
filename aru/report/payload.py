"""The data that the page's scripts work on: columns, with each repeated text stored once."""

import os
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import asdict
from pathlib import Path
from urllib.parse import quote

from aru.report.choices import choices_for
from aru.report.clock import wall_s, zone
from aru.report.previews import COPIES, PICTURES, Preview
from aru.report.season import Season
from aru.report.spectrogram import SETTINGS
from aru.results.records import AUDIT_LABEL


def payload(season: Season, previews: Mapping[str, Preview], out: Path) -> dict[str, object]:
    findings = season.findings
    numbers = {station: number for number, station in enumerate(season.accounts)}
    urls = {folder: _url(folder, out) for folder in {each.folder for each in findings}}
    labels = sorted({each.label for each in findings})
    return {
        "columns": {
            "id": [each.id for each in findings],
            "station": [numbers[each.station] for each in findings],
            "startS": [round(each.start_s, 3) for each in findings],
            "lengthS": [round(each.length_s, 3) for each in findings],
            "mutedS": [round(each.muted_s, 3) or 0 for each in findings],
            "wallS": [each.time and wall_s(each.time) for each in findings],
            "isUnverified": [int(each.is_unverified) for each in findings],
            "score": [each.score for each in findings],
            "clip": [each.clip.name if each.clip else "" for each in findings],
            "sizeBytes": [each.clip.size_bytes if each.clip else 0 for each in findings],
            "channel": [each.clip.channel if each.clip else 0 for each in findings],
            "preview": [int(previews.get(each.id, Preview.NONE)) for each in findings],
        },
        "texts": {
            "folderUrl": _indexed(urls[each.folder] for each in findings),
            "file": _indexed(each.file for each in findings),
            "label": _indexed(each.label for each in findings),
            "position": _indexed(each.position for each in findings),
            "zone": _indexed(zone(each.time) if each.time else "" for each in findings),
        },
        "stations": [
            {
                **station._asdict(),
                "heardSByHour": [(hour, round(heard_s)) for hour, heard_s in account.heard_s_by_hour.items()],
            }
            for station, account in season.accounts.items()
        ],
        "choices": [(label, [choice._asdict() for choice in choices_for(label)]) for label in labels],
        "days": season.days,
        "auditLabel": AUDIT_LABEL,
        "pictures": PICTURES,
        "copies": COPIES,
        "spectrogram": asdict(SETTINGS),
    }


def _indexed(column: Iterable[Hashable]) -> dict[str, object]:
    numbers: dict[Hashable, int] = {}
    indexes = [numbers.setdefault(value, len(numbers)) for value in column]
    return {"values": list(numbers), "indexes": indexes}


def _url(folder: Path, out: Path) -> str:
    """Relative, so that it holds wherever the two are moved together."""
    out = Path(os.path.abspath(out))  # noqa: PTH100
    if folder.drive != out.drive:
        return folder.as_uri() + "/"
    return quote(os.fsencode(os.path.relpath(folder, out).replace(os.sep, "/"))) + "/"
