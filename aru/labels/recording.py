"""A recording and what is known to be in it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from aru.labels.cover import ROUNDING_S, Cover

MIN_BIRD_S = 0.02
BIRD, NO_BIRD, UNSURE = 1, 0, -1
# The split of a row left blank in a source that has splits: it is neither trained nor tested on.
UNASSIGNED = "unassigned"

SoundKind = Literal["bird", "other", "unknown"]


@dataclass(frozen=True, slots=True)
class Event:
    """A timed label: one sound in a recording."""

    start_s: float
    end_s: float
    label: str
    kind: SoundKind = "bird"


@dataclass(frozen=True, slots=True)
class LabelledRecording:
    """A file of audio, with timed labels or with one label for all of it."""

    path: Path
    has_bird: bool
    # None where only the clip as a whole is labelled.
    events: tuple[Event, ...] | None = None
    # The clip's species or sound class.
    label: str = ""
    # Recordings that share a group are never split between training and validation.
    group: str = ""
    split: str = ""
    # A target that a listener did not hear in it. Then `has_bird` is False, though it may hold other birds.
    absent: str = ""
    # The channel that a mark is about, counted from 1.
    channel: int | None = None


def timed_recording(path: Path, events: Iterable[Event]) -> LabelledRecording:
    ordered = tuple(in_order(events))
    return LabelledRecording(path, any(event.kind == "bird" for event in ordered), ordered)


def in_order(events: Iterable[Event]) -> list[Event]:
    """The events by time, and once each, as Raven repeats a selection for every view."""
    return sorted(set(events), key=lambda event: (event.start_s, event.end_s, event.label))


def window_truth(events: Sequence[Event], spans_s: ArrayLike) -> NDArray[np.int8]:
    """BIRD, NO_BIRD or UNSURE for each (start, end). A trace of bird, or an unknown sound, is UNSURE."""
    birds = Cover([(event.start_s, event.end_s) for event in events if event.kind == "bird"])
    doubts = Cover([(event.start_s, event.end_s) for event in events if event.kind != "other"])
    truth = np.where(doubts.seconds_in(spans_s) > ROUNDING_S, UNSURE, NO_BIRD).astype(np.int8)
    truth[birds.seconds_in(spans_s) >= MIN_BIRD_S - ROUNDING_S] = BIRD
    return truth
