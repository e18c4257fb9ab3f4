"""The data that the page's scripts work on: columns, with each repeated text stored once."""

import os
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from aru.detectors.model_file import ANY_BIRD
from aru.labels.kinds import sound_kind_of
from aru.labels.marks import DRAWN
from aru.report.drawn import WindowToMark
from aru.report.previews import COPIES, PICTURES, Preview
from aru.report.season import Season
from aru.report.spectrogram import SETTINGS
from aru.results.records import AUDIT_LABEL
from aru.survey.activity import Activity
from aru.survey.audit.sampling import CONTEXT_S
from aru.survey.clock import HOUR_S, on_clock_of, sunrise_and_sunset, wall_day, wall_s
from aru.survey.records import Finding, HourlySeconds, Station


class Choice(NamedTuple):
    """A mark that can be given, and the key that gives it."""

    key: str
    mark: str
    # As in a clip table, where blank leaves the clip unlabelled.
    hasbird: str


DRAWN_CHOICES = [Choice("r", "bird", "1"), Choice("w", "no bird", "0"), Choice("s", "unsure", "")]
DRAWN_TARGET_CHOICES = [Choice("r", "present", "1"), Choice("w", "absent", "0"), Choice("s", "unsure", "")]


def choices_for(label: str) -> list[Choice]:
    if label == ANY_BIRD:
        return [Choice("r", "right", "1"), Choice("w", "wrong", "0")]
    if label == AUDIT_LABEL:
        # The model claimed nothing here, so there is nothing to be right about.
        return [Choice("r", "bird", "1"), Choice("w", "no bird", "0")]
    # What is not the target may be another bird, and a target that is a frog says nothing about birds.
    right = Choice("r", "right", "1" if sound_kind_of(label) == "bird" else "")
    return [right, Choice("w", "wrong", ""), Choice("n", "no bird", "0")]


def payload(season: Season, previews: Mapping[str, Preview], out: Path) -> dict[str, object]:
    findings = season.findings
    numbers = {station: number for number, station in enumerate(season.accounts)}
    folders = {each.folder for each in findings} | {each.folder for each in season.drawn}
    urls = {folder: _url(folder, out) for folder in folders}
    labels = sorted({each.label for each in findings})
    heard, sun = _heard_by_hour(season.activity), _sun_by_day(season.activity)
    return {
        "columns": {
            "id": [each.id for each in findings],
            "station": [numbers[each.provenance.station] for each in findings],
            "startS": [round(each.start_s, 3) for each in findings],
            "lengthS": [round(each.length_s, 3) for each in findings],
            "mutedS": [round(each.muted_s, 3) or 0 for each in findings],
            "wallS": [each.time and wall_s(each.time) for each in findings],
            "isUnverified": [int(each.is_unverified) for each in findings],
            "isEstimate": [int(each.is_estimate) for each in findings],
            "score": [each.score for each in findings],
            "clip": [each.clip.name if each.clip else "" for each in findings],
            "sizeBytes": [each.clip.size_bytes if each.clip else 0 for each in findings],
            "channel": [each.channel or 1 for each in findings],
            "preview": [int(previews.get(each.id, Preview.NONE)) for each in findings],
        },
        "repeated": {
            "folderUrl": _indexed(urls[each.folder] for each in findings),
            "file": _indexed(each.provenance.file for each in findings),
            "label": _indexed(each.label for each in findings),
            "position": _indexed(", ".join(map(str, each.provenance.position or ())) for each in findings),
            "zone": _indexed(_zone(each.time) for each in findings),
            "birdS": _indexed(_from_own_hour(each, each.bird_s) for each in findings),
            "species": _indexed(map(_species, findings)),
            "flaggedS": _indexed(map(_flagged, findings)),
            "recording": _indexed(
                (each.provenance.recording_id, each.provenance.same_sound) for each in findings
            ),
        },
        "formers": [(row.id, row.recording_id, row.start_s, row.end_s, row.label) for row in season.formers],
        "drawn": [_drawn(each, urls[each.folder], previews) for each in season.drawn],
        "stations": [
            {**station._asdict(), "heardS": heard[station], "sun": list(sun[station].values())}
            for station in season.accounts
        ],
        "choices": [(label, [choice._asdict() for choice in choices_for(label)]) for label in labels],
        "drawnChoices": [choice._asdict() for choice in DRAWN_CHOICES],
        "drawnTargetChoices": [choice._asdict() for choice in DRAWN_TARGET_CHOICES],
        "sought": season.sought,
        "days": season.days,
        "auditLabel": AUDIT_LABEL,
        "pictures": PICTURES,
        "copies": COPIES,
        "spectrogram": asdict(SETTINGS),
    }


