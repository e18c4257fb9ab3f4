"""Many files through one run: those that are left to do are staged, then merged in order."""

import logging
import shutil
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from pathlib import Path, PurePath

from aru.audio.source import Stopped
from aru.errors import AruError
from aru.output.merging import Merger, open_merger
from aru.output.recordings import Recording, read_recordings
from aru.pipeline.resume import plan
from aru.pipeline.run import Run
from aru.pipeline.staging import Staged, Watch, stage

log = logging.getLogger(__name__)


class Batch:
    def __init__(self, run: Run, paths: Iterable[Path], stopped: Stopped) -> None:
        self.jobs = plan(paths, run.folder, run.origin.settings)
        self.finished = 0
        self._run = run
        self._stopped = stopped
        self._replaced = self._namesakes = self._copies = 0
        self._listed = set(map(_identity, read_recordings(run.folder.recordings)))

    def process(self, workers: int = 1, watch: Watch | None = None) -> Iterator[Staged]:
        """Gives each file once its results are in the folder. Only one worker can be watched."""
        run = self._run
        run.folder.staging.mkdir(exist_ok=True)
        with open_merger(run.folder, run.table) as merger:
            with closing(self._staged(workers, watch)) as results:
                for staged in results:
                    self._take(staged, merger)
                    self.finished += not staged.was_stopped
                    yield staged
                    if self._stopped():
                        break
            merger.finish()
        if run.scores:
            run.scores.is_whole = self.finished == len(self.jobs)
        if self._replaced:
            log.info("Recordings scored again, whose earlier results were replaced: %d.", self._replaced)
        if self._namesakes:
            log.info("Recordings with an earlier one's path but other audio, now added: %d.", self._namesakes)
        if self._copies:
            log.warning("Recordings that are copies of others, and are now listed twice: %d.", self._copies)

    def _staged(self, workers: int, watch: Watch | None) -> Generator[Staged, None, None]:
        run = self._run
        # Only this process may delete clips, since that changes the table.
        if min(workers, len(self.jobs)) <= 1 or run.origin.settings.delete_oldest:
            return (stage(job, run.origin, run.space, self._stopped, watch) for job in self.jobs)
        from aru.pipeline.workers import stage_in_parallel  # One file should start fast.

        return stage_in_parallel(self.jobs, run.origin, min(workers, len(self.jobs)), self._stopped)

    def _take(self, staged: Staged, merger: Merger) -> None:
        run, recording = self._run, staged.recording
        if run.scores and staged.stage.scores.exists():
            run.scores.add_table(staged.stage.scores)
        if recording and staged.earlier and staged.earlier.clips != "none" and recording.clips != "all":
            if not staged.job.is_done:
                staged.error = AruError(
                    f"{staged.job.path} has clips from an earlier run, which this one would drop. "
                    "Run it with clips and room for them, or choose another --out."
                )
            recording = None
        # A longer try, which this one was stopped too soon to recognise, may be of the same audio.
        if recording and staged.was_stopped and any(e.frames > recording.frames for e in staged.job.earlier):
            recording = None
        if not recording or staged.job.is_done:
            staged.detections = []
            shutil.rmtree(staged.stage.path)
            return
        run.check_band(str(staged.job.path), recording.rate_hz)
        merger.merge(staged.stage, recording)
        run.totals.add(staged.totals)
        self._replaced += bool(staged.earlier)
        self._namesakes += bool(staged.job.earlier and not staged.earlier)
        self._copies += not staged.earlier and _identity(recording) in self._listed
        self._listed.add(_identity(recording))


def _identity(recording: Recording) -> tuple[str, str]:
    return PurePath(recording.path).name, recording.audio_crc
