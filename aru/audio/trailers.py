"""What may lie before and after the audio in a file. FFmpeg passes over damage there without a word."""

import os
import re
from functools import partial
from typing import BinaryIO

_MP4_BOXES = (b"moov", b"free", b"skip", b"udta", b"uuid", b"meta", b"mfra", b"wide")
_OGG_HEADER_BYTES = 27
# The last packet can begin on one page and end on the next, and a cut leaves part of a third.
_LAST_OGG_PAGES = 3


def unexplained_bytes(file: BinaryIO, position: int) -> int:
    """How much from here on is neither zeros, nor tags, nor the container's own."""
    for _ in range(_LAST_OGG_PAGES):
        position += _ogg_page_bytes(_read(file, position, _OGG_HEADER_BYTES + 255))
    while size_bytes := _trailer_bytes(_read(file, position, 16)):
        position += size_bytes
    file.seek(position)
    return sum(len(data) - data.count(0) for data in iter(partial(file.read, 2**20), b""))


def starts_intact(file: BinaryIO, container: str, first_packet: int) -> bool:
    """Whether only whole headers come before the first packet, so that no sound has been lost there."""
    here, position = file.tell(), 0
    if container == "flac":
        position, is_last = _trailer_bytes(_read(file, 0, 16)) + len(b"fLaC"), False
        while not is_last and len(head := _read(file, position, 4)) == 4:
            position, is_last = position + 4 + int.from_bytes(head[1:]), head[0] > 127
    while container == "ogg" and position < first_packet:
        head = _read(file, position, _OGG_HEADER_BYTES + 255)
        if not (size_bytes := _ogg_page_bytes(head[:5] + b"\0" + head[6:])):
            break
        position += size_bytes
    file.seek(here)
    return container not in ("flac", "ogg") or position >= first_packet


def end_of_data(file: BinaryIO) -> int:
    """Where the file would end without any zeros at its end."""
    here, end, data = file.tell(), file.seek(0, os.SEEK_END), b""
    while end and not data:
        start = max(0, end - 2**16)
        data, end = _read(file, start, end - start).rstrip(b"\0"), start
    file.seek(here)
    return end + len(data)


def _read(file: BinaryIO, position: int, size_bytes: int) -> bytes:
    file.seek(position)
    return file.read(size_bytes)


def _ogg_page_bytes(head: bytes) -> int:
    """The size of the Ogg page that starts here. 0 if there is none, or if it begins another stream."""
    if len(head) < _OGG_HEADER_BYTES or not re.match(rb"OggS\0[\0\x01\x04\x05]", head):
        return 0
    segments = head[_OGG_HEADER_BYTES - 1]
    return _OGG_HEADER_BYTES + segments + sum(head[_OGG_HEADER_BYTES:][:segments])


def _trailer_bytes(head: bytes) -> int:
    """The size of the tag or index that starts here, or 0 if there is none."""
    if head[4:8] in _MP4_BOXES:
        return int.from_bytes(head[:4])
    if head[:4] in (b"pakt", b"info"):  # Chunks of CAF.
        return 12 + int.from_bytes(head[8:12])
    if head[:4].upper() == b"ID3 ":  # A chunk of AIFF.
        return 8 + int.from_bytes(head[4:8])
    if head.startswith(b"ID3"):
        return 10 + sum(byte << 7 * place for place, byte in enumerate(reversed(head[6:10])))
    if head.startswith(b"APETAGEX"):
        return 32 + int.from_bytes(head[12:16], "little")
    return 0
