"""Where a WAV's audio really lies. A recorder that lost power has left a header that cannot be believed."""

import io
import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, BinaryIO

from aru.audio import riff
from aru.audio.samples import AudioFormat, Samples

MAX_DATA_BYTES = 10**12


@dataclass(frozen=True)
class Layout:
    # None for the codecs that are left to libsndfile.
    audio: AudioFormat | None
    format_chunk: bytes
    guano: str
    comment: str
    start: int
    data_bytes: int
    is_cut_short: bool
    runs_on: bool


def read_layout(file: BinaryIO) -> Layout | None:
    """None unless it is a WAV with audio in reach. Raises ValueError for a header that is past the limits."""
    if not riff.starts_wav(file.read):
        return None
    chunks, claimed_bytes = riff.read_chunks(file.read)
    if claimed_bytes is None:
        return None
    try:
        audio = riff.parse_format(chunks.get(b"fmt ", b""))
    except riff.OtherCodecError:
        audio = None
    if claimed_bytes > MAX_DATA_BYTES:
        raise ValueError(f"it claims {claimed_bytes:,} bytes, and the limit is {MAX_DATA_BYTES:,}")
    start = file.tell()
    end = file.seek(0, os.SEEK_END)
    file.seek(min(end, start + claimed_bytes + claimed_bytes % 2))
    tags = riff.read_chunks(file.read)[0]
    runs_on = riff.runs_on(file.read) or (not claimed_bytes and not tags and end > start)
    is_cut_short = start + claimed_bytes > end and not riff.is_placeholder(claimed_bytes)
    data_bytes = end - start if runs_on else min(claimed_bytes, end - start)
    guano, comment = ((chunks | tags).get(name, b"").decode(errors="replace") for name in (b"guan", b"LIST"))
    return Layout(audio, chunks[b"fmt "], guano, comment, start, data_bytes, is_cut_short, runs_on)


class Mended(io.RawIOBase):
    """The file under a true header, for libsndfile. A copy would put unmuted speech on the disk."""

    def __init__(self, file: BinaryIO, layout: Layout) -> None:
        self._file = file
        self._header = riff.coded_header(layout.format_chunk, layout.data_bytes)
        self._shift = layout.start - len(self._header)
        self._size = len(self._header) + layout.data_bytes
        self._position = 0
        # An error cannot pass through libsndfile, so it waits here.
        self.error: OSError | None = None

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        content = self._header[self._position :][: len(buffer)]
        try:
            self._file.seek(max(self._position, len(self._header)) + self._shift)
            content += self._file.read(len(buffer) - len(content))
        except OSError as error:
            self.error = error
        buffer[: len(content)] = content
        self._position += len(content)
        return len(content)


def read_blocks(file: BinaryIO, audio: AudioFormat, start: int, end: int) -> Iterator[Samples]:
    """The whole frames between two positions in the file."""
    block_bytes = audio.block_frames * audio.frame_bytes
    file.seek(start)
    for position in range(start, end, block_bytes):
        data = file.read(min(block_bytes, end - position))
        if whole_bytes := len(data) - len(data) % audio.frame_bytes:
            yield audio.decode(data[:whole_bytes])
