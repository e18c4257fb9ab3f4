"""Many files through one run: those that are left to do are staged, then stored in order."""

import logging
import time
from collections import Counter, defaultdict
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from pathlib import Path

from aru.audio.source import Stopped
from aru.batch.accounts import Totals
from aru.batch.earlier_runs import has_verdicts
from aru.batch.resume import is_done, make_job, note_lost_clips
from aru.batch.run import Run, name_unplaced
from aru.batch.staging import OnProgress, StagedFile, stage
from aru.errors import AruError
from aru.results.recorders import settle_serials, settle_zones
from aru.results.records import AUDIT_LABEL, Recording
from aru.results.repeats import Repeats

# Waiting for the disk after each file can take longer than scoring it, so short ones share a commit.
COMMIT_S = 5

_REPLACED = "Recordings scored again, whose earlier results were replaced"
_CUT_AGAIN = "Recordings cut again at this threshold, from their stored scores"
_NAMESAKES = "Recordings with an earlier one's path but other audio, now added"

_FIRST_RELEASE = (
    "Recordings that aru 0.1.0 scored, whose results are kept. It heard only their first channel, took dead "
    "air for sound, and could stop early in compressed audio. To score them again, choose a new --out"
)

log = logging.getLogger(__name__)


class Batch:
    """Scores the files that the folder does not yet hold, and stores each one's results in turn."""

    def __init__(self, run: Run, paths: Sequence[Path], stopped: Stopped) -> None:
        self.finished = 0
        self._run, self._store, self._ledger = run, run.store, run.store.ledger
        self._stopped = stopped
        self._repeats = Repeats(run.store)
        self._conflicts: defaultdict[str, list[str]] = defaultdict(list)
        self._counts: Counter[str] = Counter()
        fate = "scored again for --scores alone" if run.scores else "passed over"
        self._known = f"Recordings that are already in {run.folder.path}, and are {fate}"
        self._missing = run.store.missing_clips
        note_lost_clips(run)
        self.paths = [path for path in paths if run.scores or not is_done(run, path)]
        if done := len(paths) - len(self.paths):
            self._counts[self._known] = done

    def process(self, workers: int = 1, watch: OnProgress | None = None) -> Iterator[StagedFile]:
        """Gives each file once it is scored. Only one worker can be watched."""
        committed_s = time.monotonic()
        with closing(self._staged(workers, watch)) as results:
            for staged in results:
                self._take(staged)
                self.finished += not staged.was_stopped
                if time.monotonic() - committed_s >= COMMIT_S:
                    self._store.commit()
                    self._store.publish(rewrites=False)
                    committed_s = time.monotonic()
                yield staged
                if self._stopped():
                    break
        if self.paths:
            settle_serials(self._store)
            settle_zones(self._store)
        self._store.commit()
        for recorder, (first, *rest) in self._conflicts.items():
            log.warning(
                f"Recorder '{recorder}': in {first}." + f" Other files like it: {len(rest):,}." * bool(rest)
            )
        if self._run.scores:
            self._run.scores.is_whole = self.finished == len(self.paths)
        self._add_totals()
        self._repeats.tell()
        for what, count in self._counts.items():
            log.info("%s: %d.", what, count)
        if missing := [clip for clips in self._missing.values() for clip in clips]:
            log.warning("Clips that are listed but not there: %d, such as %s.", len(missing), missing[0])
        name_unplaced(self._store)

    def _staged(self, workers: int, watch: OnProgress | None) -> Generator[StagedFile, None, None]:
        run, workers = self._run, min(workers, len(self.paths))
        jobs = (make_job(run, path, index) for index, path in enumerate(self.paths))
        # Only this process may delete clips, since that changes the ledger.
        if workers <= 1 or run.setup.settings.delete_oldest:
            return (stage(job, run.setup, run.space, self._stopped, watch) for job in jobs)
        from aru.batch.workers import stage_in_parallel  # One file should start fast.

        return stage_in_parallel(jobs, run.setup, workers, self._stopped)

    def _take(self, staged: StagedFile) -> None:
        if self._run.scores and staged.scores and staged.scores.exists():
            self._run.scores.add_table(staged.scores)
            staged.scores.unlink()
        if staged.is_known:
            self._update_known_recording(staged)
        elif staged.recording:
            self._add(staged, staged.recording)
        elif staged.error:
            self._ledger.note_unread(staged.file)

    def _add(self, staged: StagedFile, recording: Recording) -> None:
        earlier = staged.earlier or self._remains_of(staged, recording)
        # Another worker's copy of the file may have replaced that try in the meantime.
        earlier = earlier and self._ledger.recording_by_id(earlier.id)
        if earlier and earlier.run == recording.run and earlier.frames >= recording.frames:
            self._update_known_recording(staged)
        elif earlier and recording.output.clips != "all" and self._has_clips(earlier):
            staged.error = AruError(
                f"{staged.job.path} has clips from an earlier run, which this one would drop. "
                "Run it with clips and room for them, or choose another --out."
            )
        elif earlier and self._would_lose_unasked(earlier):
            staged.error = AruError(
                f"{staged.job.path} has clips from a lower threshold, and no stored scores. "
                "They stay. Use that threshold, or choose another --out."
            )
        # A stopped try must not replace a longer earlier one, which may be of the same audio.
        elif not (staged.was_stopped and any(old.frames > recording.frames for old in staged.job.earlier)):
            self._run.check_band(str(staged.job.path), recording.origin.rate_hz)
            staged.found.detections = self._repeats.add(recording, staged.found, staged.file, earlier)
            self._run.totals.dropped_s += staged.totals.dropped_s
            if staged.start_conflict:
                self._conflicts[recording.place.recorder].append(f"{recording.file}, {staged.start_conflict}")
            if earlier:
                self._counts[_CUT_AGAIN if staged.is_cut_again else _REPLACED] += 1
            elif any(self._is_namesake(old, recording) for old in staged.job.earlier):
                self._counts[_NAMESAKES] += 1
            return
        staged.discard(self._run.folder.path)

    def _is_namesake(self, earlier: Recording, recording: Recording) -> bool:
        now = self._ledger.recording_if_any(earlier.recording)
        return bool(now and now.origin.path == recording.origin.path and not now.time.repeats)

    def _would_lose_unasked(self, earlier: Recording) -> bool:
        """Whether a higher threshold would delete clips with no warning.

        The user is asked only about recordings whose verdicts are stored.
        """
        now = self._run.setup.run
        is_raised = self._run.other_thresholds.get(earlier.run, 1) < now["threshold"]
        return is_raised and self._has_clips(earlier) and not has_verdicts(self._ledger, earlier, now)

    def _has_clips(self, recording: Recording) -> bool:
        return any(row.clip for row in self._ledger.detections(recording))

    def _remains_of(self, staged: StagedFile, recording: Recording) -> Recording | None:
        """An earlier try whose row was lost, and its checksum with it. Its detections identify it."""
        for earlier in *staged.job.earlier, self._ledger.recording_by_id(recording.id):
            if earlier and not earlier.frames and self._ledger.recording_by_id(earlier.id) == earlier:
                found = {(round(row.start_s, 2), row.score) for row in staged.found.detections}
                rows = [row for row in self._ledger.detections(earlier) if row.label != AUDIT_LABEL]
                if rows and all((round(row.start_s, 2), row.score) in found for row in rows):
                    return earlier
        return None

    def _update_known_recording(self, staged: StagedFile) -> None:
        """Note the file's present path, its headers and any new zone."""
        setup = self._run.setup
        old = staged.earlier and self._ledger.recording_by_id(staged.earlier.id)
        if not old:
            return
        new = staged.job.under_new_name(old, staged.file)
        headers = staged.headers if staged.headers and new.name == staged.file.name else old.headers
        new = new._replace(headers=headers, assumed_zone=setup.settings.zone or old.assumed_zone)
        if new != old:
            self._store.amend(old, setup.deployments.place(new, self._ledger.run(old.run)))
        self._ledger.note_file(staged.file, old)
        self._repeats.note_copy(staged.file, new)
        self._counts[self._known if old.origin.channels else _FIRST_RELEASE] += 1

    def _add_totals(self) -> None:
        """From the ledger, since a later file can take the place of an earlier one."""
        wants_clips = self._run.setup.settings.clips != "none"
        for recording in self._ledger.recordings_of_run(self._run.number):
            self._run.totals.add(Totals.of(recording, self._ledger.detections(recording), wants_clips))
