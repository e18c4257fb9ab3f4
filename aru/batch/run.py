"""A run: one process's hold on an output folder, which it first puts in order."""

import itertools
import json
import logging
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import Any

import aru
from aru import text
from aru.audio.source import Source
from aru.batch.accounts import Totals
from aru.batch.earlier_runs import differences, holds_unmuted_clips, refuse_mixing, runs_at_other_thresholds
from aru.batch.score_table import ScoreTable
from aru.batch.settings import RunSettings, RunSetup
from aru.batch.space import Space
from aru.batch.writer import ProgressEvent, SourceWriter
from aru.errors import AruError
from aru.model.interface import SPEECH_THRESHOLD
from aru.model.loading import is_shipped, speech_model_for
from aru.model.model_file import ModelFile
from aru.pipeline.loop import Detector
from aru.results import disk
from aru.results.deployments import Deployment, headers_of
from aru.results.deployments_file import read_deployments
from aru.results.folder import FOLDER_FORMAT, OutputFolder
from aru.results.opening import LIVE_PREFIX, open_store
from aru.results.recorders import settle_zones
from aru.results.records import (
    MICROPHONE,
    Headers,
    Output,
    PendingRows,
    Recording,
    RunRecord,
    make_id,
    timestamp_after,
)
from aru.results.store import Store

ThresholdCheck = Callable[[Store, RunRecord], None]

log = logging.getLogger(__name__)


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
        if last := max(ledger.runs_with_recordings(), default=0):
            # A different threshold is left to `check_threshold`, which has its own message.
            same = {"threshold": record["threshold"]} if check_threshold else {}
            self._mention_earlier_runs({**ledger.run(last), **same}, record)
        record = _begin_run(store, record, given)
        self.other_thresholds = runs_at_other_thresholds(ledger, record)
        self.number: int = record["run"]
        self.setup = RunSetup(detector, settings, record, store.deployments)
        self.microphone = Recording()
        _keep_model(self.folder, detector.model.file)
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
        headers = Headers(recorded_timestamp=text.timestamp(start))
        self.microphone = self._add(Recording(source="microphone", file=MICROPHONE, headers=headers))
        for name in "effort", "events":
            self.store.tables[name].is_wanted = True
        self.store.publish()
        name_unplaced(self.store, self.microphone.recording)
        return self.microphone

    def process_take(self, source: Source) -> Iterator[ProgressEvent]:
        writer = self._live_writer(source, self.microphone, self.totals)
        yield from writer.process()
        self._save(self.microphone, writer.found)

    def process_stream(self, source: Source) -> Iterator[ProgressEvent]:
        """Write straight into the folder, as suits sound that cannot be heard again."""
        file = text.path_cell(source.name)
        recording = self._add(Recording(source="stream", file=file, is_open=1, headers=headers_of(source)))
        writer, failure = self._live_writer(source, recording, Totals()), None
        try:
            yield from writer.process()
        except AruError as error:
            failure = error
        self.store.ledger.put(writer.recording(is_complete=not failure)._replace(is_open=0))
        self._save(recording, writer.found)
        self.totals.add(writer.totals)
        name_unplaced(self.store, recording.recording)
        if failure:
            raise failure

    def correct_clock(self, recording_id: str, step_s: float, clock: str) -> None:
        """Move a microphone's times once the clock is put right. `clock` says whether they are verified."""
        store, ledger = self.store, self.store.ledger
        # There is none if the recording is on another drive.
        if old := ledger.recording_by_id(recording_id):
            ledger.set_clock(old, clock)
            headers = Headers(recorded_timestamp=timestamp_after(old.headers.recorded_timestamp, step_s))
            new = store.deployments.place(old._replace(headers=headers), ledger.run(old.run))
            store.amend(old, new._replace(has_old_guano=1))
            if old.id == self.microphone.id:
                self.microphone = new
        store.commit()
        store.refresh_guano()
        store.publish()

    def _add(self, recording: Recording) -> Recording:
        ledger, settings = self.store.ledger, self.setup.settings
        key = make_id("r", ledger.identity, self.number, recording.file)
        while ledger.recording_by_id(key):
            key = make_id("r", key)
        output = Output(audit_share=settings.audit_share)
        recording = recording._replace(id=key, run=self.number, assumed_zone=settings.zone, output=output)
        recording = self.store.put(self.setup.deployments.place(recording, self.setup.run))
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
    with ExitStack() as stack:
        store = stack.enter_context(open_store(OutputFolder(settings.out), bool(on_busy), on_busy))
        yield Run(store, detector, settings, given, stack, totals or Totals(), check_threshold)


def redeploy(out: Path, table: Path) -> tuple[int, int]:
    """Apply a table of deployments and score nothing. Gives the recordings that it placed, and all."""
    given, folder = read_deployments(table), OutputFolder(out)
    if not (folder.manifest.exists() or folder.ledger.exists()):
        raise AruError(f"{out} holds no results. Give the earlier run's --out, or recordings to score.")
    with open_store(folder) as store:
        _begin_run(store, _stamp_of_run(), given)
        total = sum(1 for _ in store.ledger.recordings())
        return total - name_unplaced(store), total


def name_unplaced(store: Store, number: int | None = None) -> int:
    """Warn of the recordings, or the one, that match no deployment or several. Gives how many they are."""
    groups = store.ledger.unplaced(number) if store.deployments.rows else []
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
    numbers = itertools.count(max((run["run"] for run in ledger.runs()), default=0) + 1)
    number = next(number for number in numbers if not folder.run_file(number).exists())
    content = json.dumps({"run": number, **description, "deployments": given}, indent=2, default=str)
    record: RunRecord = json.loads(content)
    ledger.add_run(record)
    if given:
        store.redeploy(given)
        settle_zones(store)
    store.commit()
    folder.runs.mkdir(exist_ok=True)
    disk.replace_text(folder.run_file(number), content + "\n")
    disk.sync_folder(folder.runs)
    store.refresh_guano()
    store.publish()
    return record


def _keep_model(folder: OutputFolder, file: ModelFile) -> None:
    path = folder.model_copy(file.sha256())
    if not (path.exists() or is_shipped(file)):
        file.write(draft := folder.staging / path.name, is_copy=True)
        disk.sync_drive(folder.path)
        disk.move(draft, path)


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
