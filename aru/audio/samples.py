"""How samples are held in memory and laid out in a WAV, with no loss either way."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aru.audio.windows import Floats
from aru.errors import AruError

# Frames by channels. Integers fill their type from the top, as libsndfile gives them.
Samples = NDArray[Any]

MIN_RATE_HZ = 1_000
MAX_RATE_HZ = 2_000_000
MAX_CHANNELS = 1_024
# At a higher rate of bytes, a minute would not fit in a WAV's 4 GB.
MAX_BYTES_PER_S = 64_000_000
_BLOCK_S = 20
_MAX_BLOCK_SAMPLES = 2**21


class Encoding(Enum):
    PCM_8 = (1, "int16")
    PCM_16 = (2, "int16")
    PCM_24 = (3, "int32")
    PCM_32 = (4, "int32")
    FLOAT = (4, "float32")
    DOUBLE = (8, "float64")

    def __init__(self, width_bytes: int, dtype: str) -> None:
        self.width_bytes = width_bytes
        self.dtype = np.dtype(dtype)
        self.is_float = self.dtype.kind == "f"


@dataclass(frozen=True, slots=True)
class AudioFormat:
    rate_hz: int
    channels: int
    encoding: Encoding

    def __post_init__(self) -> None:
        in_range = MIN_RATE_HZ <= self.rate_hz <= MAX_RATE_HZ and 1 <= self.channels <= MAX_CHANNELS
        if not in_range or self.bytes_per_s > MAX_BYTES_PER_S:
            raise ValueError(
                f"it claims {self.channels} channels at {self.rate_hz} Hz, and the limits are 1 to "
                f"{MAX_CHANNELS} channels, {MIN_RATE_HZ} to {MAX_RATE_HZ} Hz, and "
                f"{MAX_BYTES_PER_S // 10**6} MB/s"
            )

    @property
    def frame_bytes(self) -> int:
        return self.channels * self.encoding.width_bytes

    @property
    def bytes_per_s(self) -> int:
        return self.frame_bytes * self.rate_hz

    @property
    def block_frames(self) -> int:
        """How much of a file to read at a time."""
        return min(_BLOCK_S * self.rate_hz, _MAX_BLOCK_SAMPLES // self.channels)

    def silence(self, frames: int) -> Iterator[Samples]:
        for done in range(0, frames, self.block_frames):
            yield np.zeros((min(self.block_frames, frames - done), self.channels), self.encoding.dtype)

    def encode(self, samples: Samples) -> bytes:
        if self.encoding is Encoding.PCM_8:
            return ((samples >> 8) + 128).astype(np.uint8).tobytes()
        if self.encoding is Encoding.PCM_24:
            return np.ascontiguousarray(samples).view(np.uint8).reshape(-1, 4)[:, 1:].tobytes()
        return samples.tobytes()

    def decode(self, data: bytes) -> Samples:
        samples: Samples
        if self.encoding is Encoding.PCM_8:
            samples = (np.frombuffer(data, np.uint8).astype(np.int16) - 128) << 8
        elif self.encoding is Encoding.PCM_24:
            # Read each sample along with the byte before it, then clear that byte.
            samples = np.ndarray(len(data) // 3, np.int32, b"\0" + data, strides=3) & ~0xFF
        else:
            samples = np.frombuffer(data, self.encoding.dtype)
        return samples.reshape(-1, self.channels)


def channel_of(block: Samples, channel: int, source_name: str) -> Floats:
    """One channel of a block, as floats. Channels count from 1."""
    check_channel(channel, block.shape[1], source_name)
    return to_floats(block[:, channel - 1])


def check_channel(channel: int, channels: int, source_name: str) -> None:
    if not 1 <= channel <= channels:
        raise AruError(f"{source_name} has no channel {channel}. Choose a channel from 1 to {channels}.")


def to_pcm16(floats: Samples) -> Samples:
    return np.asarray(np.rint(np.nan_to_num(floats) * 2**15).clip(-(2**15), 2**15 - 1), np.int16)


def full_scale(samples: Samples) -> float:
    return 2.0 ** (8 * samples.itemsize - 1) if samples.dtype.kind == "i" else 1.0


def to_floats(samples: Samples) -> Floats:
    """The same sound with full scale at 1."""
    if samples.dtype.kind == "i":
        floats = samples.astype(np.float32)
        floats *= 1 / full_scale(samples)
        return floats
    with np.errstate(over="ignore", invalid="ignore"):
        return samples.astype(np.float32, copy=False)
