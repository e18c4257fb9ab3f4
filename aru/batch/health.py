"""What a field worker would want to know about the recorders whose cards a run has read."""

import itertools
from collections.abc import Iterator
from statistics import median

from aru.results.ledger import Ledger
from aru.results.records import FIRST_LIKELY_YEAR, Recording

_HEAVY_CLIPPING_SHARE = 0.1
_FALLEN_BATTERY_SHARE = 0.9
# The voltage at each end is the median of this many readings, since it dips on cold nights.
_BATTERY_READINGS = 3


def health_notes(ledger: Ledger, run: int) -> Iterator[str]:
    recordings = (recording for recording in ledger.recordings_of_run(run) if recording.time.duration_s)
    for recorder, group in itertools.groupby(recordings, lambda recording: recording.place.recorder):
        card = list(group)
        for check in _dead_air, _dead_channels, _clipping, _clock, _battery:
            for note in check(card):
                yield f"Recorder '{recorder}': {note}" if recorder else note[0].upper() + note[1:]


def _count(some: list[Recording], card: list[Recording]) -> str:
    if len(card) == 1:
        return card[0].file
    return f"{len(some):,} of {len(card):,} recordings, first in {some[0].file}"


def _dead_air(card: list[Recording]) -> Iterator[str]:
    def is_dead(recording: Recording) -> bool:
        return recording.time.lost_s > recording.time.heard_s

    last = list(itertools.takewhile(is_dead, reversed(card)))[::-1]
    dead = list(filter(is_dead, card))
    if dead and dead == last and len(last) < len(card):
        yield f"the microphone seems to have died, with little or no signal from {last[0].file} to the end."
    elif dead:
        yield f"there is little or no signal in {_count(dead, card)}. Check the microphone."
    if patchy := [recording for recording in card if recording.time.lost_s and not is_dead(recording)]:
        lost_s = sum(recording.time.lost_s for recording in patchy)
        yield f"{lost_s:,.1f} s are dead air or damage in {_count(patchy, card)}."


def _dead_channels(card: list[Recording]) -> Iterator[str]:
    for channels in dict.fromkeys(
        recording.time.dead_channels for recording in card if recording.time.dead_channels
    ):
        dead = [recording for recording in card if recording.time.dead_channels == channels]
        subject = (
            f"channels {channels.replace(' ', ', ')} have" if " " in channels else f"channel {channels} has"
        )
        yield f"{subject} little or no signal in {_count(dead, card)}. Check the microphones."


def _clipping(card: list[Recording]) -> Iterator[str]:
    if clipped := [
        recording
        for recording in card
        if recording.time.clipped_s > _HEAVY_CLIPPING_SHARE * recording.time.duration_s
    ]:
        yield f"there is heavy clipping in {_count(clipped, card)}. Lower the gain, or shield it from wind."


def _clock(card: list[Recording]) -> Iterator[str]:
    if unset := [recording for recording in card if "" < recording.place.timestamp < str(FIRST_LIKELY_YEAR)]:
        yield (
            f"the clock says {unset[0].place.timestamp[:4]} in {_count(unset, card)}. "
            "It was probably never set, or lost its power."
        )


def _battery(card: list[Recording]) -> Iterator[str]:
    # A clock that lost its power would put the last recordings first.
    volts = [
        recording.headers.battery_v
        for recording in card
        if recording.headers.battery_v and recording.place.timestamp >= str(FIRST_LIKELY_YEAR)
    ]
    if count := min(_BATTERY_READINGS, len(volts) // 2):
        first_v, last_v = median(volts[:count]), median(volts[-count:])
        if last_v <= _FALLEN_BATTERY_SHARE * first_v:
            yield f"the battery fell from {first_v:.1f} to {last_v:.1f} V. Change it before its next use."
