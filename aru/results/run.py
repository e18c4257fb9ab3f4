"""A run: one process's hold on an output folder, which it first puts in order."""

import itertools
import json
import logging
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import Any

import aru
from aru.audio.source import Source
from aru.detectors.loading import speech_model_for
from aru.detectors.model import SPEECH_THRESHOLD
from aru.errors import AruError
from aru.pipeline.loop import Detector
from aru.results import disk, text
from aru.results.accounts import Totals
from aru.results.deployments import Deployment, Deployments, with_headers
from aru.results.deployments_file import read_deployments
from aru.results.earlier_runs import differences, holds_unmuted_clips, refuse_mixing, runs_at_other_thresholds
from aru.results.folder import FOLDER_FORMAT, OutputFolder
from aru.results.records import MICROPHONE, PendingRows, Recording, RunRecord, make_id, timestamp_after
from aru.results.repair import LIVE_PREFIX, open_store
from aru.results.score_table import ScoreTable
from aru.results.settings import RunSettings, RunSetup
from aru.results.space import Space
from aru.results.store import Store
from aru.results.writer import ProgressEvent, SourceWriter

ThresholdCheck = Callable[[Store, RunRecord], None]

log = logging.getLogger(__name__)


class OutputError(AruError):
    """The output cannot be written now, but perhaps later."""


class Run:
    def __init__(
        self,
        store: Store,
        detector: Detector,
        settings: RunSettings,
        given: list[Deployment] | None,
        stack: ExitStack,
        totals: Totals,
        check_threshold: ThresholdCheck | None,
    ) -> None:
        self.store, self.folder, self.totals = store, store.folder, totals
        ledger, record = store.ledger, _description(detector, settings)
        if not settings.is_live:
            refuse_mixing(self.folder, ledger, record, any_threshold=bool(check_threshold))
        if check_threshold:
            check_threshold(store, record)
        scores = settings.scores and ScoreTable(settings.scores, waits=not settings.is_live)
        self.scores = stack.enter_context(scores) if scores else None
        if last := ledger.value("SELECT max(run) FROM recordings"):
            # The check has its own words for the threshold.
            same = {"threshold": record["threshold"]} if check_threshold else {}
            self._mention_earlier_runs({**ledger.run(last), **same}, record)
        record = _begin_run(store, record, given)
        self.other_thresholds = runs_at_other_thresholds(ledger, record)
        self.number: int = record["run"]
        self.setup = RunSetup(detector, settings, record, ledger.deployments())
        self.space = Space(
            settings.out, settings.reserve_mb, store.delete_oldest if settings.delete_oldest else None
        )
        if settings.clips != "none":
            self.space.has_room(0)
        self._stems = (f"{LIVE_PREFIX}{self.number}-{number}" for number in itertools.count(1))
        self._rates_seen_hz: set[int] = set()

    def _mention_earlier_runs(self, last: RunRecord, now: RunRecord) -> None:
        if other := differences(last, now):
            log.warning(
                f"Adding to earlier results in {self.folder.path}, the last made with {other}. "
                "Each row names its model and run."
            )
        if now["speech"] == "mute" and holds_unmuted_clips(self.folder, self.store.ledger):
            log.warning(
                f"Earlier clips in {self.folder.path} were not muted, and still hold any speech. "
                "To mute it, score their recordings into a new --out."
            )

    def add_microphone(self, start: datetime) -> Recording:
        """The recording that holds all of its takes and minutes."""
        started = text.timestamp(start)
        recording = self._add(Recording(source="microphone", file=MICROPHONE, recorded_timestamp=started))
        for name in "effort", "events":
            self.store.tables[name].is_wanted = True
        self.store.publish()
        name_unplaced(self.store, f"recording = {recording.recording}")
        return recording

    def process_take(self, source: Source, microphone: Recording) -> Iterator[ProgressEvent]:
        writer = self._live_writer(source, microphone, self.totals)
        yield from writer.process()
        self._save(microphone, writer.found)

    def process_stream(self, source: Source) -> Iterator[ProgressEvent]:
        """Write straight into the folder, as suits sound that cannot be heard again."""
        recording = Recording(source="stream", file=text.path_cell(source.name), is_open=1)
        recording = self._add(with_headers(recording, source))
        writer, failure = self._live_writer(source, recording, Totals()), None
        try:
            yield from writer.process()
        except AruError as error:
            failure = error
        self.store.ledger.put(writer.recording(is_complete=not failure)._replace(is_open=0))
        self._save(recording, writer.found)
        self.totals.add(writer.totals)
        name_unplaced(self.store, f"recording = {recording.recording}")
        if failure:
            raise failure

    def _add(self, recording: Recording) -> Recording:
        ledger, settings = self.store.ledger, self.setup.settings
        key = make_id("r", ledger.identity, self.number, recording.file)
        while any(ledger.recordings("id = ?", key)):
            key = make_id("r", key)
        recording = recording._replace(
            id=key, run=self.number, audit_share=settings.audit_share, assumed_zone=settings.zone
        )
        recording = self.setup.deployments.place(recording, self.setup.run)
        if recording.source == "microphone":
            # Its rows follow the clock as it is. An offset is taken off them when a table is next given.
            recording = recording._replace(timestamp=recording.recorded_timestamp)
        recording = ledger.put(recording)
        self.store.commit()
        return recording

    def _live_writer(self, source: Source, recording: Recording, totals: Totals) -> SourceWriter:
        def save(found: PendingRows) -> None:
            if found.scores and recording.is_open:
                self.store.ledger.put(writer.recording(is_complete=False))
            self._save(recording, found)

        self.check_band(source.name, source.format.rate_hz)
        writer = SourceWriter(
            self.setup, recording, source, self._stems, self.space, self.scores, totals, save
        )
        return writer

    def _save(self, recording: Recording, found: PendingRows) -> None:
        self.store.add(recording, found)
        self.store.commit(is_synced=True)
        self.store.publish()

    def check_band(self, name: str, rate_hz: int) -> None:
        top_hz = self.setup.detector.model.file.band_hz[1]
        if rate_hz / 2 < top_hz and rate_hz not in self._rates_seen_hz:
            log.warning(
                f"{name} and any others at {rate_hz} Hz hold nothing above {rate_hz / 2:g} Hz, but "
                f"the model listens up to {top_hz:g} Hz and may miss high calls. "
                f"Record at {2 * top_hz:g} Hz or more."
            )
        self._rates_seen_hz.add(rate_hz)


