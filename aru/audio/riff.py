"""The chunks of a WAV, for what decoders leave out: GUANO, wrong lengths, and streams with no end."""

import re
import struct
from collections.abc import Callable

from aru.audio.samples import AudioFormat, Encoding

# Gives fewer bytes than asked for only at the end.
ReadBytes = Callable[[int], bytes]

# Editors leave tags and padding after the last chunk; more than this is likely to be audio.
_MAX_STRAY_BYTES = 4_096
_UNKNOWN_SIZE = 0xFFFF_FFFF
_MAX_CHUNK_BYTES = 2**23
_KEPT_CHUNKS = (b"fmt ", b"ds64", b"guan", b"wamd", b"bext", b"LIST")
_PCM, _FLOAT, _EXTENSIBLE = 1, 3, 0xFFFE
_STANDARD_GUID_END = bytes.fromhex("000000001000800000aa00389b71")


class OtherCodecError(ValueError):
    """The header may be valid, but its samples are not packed PCM or float."""


def starts_wav(read: ReadBytes) -> bool:
    head = read(12)
    return head[:4] in (b"RIFF", b"RF64") and head[8:] == b"WAVE"


def read_chunks(read: ReadBytes) -> tuple[dict[bytes, bytes], int | None]:
    """The useful chunks up to the audio, and the audio's size in bytes: None if no audio follows."""
    chunks: dict[bytes, bytes] = {}
    while re.fullmatch(rb"[\w ]{4}.{4}", head := read(8), re.DOTALL):
        name, size = struct.unpack("<4sI", head)
        if name == b"data":
            is_long = size == _UNKNOWN_SIZE and b"ds64" in chunks
            return chunks, int.from_bytes(chunks[b"ds64"][8:16], "little") if is_long else size
        # Audio, or a second WAV, can pass for a chunk's name. It must not be skipped as one.
        if size > _MAX_CHUNK_BYTES or name == b"RIFF":
            break
        content = read(size + size % 2)[:size]
        # Other lists hold cue labels, not the recorder's comment.
        if name in _KEPT_CHUNKS and (name != b"LIST" or content.startswith(b"INFO")):
            chunks.setdefault(name, content)
    return chunks, None


def runs_on(read: ReadBytes) -> bool:
    """Whether so much follows the last chunk that the header must have left audio out."""
    return len(read(_MAX_STRAY_BYTES + 1)) > _MAX_STRAY_BYTES


def is_placeholder(size: int) -> bool:
    """Whether a size only stands for "unknown": 0, or about 2 GiB (arecord, SoX) or 4 GiB (FFmpeg)."""
    return size == 0 or 2**31 - 2**16 <= size <= 2**31 or 2**32 - 2**16 <= size < 2**32


def parse_format(content: bytes) -> AudioFormat:
    if len(content) < 16:
        raise ValueError("its header gives no format")
    tag, channels, rate_hz, _, frame_bytes, bits = struct.unpack_from("<HHIIHH", content)
    if tag == _EXTENSIBLE and content[26:40] == _STANDARD_GUID_END:
        tag = int.from_bytes(content[24:26], "little")
    for encoding in Encoding:
        if (_tag(encoding), encoding.width_bytes) == (tag, -(-bits // 8)):
            audio = AudioFormat(rate_hz, channels, encoding)
            if audio.frame_bytes == frame_bytes:
                return audio
    raise OtherCodecError("its samples are not packed PCM or float")


def header(audio: AudioFormat, guano: bytes, data_bytes: int | None) -> bytes:
    """All that comes before the samples. With no size, readers take the audio to the end of the file."""
    fields = (audio.channels, audio.rate_hz, audio.bytes_per_s, audio.frame_bytes)
    fmt = struct.pack("<HHIIHH", _tag(audio.encoding), *fields, 8 * audio.encoding.width_bytes)
    if audio.encoding.is_float:
        frames = (data_bytes or 0) // audio.frame_bytes
        chunks = _chunk(b"fmt ", fmt + bytes(2)) + _chunk(b"fact", struct.pack("<I", frames))
    else:
        chunks = _chunk(b"fmt ", fmt)
    return _head(chunks + _chunk(b"guan", guano), data_bytes)


def _head(chunks: bytes, data_bytes: int | None) -> bytes:
    body = b"WAVE" + chunks + b"data"
    if data_bytes is None:
        riff_bytes = data_bytes = _UNKNOWN_SIZE
    else:
        riff_bytes = len(body) + 4 + data_bytes + data_bytes % 2
    return b"RIFF" + struct.pack("<I", riff_bytes) + body + struct.pack("<I", data_bytes)


def _chunk(name: bytes, content: bytes) -> bytes:
    return struct.pack("<4sI", name, len(content)) + content + bytes(len(content) % 2)


def _tag(encoding: Encoding) -> int:
    return _FLOAT if encoding.is_float else _PCM
