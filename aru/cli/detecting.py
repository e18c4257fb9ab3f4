"""What `aru detect` runs and prints for each kind of input, and the status that it exits with."""

import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import typer

from aru.audio.finding import find_recordings
from aru.audio.source import Source, Stopped
from aru.audio.stream import open_stream
from aru.batch.accounts import Totals
from aru.batch.batch import Batch
from aru.batch.health import health_notes
from aru.batch.run import Run, open_run, redeploy
from aru.batch.selections import SelectionFormat, write_selections
from aru.batch.settings import RunSettings
from aru.batch.threshold import ClipLoss, ThresholdChange
from aru.batch.writer import ProgressEvent
from aru.cli.display import Display, open_display
from aru.cli.messages import detection_line, say
from aru.config import Config
from aru.errors import AruError
from aru.field.board import Drive
from aru.pipeline.loop import Detector
from aru.results.folder import OutputFolder, holds_clips
from aru.results.records import Detection
from aru.text import one_line


@dataclass(frozen=True)
class DetectRequest:
    config: Config
    detector: Detector
    scores: Path | None
    formats: list[SelectionFormat]
    deployments: Path | None

    def run_settings(self, is_live: bool = False) -> RunSettings:
        return RunSettings.of(self.config, self.scores, is_live, self.deployments)


def detect_microphone(request: DetectRequest, stopped: Stopped, patient: bool) -> int:
    from aru.field.recorder import Recorder  # Files should start fast.

    recorder = Recorder(
        request.config,
        request.detector,
        stopped,
        scores=request.scores,
        deployments=request.deployments,
        patient=patient,
    )
    with open_display(1, live=True) as display:
        for source, event in recorder.record():
            _show(display, source, event)
    _summarise(request, recorder.totals)
    if not recorder.totals.duration_s:
        if recorder.fault:
            return 1
        if request.config.timetable().is_constant:
            raise AruError("The run ended before the microphone gave any audio. Listen for longer.")
        say("Nothing was heard, since the schedule was off.")
    return 0


def detect_stream(request: DetectRequest, stopped: Stopped, demo: bool) -> int:
    """Standard input, or the demo."""
    config, failures = request.config, _Failures()
    if not demo or config.storage.mount:
        Drive(config.storage).check_mounted()
    with open_run(request.detector, request.run_settings(is_live=not demo)) as run:
        try:
            with (
                open_display(1, live=not demo) as display,
                _open_demo() if demo else open_stream(0, stopped) as source,
            ):
                for event in run.process_stream(source):
                    _show(display, source, event)
        except AruError as error:
            failures.add(error)
        _conclude(request, run)
    _summarise(request, run.totals)
    return 1 if failures.count or (demo and run.totals.dropped_s) else 0


def detect_files(
    request: DetectRequest, paths: list[Path], workers: int, signals: Sequence[int], yes: bool
) -> int:
    config, failures = request.config, _Failures()
    if not (recordings := find_recordings(paths, _pass_over, failures.add)):
        return 1
    if config.storage.mount:
        Drive(config.storage).check_mounted()
    change = ThresholdChange(recordings, partial(_confirm, yes=yes))
    with open_run(request.detector, request.run_settings(), check_threshold=change.check) as run:
        batch = Batch(run, recordings, lambda: bool(signals))
        with open_display(len(batch.paths), live=False) as display:
            for staged in batch.process(workers, display.show):
                display.finish(staged.job.index, str(staged.job.path))
                if rows := staged.found.detections:
                    print("\n".join(detection_line(row, str(staged.job.path)) for row in rows), flush=True)
                if staged.error:
                    failures.add(staged.error)
        if left := len(batch.paths) - batch.finished:
            request = replace(request, formats=[])
        else:
            change.conclude(run.store, run.setup.run)
            if run.other_thresholds:
                written = (form for form in SelectionFormat if (run.folder.path / form).is_dir())
                request = replace(request, formats=list(dict.fromkeys([*request.formats, *written])))
        _conclude(request, run)
    _summarise(request, run.totals)
    if left:
        place = f"{len(recordings) - left + 1} of {len(recordings)}"
        say(f"Stopped at recording {place}. Run the same command again to score the rest.")
        return 128 + signals[0]
    if failures.count and len(recordings) > 1:
        say(f"Inputs that failed: {failures.count}. Each is named above.")
    return 1 if failures.count or run.totals.dropped_s else 0


def apply_deployments(out: Path, table: Path) -> None:
    placed, total = redeploy(out, table)
    typer.echo(f"Recordings that match one row of the deployments: {placed:,} of {total:,}.")
    typer.echo(f"Results: {one_line(str(OutputFolder(out).detections))}")


