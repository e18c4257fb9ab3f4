"""A few numbers for each second of a recording, by which its sound is known in any other file.

They are the same in every lossless format, and enough of them survive a cut or damage.
"""

import struct
import zlib
from collections.abc import Iterator

import numpy as np

from aru.audio.samples import Samples, to_floats

# Where the second's highest sample lies, and a hash of the samples there, which is 0 if nothing sounds. Then
# a checksum of the whole second, and how many short stretches of it are flat, as damage leaves them.
_SECOND = np.dtype([("peak_frame", "<u4"), ("peak", "<u4"), ("checksum", "<u2"), ("flat", "<u2")])
_PACKED = struct.Struct("<IIHH")
_PEAK_SAMPLES = 16
# The checksum covers one frame in this many, which is cheap and still catches the shortest sound.
_THINNING = 16
# Where a cut has shifted the seconds, two in three still share their highest sample.
_MIN_SHARED_PEAKS = 1 / 3
_AGREEING_FOR_EACH_GARBLED = 8


class Signer:
    """Works out the signature and the CRC of the blocks that pass through it."""

    def __init__(self, rate_hz: int) -> None:
        self.signature = bytearray()
        self.frames = self._crc = 0
        self._rate_hz = rate_hz

    @property
    def crc(self) -> str:
        """The letter keeps a spreadsheet from taking it for a number."""
        return f"c{self._crc:08x}"

    def follow(self, blocks: Iterator[Samples]) -> Iterator[Samples]:
        rest: Samples = np.empty(0)
        for block in blocks:
            self._crc, self.frames = zlib.crc32(block.data, self._crc), self.frames + len(block)
            rest = np.concatenate([rest, block]) if len(rest) else block
            whole = len(rest) // self._rate_hz * self._rate_hz
            if whole:
                self.signature += _describe(rest[:whole].reshape(-1, self._rate_hz, rest.shape[1]))
            rest = rest[whole:]
            yield block


def opening_of(signature: bytes) -> int:
    """The hash of the first sound, which a copy shares whatever its name. It is 0 if nothing sounds."""
    return next((peak for _, peak, _, _ in _PACKED.iter_unpack(signature) if peak), 0)


def flat_stretches(signature: bytes) -> int:
    return int(np.frombuffer(signature, _SECOND)["flat"].sum())


def offset_frames(signature: bytes, other: bytes, rate_hz: int) -> int | None:
    """How far into the first recording the other begins, if they hold the same sound where they overlap."""
    ours, theirs = np.frombuffer(signature, _SECOND), np.frombuffer(other, _SECOND)
    if _agree(ours, theirs):
        return 0
    our_frames, their_frames = (np.arange(len(s)) * rate_hz + s["peak_frame"] for s in (ours, theirs))
    peaks, in_ours, in_theirs = np.intersect1d(ours["peak"], theirs["peak"], return_indices=True)
    offsets, votes = np.unique((our_frames[in_ours] - their_frames[in_theirs])[peaks > 0], return_counts=True)
    if not len(votes):
        return None
    offset = int(offsets[votes.argmax()])
    seconds, rest = divmod(offset, rate_hz)
    pairs = list(zip(ours[max(0, seconds) :]["peak"], theirs[max(0, -seconds) :]["peak"], strict=False))
    if not rest:
        return offset if _agree(ours[max(0, seconds) :], theirs[max(0, -seconds) :]) else None
    shared = np.isin(their_frames[theirs["peak"] > 0] + offset, our_frames).sum()
    return offset if shared >= _MIN_SHARED_PEAKS * sum(map(all, pairs)) else None


def is_garbled_copy(signature: bytes, other: bytes) -> bool:
    """Whether they are as long, and agree in all but a few seconds, as after a bad read of a card."""
    ours, theirs = np.frombuffer(signature, _SECOND), np.frombuffer(other, _SECOND)
    if len(ours) != len(theirs):
        return False
    is_same = ours == theirs
    return bool((is_same & (ours["peak"] > 0)).sum() >= _AGREEING_FOR_EACH_GARBLED * (~is_same).sum())


def _agree(ours: np.ndarray, theirs: np.ndarray) -> bool:
    """Whether seconds that line up share some sound, and first differ only where one is damaged."""
    ours, theirs = ours[: len(theirs)], theirs[: len(ours)]
    is_same = ours == theirs
    if not (is_same & (ours["peak"] > 0)).any():
        return False
    first = is_same.argmin()
    return bool(is_same[first] or ours[first]["flat"] != theirs[first]["flat"])


def _describe(seconds: Samples) -> bytes:
    """Takes samples by (second, frame, channel)."""
    count, _, channels = seconds.shape
    samples, thinned = seconds.reshape(count, -1), to_floats(seconds[:, ::_THINNING]).reshape(count, -1)
    # Each byte says whether any of eight neighbours differs from the next.
    changes = np.packbits(thinned[:, 1:] != thinned[:, :-1], axis=1)
    flats = (changes == 0).sum(axis=1).tolist()
    packed = []
    for second, thin, highest, flat in zip(
        samples, thinned, samples.argmax(axis=1).tolist(), flats, strict=True
    ):
        peak = zlib.crc32(to_floats(second[highest : highest + _PEAK_SAMPLES]).data) * (
            flat < changes.shape[1]
        )
        packed.append(
            _PACKED.pack(highest // channels, peak, zlib.crc32(thin.tobytes()) % 2**16, min(flat, 2**16 - 1))
        )
    return b"".join(packed)