@contextmanager
def open_run(
    detector: Detector,
    settings: RunSettings,
    totals: Totals | None = None,
    on_busy: Callable[[], None] | None = None,
    check_threshold: ThresholdCheck | None = None,
) -> Iterator[Run]:
    """An unattended run gives `on_busy`, to show that it is alive, and takes its folder in any state.

    Files may have another threshold than the folder's only if there is a `check_threshold`, and it passes.
    """
    given = read_deployments(settings.deployments) if settings.deployments else None
    with _as_output_errors(settings.out), ExitStack() as stack:
        store = stack.enter_context(open_store(OutputFolder(settings.out), bool(on_busy), on_busy))
        yield Run(store, detector, settings, given, stack, totals or Totals(), check_threshold)


def redeploy(out: Path, table: Path) -> tuple[int, int]:
    """Apply a table of deployments and score nothing. Gives the recordings that it placed, and all."""
    given, folder = read_deployments(table), OutputFolder(out)
    if not (folder.manifest.exists() or folder.ledger.exists()):
        raise AruError(f"{out} holds no results. Give the earlier run's --out, or recordings to score.")
    with _as_output_errors(out), open_store(folder) as store:
        _begin_run(store, _stamp_of_run(), given)
        total = store.ledger.value("SELECT count(*) FROM recordings")
        return total - name_unplaced(store), total


