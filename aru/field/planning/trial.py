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
from aru.errors import AruError
from aru.field.config import Config
from aru.results.notes import Notes
from aru.results.records import AUDIT_LABEL, FIRST_LIKELY_YEAR
from aru.results.text import one_line
from aru.survey.clock import HOUR_S, hour_of, split_by_hour
from aru.survey.folders import find_folders
from aru.survey.reading import FolderReader
from aru.survey.records import Finding, Station

_FLAC_CLIPS_OPENED = 200


class SiteTrial(NamedTuple):
    heard_s: float
    kept_share: float
    # Each of these is None where the trial does not show it.
    clip_s: float | None
    microphone_bytes_per_s: float | None
    flac_share: float | None
    # Of the 24, those in which the schedule listens and the trial heard nothing.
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
    findings: list[Finding] = []
    targets: set[str] = set()
    gates: set[tuple[str, float]] = set()
    live_s = live_bytes = 0.0
    folders = find_folders(paths, notes)
    for each in FolderReader(folders, notes).read():
        station = each.provenance.station
        targets.update(each.provenance.targets)
        if (gate := each.provenance.gate).threshold is not None:
            gates.add((one_line(gate.model), gate.threshold))
        if isinstance(each, Finding):
            findings.append(each)
            if each.label != AUDIT_LABEL:
                for time, first_s, end_s in split_by_hour(each.time, each.provenance.zone, 0, each.length_s):
                    hours[station, _trusted_hour(time, each.is_unverified)].kept_s += end_s - first_s
        else:
            # What a recorder's own trigger skipped was never scored, and says nothing of the gate.
            hours[station, _trusted_hour(each.start, each.is_unverified)].heard_s += each.heard_s
            if each.is_live and each.size_bytes:
                live_s, live_bytes = live_s + each.heard_s, live_bytes + each.size_bytes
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
    lengths_s = [each.length_s for each in findings if each.label != AUDIT_LABEL]
    return SiteTrial(
        heard_s=sum(weights_s),
        kept_share=fmean(shares, weights_s),
        clip_s=fmean(lengths_s) if lengths_s else None,
        microphone_bytes_per_s=live_bytes / live_s if live_s else None,
        flac_share=_flac_share(findings),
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
        untried = set(range(24)) - {each.hour for each in tried} if tried else ()
        return sum(self.seconds(tried[0].replace(hour=hour)) > 0 for hour in untried)


def _flac_share(findings: Sequence[Finding]) -> float | None:
    clips = [(each, each.clip) for each in findings if each.clip and each.clip.name.endswith(".flac")]
    flac_bytes = wav_bytes = 0.0
    for finding, clip in clips[:: 1 + len(clips) // _FLAC_CLIPS_OPENED]:
        with suppress(AruError), open_file(finding.folder / clip.name) as source:
            flac_bytes += clip.size_bytes
            wav_bytes += finding.length_s * source.format.bytes_per_s
    return min(1, flac_bytes / wav_bytes) if wav_bytes else None
