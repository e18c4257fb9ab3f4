"""A run: one process's hold on an output folder, which it first puts in order."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict
from datetime import datetime

import aru
from aru.audio.source import Source
from aru.detectors.loading import speech_model_for
from aru.detectors.model import SPEECH_THRESHOLD
from aru.errors import AruError
from aru.output import text
from aru.output.folder import OutputFolder
from aru.output.merging import open_merger
from aru.output.migration import migrate_tables
from aru.output.recordings import RECORDING_COLUMNS
from aru.output.repair import repair_clips
from aru.output.space import Space
from aru.output.tables import DETECTION_COLUMNS, ScoreTable, Table
from aru.pipeline.loop import Detector
from aru.pipeline.mixing import differences, holds_unmuted_clips, refuse_mixing
from aru.pipeline.settings import Origin, RunSettings
from aru.pipeline.totals import Totals
from aru.pipeline.writer import Shown, Writer

__all__ = ["OutputError", "Run", "RunSettings", "Shown", "Totals", "open_run"]

log = logging.getLogger(__name__)


class OutputError(AruError):
    """The output cannot be written now, but perhaps later."""


class Run:
    def __init__(
        self, detector: Detector, settings: RunSettings, table: Table, stack: ExitStack, totals: Totals
    ) -> None:
        self.totals = totals
        self.folder = OutputFolder(settings.out)
        self.table = table
        self._rates_seen_hz: set[int] = set()
        repair_clips(self.folder, table)
        self.space = Space(self.folder, settings.reserve_mb, table, settings.delete_oldest)
        with open_merger(self.folder, table) as merger:
            merger.tidy()
        description = _description(detector, settings)
        if not settings.is_live:
            refuse_mixing(self.folder, description)
        scores = settings.scores and ScoreTable(settings.scores, waits=not settings.is_live)
        self.scores = stack.enter_context(scores) if scores else None
        if settings.clips != "none":
            self.space.has_room(0)
        self.number = self.folder.record_run(description)
        if table.had_rows or self.folder.recordings.exists():
            self._mention_earlier_runs(description)
        self.origin = Origin(detector, settings, self.number, str(description["model_sha256"]))
        self._writer = Writer(self.origin, table, self.scores, self.space, totals)

    def _mention_earlier_runs(self, description: dict[str, object]) -> None:
        folder, last_run = self.folder, self.number - 1
        if other := differences(folder.read_run(last_run), description):
            log.warning(
                f"Adding to earlier results in {folder.path}, the last made with {other}. "
                "Each row names its model and run."
            )
        if description["speech"] == "mute" and holds_unmuted_clips(folder, last_run):
            log.warning(
                f"Earlier clips in {folder.path} were not muted, and still hold any speech. "
                "To mute it, score their recordings into a new --out."
            )

    def process(self, source: Source) -> Iterator[Shown]:
        """Write straight into the folder, as suits sound that cannot be heard again."""
        self.check_band(source.name, source.format.rate_hz)
        return self._writer.process(source)

    def process_recording(self, source: Source) -> Iterator[Shown]:
        """The same for a run's only source, which is then listed among the recordings."""
        try:
            yield from self.process(source)
        except AruError:
            self._list(source, is_complete=False)
            raise
        self._list(source, is_complete=True)

    def _list(self, source: Source, is_complete: bool) -> None:
        if self.totals.heard_s:
            with closing(Table(self.folder.recordings, RECORDING_COLUMNS)) as table:
                table.add(self._writer.recording(source, is_complete).cells())

    def check_band(self, name: str, rate_hz: int) -> None:
        top_hz = self.origin.detector.model.file.band_hz[1]
        if rate_hz / 2 < top_hz and rate_hz not in self._rates_seen_hz:
            log.warning(
                f"{name} and any others at {rate_hz} Hz hold nothing above {rate_hz / 2:g} Hz, but "
                f"the model listens up to {top_hz:g} Hz and may miss birds. "
                f"Record at {2 * top_hz:g} Hz or more."
            )
        self._rates_seen_hz.add(rate_hz)


@contextmanager
def open_run(detector: Detector, settings: RunSettings, totals: Totals | None = None) -> Iterator[Run]:
    """Sources report their own faults as AruError, so an OSError here is the output's. It ends the run."""
    folder = OutputFolder(settings.out)
    try:
        with ExitStack() as stack:
            folder.prepare()
            stack.enter_context(folder.locked())
            migrate_tables(folder)
            table = stack.enter_context(closing(Table(folder.detections, DETECTION_COLUMNS)))
            folder.update_version()
            yield Run(detector, settings, table, stack, totals or Totals())
    except BrokenPipeError:
        raise
    except OSError as error:
        raise OutputError(
            f"Cannot write to {error.filename or folder.path}: {error.strerror}. "
            "Check that the drive is present, writable and not full, or choose another place for the output."
        ) from error


def _description(detector: Detector, run_settings: RunSettings) -> dict[str, object]:
    settings = asdict(run_settings)
    notes = settings.pop("notes")
    return {
        "started": text.timestamp(datetime.now().astimezone()),
        "aru_version": aru.__version__,
        "model": detector.model.file.name,
        "model_sha256": detector.model.file.sha256(),
        "threshold": detector.threshold,
        "channel": detector.channel,
        **settings,
        **(_speech_description(detector) if run_settings.speech == "mute" else {}),
        **notes,
    }


def _speech_description(detector: Detector) -> dict[str, object]:
    file = speech_model_for(detector.model).file
    return {
        "speech_model": file.name,
        "speech_model_sha256": file.sha256(),
        "speech_threshold": file.settings[SPEECH_THRESHOLD],
    }
