"""One file scored into a stage of its own, by this process or a worker."""

import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field, replace

from aru.audio.files import open_file
from aru.audio.samples import Samples
from aru.audio.source import Source, Stopped
from aru.errors import AruError
from aru.output.folder import OutputFolder
from aru.output.recordings import Recording
from aru.output.space import Space
from aru.output.tables import DETECTION_COLUMNS, Detection, ScoreTable, Table
from aru.pipeline.loop import Heard, Scored
from aru.pipeline.resume import Job, real_path, stamp
from aru.pipeline.settings import Origin
from aru.pipeline.totals import Totals
from aru.pipeline.writer import Writer

Watch = Callable[[int, Source, Heard | Scored], None]


@dataclass
class Staged:
    job: Job
    stage: OutputFolder
    totals: Totals = field(default_factory=Totals)
    detections: list[Detection] = field(default_factory=list)
    # None if no audio was heard.
    recording: Recording | None = None
    # The earlier try whose audio this one's begins with, sample for sample.
    earlier: Recording | None = None
    error: AruError | None = None
    was_stopped: bool = False


class _Checksum:
    """Of the audio so far, and of its beginnings of certain lengths."""

    def __init__(self, lengths_frames: Iterable[int]) -> None:
        self.of_first: dict[int, str] = {}
        self._lengths_frames = set(lengths_frames)
        self._crc = 0

    def __str__(self) -> str:
        return _crc_cell(self._crc)

    def follow(self, blocks: Iterator[Samples]) -> Iterator[Samples]:
        frames = 0
        for block in blocks:
            for length in self._lengths_frames:
                if frames < length <= frames + len(block):
                    self.of_first[length] = _crc_cell(zlib.crc32(block[: length - frames].data, self._crc))
            self._crc = zlib.crc32(block.data, self._crc)
            frames += len(block)
            yield block


def stage(job: Job, origin: Origin, space: Space, stopped: Stopped, watch: Watch | None = None) -> Staged:
    # For scores alone nothing is stored, so nothing needs to listen for speech.
    settings = replace(origin.settings, clips="none", speech="keep") if job.is_done else origin.settings
    # A worker that outlives a killed run must not write into the next run's stages.
    staged = Staged(job, OutputFolder(OutputFolder(settings.out).staging / f"{origin.run}-{job.index}"))
    staged.stage.path.mkdir()
    # Taken first, so that a file that changes as it is read will be scored again.
    file_stamp = stamp(job.path)
    checksum = _Checksum(each.frames for each in job.earlier)
    source, size_bytes = None, 0
    with ExitStack() as stack:
        table = stack.enter_context(closing(Table(staged.stage.detections, DETECTION_COLUMNS)))
        scores = stack.enter_context(ScoreTable(staged.stage.scores)) if settings.scores else None
        writer = Writer(replace(origin, settings=settings), table, scores, space, staged.totals)
        try:
            source = stack.enter_context(open_file(job.path, stopped, settings.zone))
            with suppress(OSError):
                size_bytes = job.path.stat().st_size
            for event in writer.process(replace(source, blocks=checksum.follow(source.blocks))):
                if isinstance(event, Detection):
                    staged.detections.append(event)
                elif watch:
                    watch(job.index, source, event)
        except AruError as error:
            staged.error = error
    staged.was_stopped = stopped()
    if source and staged.totals.heard_bytes:
        same = (each for each in job.earlier if checksum.of_first.get(each.frames) == each.audio_crc)
        staged.earlier = max(same, key=lambda each: each.frames, default=None)
        recording = writer.recording(source, is_complete=not (staged.error or staged.was_stopped))
        share = 1 if recording.complete else min(1, recording.frames / (source.frames or 1))
        staged.recording = replace(
            recording,
            size_bytes=round(size_bytes * share),
            path=real_path(job.path),
            stamp=file_stamp or "unknown",
            audio_crc=str(checksum),
            replaces=staged.earlier.key if staged.earlier else "",
        )
    return staged


def _crc_cell(crc: int) -> str:
    return f"c{crc:08x}"
