"""Standard output and error for live sound, which must never wait for whoever reads them."""

import io
import os
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, redirect_stderr, redirect_stdout, suppress
from queue import Full, Queue
from threading import Thread
from typing import TextIO

_MAX_WAITING_LINES = 10_000
_LAST_WAIT_S = 2


@contextmanager
def never_blocking() -> Iterator[None]:
    with closing(_Dropping(sys.stdout)) as out, closing(_Dropping(sys.stderr)) as errors:  # noqa: SIM117
        with redirect_stdout(out), redirect_stderr(errors):
            yield


class _Dropping(io.TextIOBase):
    """A thread writes the lines. They are dropped if the reader has gone, or falls far behind."""

    def __init__(self, stream: TextIO | None) -> None:
        self._stream, self._line = stream or io.StringIO(), ""
        self._waiting: Queue[str] = Queue(_MAX_WAITING_LINES)
        Thread(target=self._pass_on, daemon=True).start()

    @property
    def encoding(self) -> str:  # type: ignore[override]
        return self._stream.encoding or "utf-8"

    def isatty(self) -> bool:
        return self._stream.isatty()

    def write(self, text: str) -> int:
        self._line += text
        if text.endswith("\n"):
            self.flush()
        return len(text)

    def flush(self) -> None:
        line, self._line = self._line, ""
        with suppress(Full):
            if line:
                self._waiting.put_nowait(line)

    def close(self) -> None:
        """Waits for the last lines only as long as the reader keeps taking them."""
        if not self.closed:
            super().close()
            left, deadline_s = 0, 0.0
            while count := self._waiting.unfinished_tasks:
                if count != left:
                    left, deadline_s = count, time.monotonic() + _LAST_WAIT_S
                elif time.monotonic() > deadline_s:
                    return
                time.sleep(0.005)
            self._waiting.put("")

    def _pass_on(self) -> None:
        while line := self._waiting.get():
            with suppress(OSError, ValueError):
                self._write(line)
            self._waiting.task_done()

    def _write(self, line: str) -> None:
        if self._stream in (sys.__stdout__, sys.__stderr__) and not self.isatty():
            # Past Python's buffer, whose lock a thread that is stuck would hold as the program ends.
            data = line.replace("\n", os.linesep).encode(self.encoding, "backslashreplace")
            while data:
                data = data[os.write(self._stream.fileno(), data) :]
        else:
            self._stream.write(line)
            self._stream.flush()
