"""One file scored by this process or a worker: its clips are staged, and its rows handed back."""

import itertools
import random
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from aru import text
from aru.audio.files import open_file
from aru.audio.metadata import name_prefix
from aru.audio.signature import Signer, opening_of
from aru.audio.source import Source, Stopped
from aru.batch.accounts import Totals
from aru.batch.resume import Job, file_record
from aru.batch.score_table import ScoreTable
from aru.batch.settings import RunSetup
from aru.batch.space import Space
from aru.batch.writer import SourceWriter
from aru.errors import AruError
from aru.pipeline.loop import Heard, Scored
from aru.results.deployments import headers_of
from aru.results.folder import OutputFolder
from aru.results.records import (
    Detection,
    FileRecord,
    Headers,
    Origin,
    Output,
    PendingRows,
    Recording,
    make_id,
)

OnProgress = Callable[[int, Source, Heard | Scored], None]


@dataclass
class StagedFile:
    """What came of one file. Its clips wait in the staging folder until its rows are stored."""

    job: Job
    file: FileRecord
    totals: Totals = field(default_factory=Totals)
    found: PendingRows = field(default_factory=PendingRows)
    # None if no audio was heard.
    recording: Recording | None = None
    # The earlier try at this same audio, and what the file's headers now say.
    earlier: Recording | None = None
    headers: Headers | None = None
    # Whether that try needs nothing more.
    is_known: bool = False
    # Whether that try's verdicts were used, and nothing was scored.
    is_cut_again: bool = False
    start_conflict: str = ""
    scores: Path | None = None
    error: AruError | None = None
    was_stopped: bool = False

    def discard(self, out: Path) -> None:
        """Drop the rows, and delete their staged clips."""
        for row in self.found.detections:
            if row.clip:
                (out / row.clip).unlink()
        self.found = PendingRows()


def stage(
    job: Job, setup: RunSetup, space: Space, stopped: Stopped, watch: OnProgress | None = None
) -> StagedFile:
    # The file is stamped first, so that a file that changes as it is read will be read again.
    staged = StagedFile(job, file_record(job.path))
    try:
        _recognise(staged, stopped)
        if staged.earlier in job.up_to_date:
            staged.is_known = True
            if setup.settings.scores:
                # For scores alone nothing is stored, so nothing needs to listen for speech.
                settings = replace(setup.settings, clips="none", speech="keep")
                unstored = StagedFile(job, staged.file)
                _score(unstored, replace(setup, settings=settings), space, stopped, watch)
                staged.scores, staged.error = unstored.scores, unstored.error
        elif staged.earlier and staged.earlier.id in job.verdicts:
            _cut_again(staged, staged.earlier, setup, space, stopped, watch)
        elif not (job.earlier and stopped()):
            _score(staged, setup, space, stopped, watch)
    except AruError as error:
        staged.error = error
    staged.was_stopped = stopped()
    return staged


def _recognise(staged: StagedFile, stopped: Stopped) -> None:
    """Find which earlier recording this is, if any.

    A copied or touched file is read through for its checksum, which is far quicker than scoring it.
    """
    if not staged.job.earlier:
        return
    with suppress(AruError), open_file(staged.job.path, stopped) as source:
        staged.headers = headers = headers_of(source)
        serials = {headers.serial, ""}
        candidates = [
            old for old in staged.job.earlier if old.headers.serial in serials or not headers.serial
        ]
        same = [candidate for candidate in candidates if candidate.origin.stamp == staged.file.stamp]
        if candidates and not same:
            signer = Signer(source.format.rate_hz)
            deque(signer.follow(source.blocks), maxlen=0)
            same = [
                candidate
                for candidate in candidates
                if (candidate.frames, candidate.origin.audio_crc) == (signer.frames, signer.crc)
            ]
        staged.earlier = min(same, key=lambda old: old.is_hidden, default=None)


