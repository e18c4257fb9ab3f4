"""A WAV that arrives through a pipe as a source."""

import logging
import os
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from queue import Empty, Queue
from threading import Thread

from aru.audio import riff
from aru.audio.metadata import guano_of_chunks
from aru.audio.samples import AudioFormat, Samples
from aru.audio.source import Source, Stopped, never
from aru.audio.start_time import header_time
from aru.errors import AruError

_READ_BYTES = 2**15
_BLOCK_BYTES = 2**21
_MAX_WAITING_READS = 256
_POLL_S = 0.1

log = logging.getLogger(__name__)


class _Pipe:
    """Reads ahead in a thread, so our pauses never block the sender, nor a silent pipe a request to stop."""

    def __init__(self, descriptor: int, stopped: Stopped) -> None:
        self._stopped = stopped
        self._waiting: Queue[bytes | OSError] = Queue(_MAX_WAITING_READS)
        self._held = b""
        self._ended = False
        # The thread may outlast the caller's descriptor, whose number could by then be another file's.
        Thread(target=self._read_ahead, args=[os.dup(descriptor)], daemon=True).start()

    def close(self) -> None:
        """Empty the queue, since the thread must put its last read there before it can end."""
        self._ended = True
        while not self._waiting.empty():
            self._waiting.get()

    def read(self, size: int) -> bytes:
        return self.read_units(size, size) if size else b""

    def read_units(self, unit_bytes: int, max_bytes: int) -> bytes:
        """As many whole units as have arrived, waiting for one. At the end, whatever is left."""
        while not self._ended and len(self._held) < max_bytes:
            if len(self._held) >= unit_bytes and self._waiting.empty():
                break
            self._held += self._next()
        size = min(len(self._held), max_bytes)
        size = size - size % unit_bytes or size
        data, self._held = self._held[:size], self._held[size:]
        return data

    def _next(self) -> bytes:
        with suppress(Empty):
            data = self._waiting.get(timeout=_POLL_S)
            self._ended = not data
            if isinstance(data, OSError):
                raise AruError(f"Cannot read standard input: {data.strerror}. Check what feeds it.")
            return data
        self._ended = self._stopped()
        return b""

    def _read_ahead(self, descriptor: int) -> None:
        try:
            while not (self._ended or self._stopped()) and (data := os.read(descriptor, _READ_BYTES)):
                self._waiting.put(data)
            self._waiting.put(b"")
        except OSError as error:
            self._waiting.put(error)
        finally:
            os.close(descriptor)


@contextmanager
def open_stream(descriptor: int, stopped: Stopped = never) -> Iterator[Source]:
    if os.isatty(descriptor):
        raise AruError("Standard input is a terminal. Pipe a WAV in, as in `arecord -f dat | aru-detect -`.")
    with closing(_Pipe(descriptor, stopped)) as pipe:
        yield _source(pipe, stopped)


def _source(pipe: _Pipe, stopped: Stopped) -> Source:
    try:
        if not riff.starts_wav(pipe.read):
            raise ValueError("it does not begin with a WAV header")
        chunks, data_bytes = riff.read_chunks(pipe.read)
        if data_bytes is None:
            raise ValueError("its header is incomplete")
        audio = riff.parse_format(chunks.get(b"fmt ", b""))
    except ValueError as error:
        raise AruError(
            f"Cannot use standard input: {error}. Send PCM or float WAV, as `sox FILE -t wav -` does."
        ) from error
    guano, comment = guano_of_chunks(chunks), chunks.get(b"LIST", b"").decode(errors="replace")
    size = None if riff.is_placeholder(data_bytes) else data_bytes
    frames = size // audio.frame_bytes if size else None
    return Source("stdin", audio, _blocks(pipe, audio, size, stopped), header_time(guano, comment), frames)


def _blocks(pipe: _Pipe, audio: AudioFormat, data_bytes: int | None, stopped: Stopped) -> Iterator[Samples]:
    done_bytes = 0
    while True:
        wanted_bytes = _BLOCK_BYTES if data_bytes is None else min(_BLOCK_BYTES, data_bytes - done_bytes)
        data = pipe.read_units(audio.frame_bytes, wanted_bytes)
        done_bytes += len(data)
        if len(data) < audio.frame_bytes:
            break
        yield audio.decode(data)
    if stopped():
        return
    if done_bytes < audio.frame_bytes:
        raise AruError("Standard input held no audio. Check the program that feeds it.")
    if data_bytes is not None and done_bytes < data_bytes:
        log.warning("Standard input ended early, after %.1f s.", done_bytes / audio.bytes_per_s)
    elif data_bytes is not None:
        _expect_end(pipe, data_bytes)


def _expect_end(pipe: _Pipe, data_bytes: int) -> None:
    """Tags may follow the audio, but more audio must not go unnoticed."""
    pipe.read(data_bytes % 2)
    riff.read_chunks(pipe.read)
    if riff.runs_on(pipe.read):
        raise AruError(
            "Standard input goes on past the length in its header, and the rest was not scored. "
            "Send a single WAV, or pass it through `sox --ignore-length - -t wav -`."
        )