def name_unplaced(store: Store, where: str = "1") -> int:
    """Warn of the recordings that match no deployment, or several. Gives their number."""
    if not store.ledger.value("SELECT count(*) FROM deployments"):
        return 0
    groups = store.ledger.execute(
        "SELECT recorder, deployment_lines, count(*), min(file) FROM recordings "
        f"WHERE {where} AND (deployment_lines = '' OR deployment_lines LIKE '% %') GROUP BY 1, 2"
    ).fetchall()
    for recorder, lines, count, file in groups:
        rows = f"lines {' and '.join(lines.split())}" if lines else "no row"
        log.warning(
            f"Recordings of '{recorder}' that match {rows} of the deployments, and are left as recorded: "
            f"{count}, such as {file}. Correct the table, and give it again."
        )
    return sum(count for _, _, count, _ in groups)


def _begin_run(store: Store, description: RunRecord, given: list[Deployment] | None) -> RunRecord:
    """Its number orders runs whatever the clock says. New deployments are applied to earlier results."""
    folder, ledger = store.folder, store.ledger
    numbers = itertools.count((ledger.value("SELECT max(run) FROM runs") or 0) + 1)
    number = next(each for each in numbers if not folder.run_file(each).exists())
    content = json.dumps({"run": number, **description, "deployments": given}, indent=2, default=str)
    record: RunRecord = json.loads(content)
    ledger.add_run(record)
    if given:
        ledger.set_deployments(given)
        deployments = Deployments(given)
        for (each,) in ledger.execute("SELECT recording FROM recordings").fetchall():
            [recording] = ledger.recordings("recording = ?", each)
            store.amend(recording, deployments.place(recording, ledger.run(recording.run)))
    store.commit()
    folder.runs.mkdir(exist_ok=True)
    disk.replace_text(folder.run_file(number), content + "\n")
    disk.sync_folder(folder.runs)
    store.refresh_guano()
    store.publish()
    return record


@contextmanager
def _as_output_errors(out: Path) -> Iterator[None]:
    """Sources report their own faults as AruError, so an OSError here is the output's. It ends the run."""
    remedy = "Check that the drive is present, writable and not full, or choose another place for the output."
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise OutputError(f"Cannot write to {error.filename or out}: {error.strerror}. {remedy}") from error
    except sqlite3.DatabaseError as error:
        if getattr(error, "sqlite_errorcode", 0) == sqlite3.SQLITE_BUSY:
            remedy = "Close the program that has it open."
        raise OutputError(f"Cannot write to {OutputFolder(out).ledger}: {error}. {remedy}") from error


def _stamp_of_run() -> dict[str, Any]:
    started = text.timestamp(datetime.now().astimezone())
    return {"started": started, "aru_version": aru.__version__, "format_version": FOLDER_FORMAT}


def _description(detector: Detector, run_settings: RunSettings) -> RunRecord:
    settings = asdict(run_settings)
    notes = settings.pop("notes")
    return {
        **_stamp_of_run(),
        "model": text.one_line(detector.model.file.name),
        "model_sha256": detector.model.file.sha256(),
        "targets": list(map(text.one_line, detector.model.file.targets)),
        "threshold": detector.threshold,
        "channel": detector.channel,
        **settings,
        "zone": run_settings.zone or None,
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


def correct_clock(store: Store, recording_id: str, step_s: float, clock: str) -> None:
    """Move a recording's times once the clock is put right. `clock` says whether they are now verified."""
    ledger = store.ledger
    # There is none if the recording is on another drive.
    for old in list(ledger.recordings("id = ?", recording_id)):
        for table in "detections", "effort", "events":
            ledger.execute(f"UPDATE {table} SET clock = ? WHERE recording = ?", clock, old.recording)
        start = timestamp_after(old.recorded_timestamp, step_s)
        placed = ledger.deployments().place(old._replace(recorded_timestamp=start), ledger.run(old.run))
        store.amend(old, placed._replace(timestamp=start))
        ledger.execute("UPDATE recordings SET has_old_guano = 1 WHERE recording = ?", old.recording)
        store.outdate(*store.tables)
    store.commit()
    store.refresh_guano()
    store.publish()