def _from_own_hour(finding: Finding, seconds: HourlySeconds) -> tuple[tuple[int, float], ...]:
    """Seconds by hour, counted from the finding's own, so that most findings share a value."""
    first = wall_s(finding.time) // HOUR_S if finding.time else 0
    return tuple((wall_s(hour) // HOUR_S - first, round(each, 3)) for hour, each in seconds if hour)


def _flagged(finding: Finding) -> Hashable:
    """Counted from the finding's start, so that most findings share a value."""
    return tuple((round(a - finding.start_s, 3), round(b - finding.start_s, 3)) for a, b in finding.flagged_s)


def _species(finding: Finding) -> Hashable:
    return tuple(
        (each.name, round(each.best_score, 2), _from_own_hour(finding, each.seconds))
        for each in finding.named
        if each.kind == "species"
    )


def _drawn(window: WindowToMark, folder_url: str, previews: Mapping[str, Preview]) -> dict[str, object]:
    """A drawn window, with the fields of a detection that playing and saving need."""
    return {
        "id": window.id,
        "isDrawn": True,
        "label": DRAWN,
        "target": window.target,
        "score": "",
        "site": window.site,
        "file": window.file,
        "wallS": window.time and wall_s(window.time),
        "zone": _zone(window.time),
        "folderUrl": folder_url,
        "clip": window.clip.name if window.clip else "",
        "sizeBytes": window.clip.size_bytes if window.clip else 0,
        "channel": 1,
        "contextS": CONTEXT_S * bool(window.context),
        "preview": int(previews.get(window.id, Preview.NONE)),
    }


def _heard_by_hour(activity: Activity) -> defaultdict[Station, list[tuple[int, float, int]]]:
    heard = defaultdict(list)
    for (station, start, is_unverified, *_), tally in activity.hours.items():
        if start and tally.heard_s:
            heard[station].append((wall_s(start) // HOUR_S, round(tally.heard_s, 2), int(is_unverified)))
    return heard


def _sun_by_day(activity: Activity) -> defaultdict[Station, dict[int, list[int | None]]]:
    """The day, and its sunrise and sunset on the station's clock."""
    sun: defaultdict[Station, dict[int, list[int | None]]] = defaultdict(dict)
    for (station, start, *_), tally in activity.hours.items():
        place = tally.provenance
        if start and place.position and (day := wall_day(start)) not in sun[station]:
            events = sunrise_and_sunset(place.position, start)
            zone = place.zone or start.tzinfo
            times = (wall_s(on_clock_of(zone, each)) if each else None for each in events)
            sun[station][day] = [day, *times]
    return sun


def _zone(time: datetime | None) -> str:
    return (time and time.tzname()) or ""


def _indexed(column: Iterable[Hashable]) -> dict[str, object]:
    numbers: dict[Hashable, int] = {}
    indexes = [numbers.setdefault(value, len(numbers)) for value in column]
    return {"values": list(numbers), "indexes": indexes}


def _url(folder: Path, out: Path) -> str:
    """The folder's address from the page.

    It is relative, so that it holds wherever the two are moved together.
    """
    out = Path(os.path.abspath(out))  # noqa: PTH100
    if folder.drive != out.drive:
        return folder.as_uri() + "/"
    return quote(os.fsencode(os.path.relpath(folder, out).replace(os.sep, "/"))) + "/"
