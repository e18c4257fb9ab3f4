"""How much time is missing where a compressed file is damaged, so that what follows keeps its true time."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import av

# Each packet with its sound, or with None if it is damaged.
Packets = Iterator[tuple[Any, list[av.AudioFrame] | None]]
# Each packet's sound, after the number of frames that are missing before it.
PlacedSounds = Iterator[tuple[int, list[av.AudioFrame]]]

# The mean bit rate is known this far ahead, which is about ten seconds.
_PACKETS_AHEAD = 400
# A packet of MP3 can draw on this much of those before it, and just after a hole gives a burst of noise.
_RESERVOIR_BYTES = 511
_TAGS = (b"ID3", b"TAG", b"APETAGEX", b"LYRICS")


class HoleFinder:
    """Finds holes from the times that the container gives its packets."""

    # Containers round their times, and codecs overlap their packets.
    _jitter_s = 0.1

    def __init__(self, rate_hz: int, starts_intact: Callable[[int], bool] = bool) -> None:
        self._rate_hz, self._starts_intact = rate_hz, starts_intact
        # Whether the last packets were damaged.
        self.is_in_damage = False

    def place(self, packets: Packets) -> PlacedSounds:
        expected, is_first = 0, True
        for packet, sounds in packets:
            if sounds:
                start = self._start_of(packet, sounds[0])
                # This is negative where a second file was joined to the first.
                missing = 0 if start is None else start - expected
                expected += missing + sum(sound.samples for sound in sounds)
                is_hole = missing > (0 if self.is_in_damage else self._jitter_s * self._rate_hz)
                # A piece that was cut from a longer file keeps its times, and has lost nothing.
                is_piece = (
                    is_hole and is_first and not self.is_in_damage and self._starts_intact(packet.pos or 0)
                )
                yield missing if is_hole and not is_piece else 0, sounds
                self.is_in_damage = is_first = False
            elif sounds is None:
                self.is_in_damage = True

    def _start_of(self, packet: Any, sound: av.AudioFrame) -> int | None:
        return None if sound.time is None else round(sound.time * self._rate_hz)


class _ByFlacNumbers(HoleFinder):
    """Near damage FFmpeg gives FLAC no times, but each packet's header holds its number."""

    _jitter_s = 0
    _block_frames = 0

    def _start_of(self, packet: Any, sound: av.AudioFrame) -> int | None:
        if len(header := bytes(packet)[:11]) < 5:
            return None
        # The number is coded as in UTF-8: leading ones count its bytes, and each later byte adds six bits.
        size = 8 - (header[4] ^ 0xFF).bit_length()
        number = header[4] & 0x7F >> size
        for byte in header[5 : 4 + size]:
            number = number << 6 | byte & 0x3F
        # Only a file's last block is shorter than the rest.
        self._block_frames = max(sound.samples, self._block_frames if number else 0)
        counts_frames = header[1] & 1
        return number if counts_frames else number * self._block_frames


class _Piece(NamedTuple):
    """An undamaged packet, and what was lost before it."""

    lost_bytes: int
    size_bytes: int
    sounds: list[av.AudioFrame]


class _ByBitRate(HoleFinder):
    """An MP3 holds no times. A hole is taken to have the mean bit rate of the sound around it."""

    def __init__(self, rate_hz: int, starts_with_zeros: bool) -> None:
        super().__init__(rate_hz)
        self._starts_with_zeros = starts_with_zeros

    def place(self, packets: Packets) -> PlacedSounds:
        good_bytes = good_packets = 0
        pieces = self._pieces(packets)
        while batch := list(itertools.islice(pieces, _PACKETS_AHEAD)):
            good_bytes += sum(piece.size_bytes for piece in batch)
            good_packets += len(batch)
            packet_frames = max(piece.sounds[0].samples for piece in batch)
            for lost_bytes, _, sounds in batch:
                yield round(lost_bytes * good_packets / good_bytes) * packet_frames, sounds

    def _pieces(self, packets: Packets) -> Iterator[_Piece]:
        lost_bytes, spoilt_bytes, is_in_tag = 0, 0, False
        for index, (packet, sounds) in enumerate(packets):
            data = bytes(packet)
            if not index and self._starts_with_zeros:
                lost_bytes = packet.pos or 0
            # FFmpeg puts all that it cannot read at the head of the next packet, which is then lost too.
            if sounds is None or data.startswith(b"\0"):
                is_in_tag = data.startswith(_TAGS) or (is_in_tag and sounds is None)
                if not is_in_tag:
                    lost_bytes, spoilt_bytes, self.is_in_damage = (
                        lost_bytes + len(data),
                        _RESERVOIR_BYTES,
                        True,
                    )
            elif spoilt_bytes > 0:
                lost_bytes, spoilt_bytes = lost_bytes + len(data), spoilt_bytes - len(data)
            elif sounds:
                yield _Piece(lost_bytes, len(data), sounds)
                lost_bytes, self.is_in_damage, is_in_tag = 0, False, False


def hole_finder(
    container: str, rate_hz: int, starts_with_zeros: bool, starts_intact: Callable[[int], bool]
) -> HoleFinder:
    if container == "mp3":
        return _ByBitRate(rate_hz, starts_with_zeros)
    return (_ByFlacNumbers if container == "flac" else HoleFinder)(rate_hz, starts_intact)
