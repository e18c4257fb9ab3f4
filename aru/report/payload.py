"""The data that the page's scripts work on: columns, with each repeated text stored once."""

import os
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from aru.labels.kinds import sound_kind_of
from aru.labels.marks import DRAWN
from aru.model.model_file import ANY_BIRD
from aru.report.drawn import WindowToMark
from aru.report.previews import COPIES, PICTURES, SETTINGS, Preview
from aru.report.season import Season
from aru.results.records import AUDIT_LABEL
from aru.survey.activity import Activity
from aru.survey.audit.sampling import CONTEXT_S
from aru.survey.clock import HOUR_S, on_clock_of, sunrise_and_sunset, wall_day, wall_s
from aru.survey.records import HourlySeconds, PlacedDetection, Station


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
    detections = season.detections
    numbers = {station: number for number, station in enumerate(season.accounts)}
    folders = {detection.folder for detection in detections} | {window.folder for window in season.drawn}
    urls = {folder: _url(folder, out) for folder in folders}
    labels = sorted({detection.label for detection in detections})
    heard, sun = _heard_by_hour(season.activity), _sun_by_day(season.activity)
    return {
        "columns": {
            "id": [detection.id for detection in detections],
            "station": [numbers[detection.provenance.station] for detection in detections],
            "startS": [round(detection.start_s, 3) for detection in detections],
            "lengthS": [round(detection.length_s, 3) for detection in detections],
            "mutedS": [round(detection.muted_s, 3) or 0 for detection in detections],
            "wallS": [detection.time and wall_s(detection.time) for detection in detections],
            "isUnverified": [int(detection.is_unverified) for detection in detections],
            "isEstimate": [int(detection.is_estimate) for detection in detections],
            "score": [detection.score for detection in detections],
            "clip": [detection.clip.name if detection.clip else "" for detection in detections],
            "sizeBytes": [detection.clip.size_bytes if detection.clip else 0 for detection in detections],
            "channel": [detection.channel or 1 for detection in detections],
            "preview": [int(previews.get(detection.id, Preview.NONE)) for detection in detections],
        },
        "repeated": {
            "folderUrl": _indexed(urls[detection.folder] for detection in detections),
            "file": _indexed(detection.provenance.file for detection in detections),
            "label": _indexed(detection.label for detection in detections),
            "position": _indexed(
                ", ".join(map(str, detection.provenance.position or ())) for detection in detections
            ),
            "zone": _indexed(_zone(detection.time) for detection in detections),
            "birdS": _indexed(_from_own_hour(detection, detection.bird_s) for detection in detections),
            "species": _indexed(map(_species, detections)),
            "flaggedS": _indexed(map(_flagged, detections)),
            "recording": _indexed(
                (detection.provenance.recording_id, detection.provenance.same_sound)
                for detection in detections
            ),
        },
        "formers": [(row.id, row.recording_id, row.start_s, row.end_s, row.label) for row in season.formers],
        "drawn": [_drawn(window, urls[window.folder], previews) for window in season.drawn],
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


def _from_own_hour(detection: PlacedDetection, seconds: HourlySeconds) -> tuple[tuple[int, float], ...]:
    """Seconds by hour, counted from the detection's own, so that most detections share a value."""
    first = wall_s(detection.time) // HOUR_S if detection.time else 0
    return tuple((wall_s(hour) // HOUR_S - first, round(length_s, 3)) for hour, length_s in seconds if hour)


def _flagged(detection: PlacedDetection) -> Hashable:
    """Counted from the detection's start, so that most detections share a value."""
    return tuple(
        (round(a - detection.start_s, 3), round(b - detection.start_s, 3)) for a, b in detection.flagged_s
    )


def _species(detection: PlacedDetection) -> Hashable:
    return tuple(
        (named.name, round(named.best_score, 2), _from_own_hour(detection, named.seconds))
        for named in detection.named
        if named.kind == "species"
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
            times = (wall_s(on_clock_of(zone, event)) if event else None for event in events)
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
