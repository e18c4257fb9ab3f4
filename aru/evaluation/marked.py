"""What marks on a detector's own clips can say: its precision, and never its recall.

The clips were chosen by their scores, so the birds among them are not a fair sample of all birds.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from math import nan
from pathlib import Path

from aru.evaluation.metrics import share
from aru.evaluation.scored import ScoredRecording
from aru.evaluation.summary import Outcome, Performance, Summary
from aru.labels.folder import Folder
from aru.labels.marks import DRAWN, Mark, read_marks
from aru.labels.recording import LabelledRecording
from aru.labels.table import TABLE_SUFFIXES, WrongTable
from aru.results.clips import read_guano
from aru.results.records import AUDIT_LABEL


@dataclass(frozen=True)
class MarkCounts:
    """How many detections a listener marked right and wrong."""

    right: int
    wrong: int

    @property
    def precision(self) -> float:
        return share(self.right, self.right + self.wrong)


@dataclass(frozen=True)
class FlagCounts:
    """How many of the marked clips a model flags when it scores them again."""

    threshold: float
    bird: int
    bird_flagged: int
    no_bird: int
    no_bird_flagged: int


def separate_marks(
    paths: Sequence[Path], read: Callable[[Sequence[Path]], list[LabelledRecording]]
) -> tuple[list[LabelledRecording], list[Mark]]:
    """The labelled recordings that aru did not choose, and the marks of the clips that it did."""
    marks, others = [], []
    for path in paths:
        files = Folder(path).files if path.is_dir() else [path] * path.is_file()
        tables = (file for file in files if file.suffix.lower() in TABLE_SUFFIXES)
        found = [mark for table in tables for mark in _marks_in(table)]
        marks += found
        if path.is_dir() or not found:
            others.append(path)
    recordings, listed = [], []
    for recording in read(others) if others else []:
        if detected := detected_in(recording):
            listed.append(Mark(str(recording.path), detected, recording.has_bird, recording.has_bird))
        else:
            recordings.append(recording)
    # A table of marks in a folder has been read both ways, and its own rows say more.
    return recordings, list({mark.id: mark for mark in marks or listed}.values())


def detected_in(recording: LabelledRecording) -> str:
    """The label that aru gave a clip. Empty unless it is one of aru's clips, and labelled as a whole."""
    with suppress(OSError, ValueError):
        if recording.events is None and "ARU|Offset" in (fields := read_guano(recording.path)):
            return fields.get("ARU|Label", DRAWN)
    return ""


def verdicts_by_label(marks: Sequence[Mark]) -> dict[str, MarkCounts]:
    counts = Counter((mark.detected, mark.is_right) for mark in marks if mark.is_right is not None)
    labels = sorted({label for label, _ in counts} - {AUDIT_LABEL, DRAWN})
    return {label: MarkCounts(counts[label, True], counts[label, False]) for label in labels}


def summarise_marks(marks: Sequence[Mark], threshold: float, wanted_recall: float) -> Summary:
    """The marks in the shape of any other summary, with NaN for all that marks cannot give."""
    verdicts = verdicts_by_label(marks).values()
    total = MarkCounts(sum(verdict.right for verdict in verdicts), sum(verdict.wrong for verdict in verdicts))
    counts = Counter(mark.has_bird for mark in marks)
    outcome = Outcome(nan, total.precision, nan, nan, nan, nan, nan)
    clips = Performance(len(marks), nan, counts[True], counts[False], nan, outcome, None)
    return Summary(threshold, wanted_recall, None, clips, {}, {})


def count_flagged(scored: Sequence[ScoredRecording], threshold: float) -> FlagCounts:
    birds, others = (
        [bool(result.scores.max() >= threshold) for result in scored if result.recording.has_bird == has_bird]
        for has_bird in (True, False)
    )
    return FlagCounts(threshold, len(birds), sum(birds), len(others), sum(others))


def _marks_in(table: Path) -> list[Mark]:
    with suppress(WrongTable):
        return read_marks(table)
    return []
