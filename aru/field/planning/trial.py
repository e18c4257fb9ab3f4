"""What a trial at the site kept, in the hours in which the recorder is to listen."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from msgspec.structs import replace

from aru.audio.files import open_file
from aru.config import Config
from aru.errors import AruError, Notes
from aru.results.records import AUDIT_LABEL, FIRST_LIKELY_YEAR
from aru.survey.clock import HOUR_S, hour_of, split_by_hour
from aru.survey.folders import find_folders
from aru.survey.reading import FolderReader
from aru.survey.records import PlacedDetection, Station
from aru.text import one_line

_FLAC_CLIPS_OPENED = 200


class SiteTrial(NamedTuple):
    heard_s: float
    kept_share: float
    # Each of these is None where the trial does not show it.
    clip_s: float | None
    microphone_bytes_per_s: float | None
    flac_share: float | None
    # The hours of the day in which the schedule listens and the trial heard nothing.
    untried_hours: int
    # The model and threshold that each recording was scored with.
    gates: list[tuple[str, float]]
    # What those models looked for, if it was not all birds.
    targets: list[str]


@dataclass
class _Hour:
    heard_s: float = 0
    kept_s: float = 0


def read_trial(paths: Sequence[Path], config: Config, notes: Notes) -> SiteTrial:
    hours: defaultdict[tuple[Station, datetime | None], _Hour] = defaultdict(_Hour)
    detections: list[PlacedDetection] = []
    targets: set[str] = set()
    gates: set[tuple[str, float]] = set()
    live_s = live_bytes = 0.0
    folders = find_folders(paths, notes)
    for record in FolderReader(folders, notes).read():
        station = record.provenance.station
        targets.update(record.provenance.targets)
        if (gate := record.provenance.gate).threshold is not None:
            gates.add((one_line(gate.model), gate.threshold))
        if isinstance(record, PlacedDetection):
            detections.append(record)
            if record.label != AUDIT_LABEL:
                for time, first_s, end_s in split_by_hour(
                    record.time, record.provenance.zone, 0, record.length_s
                ):
                    hours[station, _trusted_hour(time, record.is_unverified)].kept_s += end_s - first_s
        else:
            # What a recorder's own trigger skipped was never scored, and says nothing of the gate.
            hours[station, _trusted_hour(record.start, record.is_unverified)].heard_s += record.heard_s
            if record.is_live and record.size_bytes:
                live_s, live_bytes = live_s + record.heard_s, live_bytes + record.size_bytes
    heard = [(start, hour) for (_, start), hour in hours.items() if hour.heard_s]
    if not heard:
        raise AruError(f"{paths[0]} has no record of any sound that was heard. Give another trial, or none.")
    listening = _Listening(config)
    # An hour counts for as much of it as was heard, and no more than the schedule will hear.
    weights_s = [
        min(hour.heard_s, listening.seconds(start)) if start else hour.heard_s for start, hour in heard
    ]
    if not sum(weights_s):
        raise AruError(
            f"{paths[0]} heard nothing in the hours of the config's schedule. "
            "Check the config's timezone and periods, or give a trial of those hours."
        )
    shares = [min(1, hour.kept_s / hour.heard_s) for _, hour in heard]
    lengths_s = [detection.length_s for detection in detections if detection.label != AUDIT_LABEL]
    return SiteTrial(
        heard_s=sum(weights_s),
        kept_share=fmean(shares, weights_s),
        clip_s=fmean(lengths_s) if lengths_s else None,
        microphone_bytes_per_s=live_bytes / live_s if live_s else None,
        flac_share=_flac_share(detections),
        untried_hours=listening.untried_hours([start for start, _ in heard if start]),
        gates=sorted(gates),
        targets=sorted(targets),
    )


def _trusted_hour(time: datetime | None, is_unverified: bool) -> datetime | None:
    return hour_of(time) if time and time.year >= FIRST_LIKELY_YEAR and not is_unverified else None


class _Listening:
    """The schedule's periods. Its duty cycle is left out, since that samples them evenly."""

    def __init__(self, config: Config) -> None:
        self._schedule = replace(config, schedule=replace(config.schedule, on_s=None, off_s=None)).timetable()
        self._zone = config.zone

    def seconds(self, hour: datetime) -> float:
        start_s = hour.replace(tzinfo=hour.tzinfo or self._zone).timestamp()
        return 60 * sum(self._schedule.is_on(start_s + at_s) for at_s in range(30, HOUR_S, 60))

    def untried_hours(self, tried: Sequence[datetime]) -> int:
        untried = set(range(24)) - {tally.hour for tally in tried} if tried else ()
        return sum(self.seconds(tried[0].replace(hour=hour)) > 0 for hour in untried)


def _flac_share(detections: Sequence[PlacedDetection]) -> float | None:
    clips = [
        (detection, detection.clip)
        for detection in detections
        if detection.clip and detection.clip.name.endswith(".flac")
    ]
    flac_bytes = wav_bytes = 0.0
    for detection, clip in clips[:: 1 + len(clips) // _FLAC_CLIPS_OPENED]:
        with suppress(AruError), open_file(detection.folder / clip.name) as source:
            flac_bytes += clip.size_bytes
            wav_bytes += detection.length_s * source.format.bytes_per_s
    return min(1, flac_bytes / wav_bytes) if wav_bytes else None
