"""Files staged by several processes at once, and handed back in order."""

import ctypes
import itertools
import json
import logging
import multiprocessing
import os
import signal
import sys
from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from threading import Thread, Timer

from aru.audio.source import Stopped
from aru.batch.resume import Job
from aru.batch.settings import RunSettings, RunSetup
from aru.batch.space import Space
from aru.batch.staging import StagedFile, stage
from aru.errors import AruError
from aru.model.loading import load_model
from aru.pipeline.loop import Detector
from aru.results.deployments import Deployment, Deployments
from aru.results.folder import OutputFolder

# Enough that a long file holds up no one, and few enough that an interruption wastes little.
_JOBS_AHEAD_PER_WORKER = 8
_POLL_S = 0.1
_GRACE_S = 10
_RUN_FILE = "run.json"

LogMessage = tuple[int, str]

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Recipe:
    """A `RunSetup` that can be sent to another process, which a loaded model cannot."""

    model: Path
    threshold: float
    channel: int | None
    settings: RunSettings


def stage_in_parallel(
    jobs: Iterator[Job], setup: RunSetup, workers: int, stopped: Stopped
) -> Generator[StagedFile, None, None]:
    # Forking is not safe once a model's runtime has started threads.
    context = multiprocessing.get_context("spawn")
    must_stop = context.RawValue(ctypes.c_bool)
    detector = setup.detector
    # Models go by file. They would fill a pipe, and a worker that died before reading would hang the run.
    model = OutputFolder(setup.settings.out).staging / "model.aru"
    detector.model.file.write(model, is_copy=True)
    model.with_name(_RUN_FILE).write_text(json.dumps([setup.run, setup.deployments.rows]))
    recipe = _Recipe(model, detector.threshold, detector.channel, setup.settings)
    pool = ProcessPoolExecutor(workers, context, _start, (recipe, must_stop))
    running: deque[Future[tuple[StagedFile, list[LogMessage]]]] = deque()
    try:
        while True:
            for job in itertools.islice(jobs, workers * _JOBS_AHEAD_PER_WORKER - len(running)):
                with _holding_ctrl_c():
                    running.append(pool.submit(_work, job))
            if not running:
                return
            while not wait([running[0]], _POLL_S).done:
                must_stop.value = stopped()
            staged, notices = running.popleft().result()
            for level, message in notices:
                log.log(level, "%s", message)
            yield staged
    except BrokenExecutor as error:
        if not stopped():
            raise AruError("A worker was killed, perhaps for memory. Run again with fewer --jobs.") from error
    finally:
        must_stop.value = True
        pool.shutdown(cancel_futures=True)


@contextmanager
def _holding_ctrl_c() -> Iterator[None]:
    """Block Ctrl-C for a moment. A worker inherits the block, so it cannot be interrupted as it starts."""
    if sys.platform == "win32":
        # Windows can only ignore it, so a press in this instant has to be repeated.
        ctypes.windll.kernel32.SetConsoleCtrlHandler(None, True)
        try:
            yield
        finally:
            ctypes.windll.kernel32.SetConsoleCtrlHandler(None, False)
    else:
        previous = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            yield
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, previous)


class _Worker(logging.Handler):
    def __init__(self, recipe: _Recipe, must_stop: ctypes.c_bool) -> None:
        super().__init__()
        detector = Detector(load_model(recipe.model), recipe.threshold, recipe.channel)
        run, rows = json.loads(recipe.model.with_name(_RUN_FILE).read_bytes())
        self._setup = RunSetup(detector, recipe.settings, run, Deployments(map(Deployment._make, rows)))
        self._space = Space(recipe.settings.out, recipe.settings.reserve_mb)
        self._must_stop = must_stop
        self._notices: list[LogMessage] = []

    def emit(self, record: logging.LogRecord) -> None:
        self._notices.append((record.levelno, record.getMessage()))

    def work(self, job: Job) -> tuple[StagedFile, list[LogMessage]]:
        self._notices = []
        return stage(job, self._setup, self._space, lambda: self._must_stop.value), self._notices


_worker: _Worker


def _start(recipe: _Recipe, must_stop: ctypes.c_bool) -> None:
    global _worker
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, _end_soon)
    Thread(target=_end_with_parent, daemon=True).start()
    _worker = _Worker(recipe, must_stop)
    logging.getLogger("aru").addHandler(_worker)


def _work(job: Job) -> tuple[StagedFile, list[LogMessage]]:
    return _worker.work(job)


def _end_soon(*_: object) -> None:
    """A SIGTERM to the whole group leaves time for the parent to ask for the open clip."""
    timer = Timer(_GRACE_S, os._exit, [1])
    timer.daemon = True
    timer.start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