def _cut_again(
    staged: StagedFile,
    old: Recording,
    setup: RunSetup,
    space: Space,
    stopped: Stopped,
    watch: OnProgress | None,
) -> None:
    """Cut clips from stored verdicts. They are dropped unless all of the audio is as it was when scored."""
    staged.is_cut_again = True
    _score(staged, setup, space, stopped, watch, staged.job.verdicts[old.id])
    if (new := staged.recording) and new.time.complete and new.has_audio_of(old):
        return
    staged.discard(setup.settings.out)
    staged.recording = staged.scores = None
    if not stopped():
        cause = staged.error or f"{staged.job.path} no longer holds the audio that was scored."
        raise AruError(f"{cause} Its earlier clips stay.")


def _score(
    staged: StagedFile,
    setup: RunSetup,
    space: Space,
    stopped: Stopped,
    watch: OnProgress | None,
    verdicts: bytes | None = None,
) -> None:
    job, settings = staged.job, setup.settings
    # A worker that outlives a killed run must not write over the next run's clips.
    stem = f"{setup.run['run']}-{job.index}"
    with ExitStack() as stack:
        source = stack.enter_context(open_file(job.path, stopped))
        signer = Signer(source.format.rate_hz)
        source = replace(source, blocks=signer.follow(source.blocks))
        scores = None
        if settings.scores:
            staged.scores = OutputFolder(settings.out).staging / f"{stem}.csv"
            scores = stack.enter_context(ScoreTable(staged.scores))
        recording, staged.start_conflict = _describe(staged, source, setup), source.start_conflict
        stems = (f"{stem}-{number}" for number in itertools.count(1))
        writer = SourceWriter(setup, recording, source, stems, space, scores, staged.totals)
        try:
            # The same draws at every try, so that an audit's clips and their marks outlast a rerun.
            for event in writer.process(random.Random(recording.id).random, verdicts):
                if watch and not isinstance(event, Detection):
                    watch(job.index, source, event)
        except AruError as error:
            staged.error = error
    if signer.frames and staged.totals.duration_s:
        recording = writer.recording(is_complete=not (staged.error or stopped()))
        share = 1 if recording.time.complete else min(1, recording.frames / (source.frames or 1))
        staged.found = replace(writer.found, signature=bytes(signer.signature))
        origin = recording.origin._replace(
            stamp=staged.file.stamp, audio_crc=signer.crc, opening=opening_of(staged.found.signature)
        )
        with suppress(OSError):
            origin = origin._replace(size_bytes=round(job.path.stat().st_size * share))
        staged.recording = recording._replace(origin=origin)


def _describe(staged: StagedFile, source: Source, setup: RunSetup) -> Recording:
    settings, file, earlier = setup.settings, staged.file, staged.earlier
    if earlier and staged.job.under_new_name(earlier, file).name != file.name:
        # A copy that stands in for a file may have lost its name and its headers.
        recording = earlier._replace(recording=0, is_hidden=0)
    else:
        headers = headers_of(source)
        # A dead microphone gives the same audio every time, so the time, or else the name, is part of the id.
        when, recorder = headers.recorded_timestamp or file.name, headers.serial or name_prefix(file.name)
        key = earlier.id if earlier else make_id("r", file.fingerprint, when, recorder)
        recording = Recording(
            id=key, file=text.path_cell(source.name), origin=Origin(file.path), headers=headers
        )
    # A file that is scored again keeps its zone and its audit, even if this run asks for neither.
    audit_share = max([settings.audit_share, *(old.output.audit_share for old in staged.job.earlier)])
    zone = settings.zone or next((old.assumed_zone for old in staged.job.earlier), "")
    recording = recording._replace(
        recorder_zone=earlier.recorder_zone if earlier else "",
        recorder_serial=earlier.recorder_serial if earlier else "",
        run=setup.run["run"],
        assumed_zone=zone,
        output=Output(audit_share=audit_share),
    )
    return setup.deployments.place(recording, setup.run)
