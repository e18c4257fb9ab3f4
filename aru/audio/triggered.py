"""AudioMoth's T.WAV, in which each stretch that was too quiet to record is one block that gives its length.

Such a block lies on a multiple of 512 bytes in the file. Its first 32 samples are +1 or -1, which spell, low
bit first, how many blocks it stands for. The other 224 are zero.

The example recorder of our own firmware writes time that it lost as two such blocks, the first of which
stands for only itself. It writes zeros only in place of speech, since it counts dead air as lost.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

import numpy as np

from aru.audio.samples import AudioFormat, Encoding, Samples
from aru.audio.source import Portion
from aru.audio.wav import Layout, read_blocks

MAX_SKIPPED_DAYS = 7
_BLOCK_BYTES = 512
_BLOCK_FRAMES = 256
_COUNT_BITS = 32
_READ_BYTES = 2**20
# The comment is for files that have been renamed.
_NAME = re.compile(r"\dT\.WAV$", re.IGNORECASE)
_COMMENT = re.compile("threshold|trigger", re.IGNORECASE)
_OUR_GATE = re.compile(r"Skipped time was heard, and held no ([^\0]+)\.\0")


class Gap(NamedTuple):
    """A block that stands for skipped time: its position in the file, and the frames that it stands for."""

    position: int
    frames: int


def find_gaps(file: BinaryIO, name: str, layout: Layout) -> list[Gap]:
    """The skipped stretches of a T.WAV, or none for another WAV. Raises ValueError if they are too long."""
    audio = layout.audio
    if not audio or (audio.channels, audio.encoding, layout.start % 2) != (1, Encoding.PCM_16, 0):
        return []
    if not (_NAME.search(name) or _COMMENT.search(layout.comment)):
        return []
    gaps = []
    for position, blocks in _blocks(file, layout):
        bits, rest = np.hsplit(blocks, [_COUNT_BITS])
        for index in np.flatnonzero((np.abs(bits) == 1).all(axis=1) & ~rest.any(axis=1)):
            if count := int.from_bytes(np.packbits(bits[index] > 0, bitorder="little").tobytes(), "little"):
                gaps.append(Gap(position + int(index) * _BLOCK_BYTES, count * _BLOCK_FRAMES))
    days = sum(gap.frames for gap in gaps) / audio.rate_hz / 86_400
    if days > MAX_SKIPPED_DAYS:
        raise ValueError(f"it claims to skip {days:.1f} days, and the limit is {MAX_SKIPPED_DAYS}")
    return gaps


def _blocks(file: BinaryIO, layout: Layout) -> Iterator[tuple[int, Samples]]:
    """Many whole blocks at a time, with the position of the first."""
    first, end = file.seek(layout.start + -layout.start % _BLOCK_BYTES), layout.start + layout.data_bytes
    for position in range(first, end, _READ_BYTES):
        data = file.read(min(_READ_BYTES, end - position))
        samples = np.frombuffer(data, "<i2", len(data) // _BLOCK_BYTES * _BLOCK_FRAMES)
        yield position, samples.reshape(-1, _BLOCK_FRAMES)


def added_frames(gaps: list[Gap]) -> int:
    return sum(gap.frames - _BLOCK_FRAMES for gap in gaps)


def gate_label(layout: Layout) -> str:
    return match[1] if (match := _OUR_GATE.search(layout.comment)) else ""


def skipped_portions(layout: Layout, gaps: list[Gap]) -> list[Portion]:
    """The gaps, placed on the time line of the expanded file."""
    portions: list[Portion] = []
    added, marker_end, is_ours = 0, None, bool(gate_label(layout))
    for gap in gaps:
        start = (gap.position - layout.start) // Encoding.PCM_16.width_bytes + added
        if is_lost := start == marker_end:
            portions[-1] = Portion(portions[-1].start_frame, start + gap.frames, "lost")
        else:
            portions.append(Portion(start, start + gap.frames, "skipped"))
        marker_end = start + gap.frames if is_ours and gap.frames == _BLOCK_FRAMES and not is_lost else None
        added += gap.frames - _BLOCK_FRAMES
    return portions


def muted_portions(file: BinaryIO, layout: Layout, gaps: list[Gap]) -> list[Portion]:
    """Where our own firmware wrote zeros in place of speech, on the time line of the expanded file."""
    portions = []
    added_before = np.cumsum([0, *(gap.frames - _BLOCK_FRAMES for gap in gaps)]).tolist()
    for position, blocks in _blocks(file, layout) if gate_label(layout) else ():
        edges = np.flatnonzero(np.diff(~blocks.any(axis=1), prepend=False, append=False))
        for first, end in (position + edges.reshape(-1, 2) * _BLOCK_BYTES).tolist():
            added = added_before[bisect_left(gaps, (first,))]
            start_frame, end_frame = (
                (at - layout.start) // Encoding.PCM_16.width_bytes + added for at in (first, end)
            )
            portions.append(Portion(start_frame, end_frame, "gated"))
    return portions


def expanded_blocks(file: BinaryIO, audio: AudioFormat, layout: Layout, gaps: list[Gap]) -> Iterator[Samples]:
    """The file's sound with silence for each gap, as AudioMoth's own software expands it."""
    position = layout.start
    for gap in gaps:
        yield from read_blocks(file, audio, position, gap.position)
        yield from audio.silence(gap.frames)
        position = gap.position + _BLOCK_BYTES
    yield from read_blocks(file, audio, position, layout.start + layout.data_bytes)