class _Failures:
    count = 0

    def add(self, error: AruError) -> None:
        self.count += 1
        say(error)


def _confirm(loss: ClipLoss, yes: bool) -> None:
    cost = (
        f"Threshold {loss.threshold:g} deletes {loss.deleted_clips:,} of {loss.clips:,} clips, marked or "
        "not, and may shorten the others. They can be cut again only while you have the recordings."
    )
    if yes:
        return say(cost)
    if not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
        raise AruError(f"{cost} Nothing was changed. To go ahead, add --yes.")
    say(cost)
    # The run only records these signals. At a prompt they must interrupt the wait for an answer.
    previous = {
        number: signal.signal(number, signal.default_int_handler)
        for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        print("Go ahead? [y/N] ", end="", file=sys.stderr, flush=True)
        answer = sys.stdin.readline()
    except KeyboardInterrupt:
        answer = ""
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
    if answer.strip().lower() not in ("y", "yes"):
        raise AruError("Nothing was changed.")


def _conclude(request: DetectRequest, run: Run) -> None:
    for form in request.formats:
        write_selections(run.folder, run.store.ledger, form, request.detector.model.file.band_hz)
    for note in health_notes(run.store.ledger, run.number):
        say(note)


def _summarise(request: DetectRequest, totals: Totals) -> None:
    storage = request.config.storage
    if totals.duration_s:
        for line in summary_lines(totals, storage.clips != "none", storage.speech == "mute"):
            typer.echo(line)
        typer.echo(f"Results: {one_line(str(OutputFolder(storage.folder).detections))}")
    for folder in filter(Path.exists, (storage.folder / form for form in request.formats)):
        typer.echo(f"{folder.name.title()} tables: {one_line(str(folder))}")
    if totals.dropped_s:
        say(f"For lack of space, {totals.dropped_s:.1f} s of detections have rows but no audio.")


def _show(display: Display, source: Source, event: ProgressEvent) -> None:
    if isinstance(event, Detection):
        print(detection_line(event, source.name), flush=True)
    else:
        display.show(0, source, event)


def _open_demo() -> AbstractContextManager[Source]:
    from aru.audio.demo import SONGS, open_demo  # NumPy's generators would slow every other start.

    starts = ", ".join(f"{start_s:g}" for start_s in SONGS)
    say(f"This soundscape is synthesised by code: wind, a shower, and songs at {starts} s.")
    return open_demo()


def _pass_over(folder: Path) -> bool:
    if is_output := holds_clips(folder):
        say(f"Passing over {folder}, which is earlier output. To score those clips, name that folder.")
    return is_output


def summary_lines(totals: Totals, wrote_clips: bool, was_muting: bool) -> Iterator[str]:
    """The lines that end a run. The saving is a share of what was heard, so dead air never adds to it."""
    if totals.heard_s:
        kept, saved = ("kept", "saved") if wrote_clips else ("would keep", "would save")
        saved_bytes, whole = totals.heard_bytes - totals.kept_bytes, _size(totals.heard_bytes)
        saving = f"{_size(saved_bytes)} of {whole} ({saved_bytes / totals.heard_bytes:.0%})"
        if saved_bytes < 0:
            saving = f"nothing, since the clips take {_size(totals.kept_bytes)} and what was heard {whole}"
        yield (
            f"Heard {_duration(totals.heard_s)}, {kept} {_duration(totals.kept_s)} in {totals.segments:,} "
            f"segment{'s' * (totals.segments != 1)}, {saved} {saving}."
        )
    else:
        yield "Heard nothing, so this says nothing about what was calling."
    if totals.lost_s:
        yield f"Lost {_duration(totals.lost_s)} to dead air or damage, which does not count as heard."
    if totals.skipped_s:
        yield f"The recorder skipped {_duration(totals.skipped_s)} as too quiet, which was not heard."
    if totals.heard_s and was_muting:
        yield f"Muted {_duration(totals.muted_s)} of what was heard, as speech."


def _duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.1f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def _size(size_bytes: float) -> str:
    if size_bytes < 1e6:
        return f"{size_bytes / 1e3:.0f} kB"
    return f"{size_bytes / 1e6:.1f} MB" if size_bytes < 1e9 else f"{size_bytes / 1e9:.1f} GB"


@contextmanager
def stop_signals() -> Iterator[list[int]]:
    """Note Ctrl-C and SIGTERM in a list instead of dying, so that the work in hand is finished."""
    received: list[int] = []
    previous = {
        number: signal.signal(number, lambda number, _frame: received.append(number))
        for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield received
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
