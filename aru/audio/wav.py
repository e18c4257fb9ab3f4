"""Where a WAV's audio really lies. A recorder that lost power has left a header that cannot be believed."""

import os
import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from aru.audio import riff
from aru.audio.metadata import guano_of_chunks, name_prefix
from aru.audio.samples import AudioFormat, Samples

MAX_DATA_BYTES = 10**12
_HEADER_BYTES = 44
_MAX_TAG_BYTES = 4_096
_NEIGHBOURS_EACH_SIDE = 4
# A card that fails can take the headers of a long run of files.
_MAX_TRIED_EACH_SIDE = 1_000
_FILE_START = re.compile(rb"(RIFF|RF64).{4}WAVE|fLaC.\0\0|OggS\0|wvpk|.{4}ftyp|ID3[\x02-\x04]\0", re.DOTALL)


@dataclass(frozen=True)
class Layout:
    """A WAV's format and tags, and the bytes of the file that hold its audio."""

    # None for the codecs that are left to FFmpeg.
    audio: AudioFormat | None
    guano: str
    comment: str
    start: int
    data_bytes: int
    is_cut_short: bool
    runs_on: bool
    # Where another file begins, if one was joined to this.
    next_start: int | None = None


def read_layout(file: BinaryIO) -> Layout | None:
    """The layout, or None if this is no WAV or its audio cannot be found.

    Raises ValueError for a header that is past the limits.
    """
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
    after_data = file.seek(min(end, start + claimed_bytes + claimed_bytes % 2))
    tags = riff.read_chunks(file.read)[0]
    after_tags = file.tell()
    # The chunks end with the first eight bytes that are not one.
    next_start = _find_file(file, [after_data, max(after_data, after_tags - 8)], end)
    is_joined = next_start is not None
    file.seek(after_tags)
    runs_on = not is_joined and (riff.runs_on(file.read) or (not claimed_bytes and not tags and end > start))
    # Frontier Labs' recorders count the header in with the audio.
    is_cut_short = (
        start + claimed_bytes > end and claimed_bytes != end and not riff.is_placeholder(claimed_bytes)
    )
    data_bytes = end - start if runs_on else min(claimed_bytes, end - start)
    chunks |= tags
    guano, comment = guano_of_chunks(chunks), chunks.get(b"LIST", b"").decode(errors="replace")
    return Layout(
        audio, guano, comment, start, data_bytes, is_cut_short, runs_on, next_start if is_joined else None
    )


def borrow_layout(path: Path, file: BinaryIO) -> Layout | None:
    """For a WAV whose header is zeros, the layout of its recorder's neighbouring files, if they all agree."""
    file.seek(0)
    if path.suffix.lower() != ".wav" or file.read(_HEADER_BYTES) != bytes(_HEADER_BYTES):
        return None
    size_bytes, neighbours = file.seek(0, os.SEEK_END), neighbours_of(path)
    if len({(layout.audio, layout.start) for _, layout in neighbours}) != 1:
        return None
    # A neighbour of the same size also tells where the audio ends and the tags begin.
    twin = dict(neighbours).get(size_bytes)
    layout = twin or neighbours[0][1]
    if not layout.audio or size_bytes <= layout.start:
        return None
    data_bytes = twin.data_bytes if twin else size_bytes - layout.start
    file.seek(0)
    # An AudioMoth's comment lies further in, and may have been spared.
    comment = file.read(layout.start).decode(errors="replace")
    file.seek(layout.start + data_bytes + data_bytes % 2)
    guano = guano_of_chunks(riff.read_chunks(file.read)[0])
    return Layout(layout.audio, guano, comment, layout.start, data_bytes, is_cut_short=False, runs_on=False)


def _find_file(file: BinaryIO, positions: list[int], end: int) -> int | None:
    """The first of the positions at which another recording begins, and not just a small tag."""
    for position in positions:
        file.seek(position)
        head = file.read(12)
        if _FILE_START.match(head) and (head.endswith(b"WAVE") or end - position > _MAX_TAG_BYTES):
            return position
    return None


def neighbours_of(path: Path) -> list[tuple[int, Layout]]:
    """The size and layout of the same recorder's nearest readable WAVs, on either side of this file."""
    names, place = _place_among_its_kind(path)
    before = names[max(0, place - _MAX_TRIED_EACH_SIDE) : place][::-1]
    after = names[place + 1 : place + 1 + _MAX_TRIED_EACH_SIDE]
    readable = (
        filter(None, (_sized_layout(path.with_name(name)) for name in side)) for side in (before, after)
    )
    return [neighbour for side in readable for neighbour in islice(side, _NEIGHBOURS_EACH_SIDE)]


def first_of_run(path: Path, belongs: Callable[[Layout], bool]) -> str:
    """The name of the first of the same recorder's WAVs that belong with this file, and lead up to it."""

    def is_in_run(name: str) -> bool:
        sized = _sized_layout(path.with_name(name))
        return bool(sized and belongs(sized[1]))

    names, place = _place_among_its_kind(path)
    first = bisect_left(names, True, hi=place, key=is_in_run)
    return names[first] if first < place else path.name


def _place_among_its_kind(path: Path) -> tuple[list[str], int]:
    names = _names_by_kind(path.parent, path.parent.stat().st_mtime_ns).get(_kind(path.name), [])
    return names, bisect_left(names, path.name)


@lru_cache(maxsize=1)
def _names_by_kind(folder: Path, _changed_ns: int) -> dict[tuple[str, str], list[str]]:
    by_kind: dict[tuple[str, str], list[str]] = {}
    for name in sorted(path.name for path in folder.iterdir()):
        by_kind.setdefault(_kind(name), []).append(name)
    return by_kind


def _kind(name: str) -> tuple[str, str]:
    return name_prefix(name), name.rpartition(".")[2].lower()


def _sized_layout(path: Path) -> tuple[int, Layout] | None:
    if path.is_file():
        with suppress(OSError, ValueError), path.open("rb") as file:
            return (path.stat().st_size, layout) if (layout := read_layout(file)) else None
    return None


def read_blocks(file: BinaryIO, audio: AudioFormat, start: int, end: int) -> Iterator[Samples]:
    """The whole frames between two positions in the file."""
    block_bytes = audio.block_frames * audio.frame_bytes
    file.seek(start)
    for position in range(start, end, block_bytes):
        data = file.read(min(block_bytes, end - position))
        if whole_bytes := len(data) - len(data) % audio.frame_bytes:
            yield audio.decode(data[:whole_bytes])
