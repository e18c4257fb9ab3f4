"""What FFmpeg decodes: everything but plain WAV. It goes on after damage, and gives silence for each hole."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, BinaryIO, TypeVar

import av
import numpy as np
from av.audio.plane import AudioPlane
from av.container import InputContainer

from aru.audio.holes import HoleFinder, Packets, hole_finder
from aru.audio.samples import AudioFormat, Encoding, Samples
from aru.audio.source import Compression, Portion
from aru.audio.trailers import end_of_data, starts_intact, unexplained_bytes

Item = TypeVar("Item")

MAX_LOST_HOURS = 24
# No playlists, with which a file could make FFmpeg open other files or addresses.
_CONTAINERS = "aac,aiff,amr,ape,asf,au,avi,caf,flac,matroska,mov,mp3,mpegts,ogg,sox,tta,w64,wav,wv"
# Containers in which only tags follow the sound. A WAV's chunks are checked before it gets here.
_ONLY_SOUND = ("aiff", "au", "caf", "flac", "mov", "mp3", "ogg", "w64", "wv")
# Containers that are a plain run of packets, in which zeros are never sound.
_UNINDEXED = ("aac", "flac", "mp3", "ogg")
# By FFmpeg's sample format, and then by the bits of it that are in use.
_ENCODINGS = {
    "u8": Encoding.PCM_8,
    "s16": Encoding.PCM_16,
    "s32": Encoding.PCM_32,
    "flt": Encoding.FLOAT,
    "dbl": Encoding.DOUBLE,
}
_NARROWER = {8: Encoding.PCM_8, 20: Encoding.PCM_24, 24: Encoding.PCM_24}
# Damage can pass for a few packets of another format. More than this is another recording.
_MAX_FOREIGN_PACKETS = 20
# Padding, and the rounding of a stated length, can come to this much.
_LENGTH_SLACK_S = 0.2
_MAX_STRAY_BYTES = 4_096
_PACKET_HEADER_BYTES = 512


class DecodedAudio:
    """A file that FFmpeg has opened: its format and tags, and its sound in blocks."""

    def __init__(self, file: BinaryIO, container: InputContainer, head: bytes) -> None:
        if not container.streams.audio or not container.streams.audio[0].codec_context:
            raise ValueError("it holds no sound in a known codec")
        self._file = file
        self._container = container
        self._starts_with_zeros = not any(head)
        self._kind = container.format.name.partition(",")[0]
        self._stream = stream = container.streams.audio[0]
        codec = stream.codec_context
        if not codec.format or codec.format.packed.name not in _ENCODINGS:
            raise ValueError("its header gives no format")
        # Otherwise a damaged packet of FLAC or WavPack is decoded as noise.
        if codec.name in ("flac", "wavpack"):
            codec.options = {"err_detect": "crccheck+explode"}
        if codec.name.startswith("adpcm") and codec.channels > 2:
            raise ValueError("programs differ on how to read ADPCM of more than two channels")
        # FFmpeg opens a big-endian WAV, but takes its samples for little-endian ones.
        self._is_swapped = head == b"RIFX" and codec.name.endswith("le")
        self._shape = (codec.sample_rate, codec.channels, codec.format.name)
        encoding = _NARROWER.get(_bits(codec), _ENCODINGS[codec.format.packed.name])
        self.audio = AudioFormat(codec.sample_rate, codec.channels, encoding)
        is_plain = codec.name.startswith(("pcm_s", "pcm_u", "pcm_f"))
        self.compression: Compression = (
            "none" if is_plain else "lossless" if codec.codec.lossless else "lossy"
        )
        self.tags = {key.lower(): text for key, text in (container.metadata | stream.metadata).items()}
        # The length as the header states it or FFmpeg guesses it, which may be far out. A part of an Ogg file
        # counts it from the start of the whole.
        ticks = (stream.duration or 0) - max(0, stream.start_time or 0) * (self._kind == "ogg")
        self.frames = round(ticks * (stream.time_base or 0) * codec.sample_rate) or None
        # These two are filled in as the blocks are read.
        self.holes: list[Portion] = []
        self.is_cut_short = False
        self._end_position = self._largest_packet_bytes = 0
        # An error is held back until the sound before it has been given.
        self._failure: OSError | ValueError | None = None

    def blocks(self) -> Iterator[Samples]:
        """The file's sound. Where it cannot go on, it raises ValueError after giving all that came before."""
        pieces, frames = [], 0
        for piece in self._until_failure(self._pieces()):
            pieces.append(piece)
            if (frames := frames + len(piece)) >= self.audio.block_frames:
                yield np.concatenate(pieces)
                pieces, frames = [], 0
        if pieces:
            yield np.concatenate(pieces)
        if self._failure:
            raise self._failure

    def _until_failure(self, items: Iterator[Item]) -> Iterator[Item]:
        try:
            yield from items
        except (OSError, ValueError) as error:
            self._failure = self._failure or error

    def _pieces(self) -> Iterator[Samples]:
        audio, frames, lost_frames = self.audio, 0, 0
        finder = hole_finder(
            self._kind, audio.rate_hz, self._starts_with_zeros, partial(starts_intact, self._file, self._kind)
        )
        for hole_frames, sounds in finder.place(self._until_failure(self._decoded())):
            if (lost_frames := lost_frames + hole_frames) > MAX_LOST_HOURS * 3_600 * audio.rate_hz:
                raise ValueError(f"its holes come to more than the limit of {MAX_LOST_HOURS} hours")
            if hole_frames:
                self.holes.append(Portion(frames, frames + hole_frames, "lost"))
                yield from audio.silence(hole_frames)
            frames += hole_frames + sum(sound.samples for sound in sounds)
            yield from (_samples(sound, audio) for sound in sounds)
        self._check_end(frames, finder)

    def _decoded(self) -> Packets:
        foreign_packets = 0
        for packet in self._packets():
            if self._is_swapped and packet.size:
                sample_bytes = self.audio.frame_bytes // self.audio.channels
                whole = np.frombuffer(packet, np.uint8, packet.size - packet.size % sample_bytes)
                whole[:] = whole.reshape(-1, sample_bytes)[:, ::-1].ravel()
            try:
                sounds = packet.decode()
            except av.FFmpegError:
                yield packet, None
                continue
            if any(
                (sound.rate, sound.layout.nb_channels, sound.format.name) != self._shape for sound in sounds
            ):
                if (foreign_packets := foreign_packets + 1) > _MAX_FOREIGN_PACKETS:
                    raise ValueError("a recording in another format is joined to it")
                yield packet, None
                continue
            if sounds and packet.size:
                foreign_packets = 0
                self._note_end(packet, sum(sound.samples for sound in sounds))
            yield packet, sounds

    def _note_end(self, packet: Any, frames: int) -> None:
        # A packet of FLAC also holds any rubbish that follows it, and sound takes no more room than this.
        size_bytes = min(packet.size, frames * self.audio.frame_bytes + _PACKET_HEADER_BYTES)
        self._largest_packet_bytes = max(self._largest_packet_bytes, size_bytes)
        if packet.pos is not None:
            # Ogg tells only where a packet's page begins.
            self._end_position = packet.pos + size_bytes * (self._kind != "ogg")

    def _packets(self) -> Iterator[Any]:
        """Every packet. FFmpeg gives up in a long hole, so it is asked again for as long as it advances."""
        position = None
        while True:
            try:
                yield from self._container.demux(self._stream)
                return
            except av.FFmpegError as error:
                if not isinstance(error, av.InvalidDataError) or position == self._file.tell():
                    raise ValueError("what follows is broken, or in another format") from error
                position = self._file.tell()

    def _check_end(self, frames: int, finder: HoleFinder) -> None:
        stated_s = (self.frames or 0) / self.audio.rate_hz
        if self._kind == "mp3":
            # An MP3's length may be only FFmpeg's guess, so it is cut short only if that length cannot fit.
            room_s = 8 * self._file.seek(0, os.SEEK_END) / (self._stream.bit_rate or 1)
            self.is_cut_short = finder.is_in_damage or stated_s > room_s + _LENGTH_SLACK_S
        else:
            self.is_cut_short = (
                finder.is_in_damage or stated_s > frames / self.audio.rate_hz + _LENGTH_SLACK_S
            )
        if self._kind not in _ONLY_SOUND or (self._kind == "mov" and len(self._container.streams) > 1):
            return
        stray_bytes = unexplained_bytes(self._file, self._end_position)
        if self._kind == "flac":
            # Splitters and some recorders state a wrong length, so only a broken end shows a cut.
            self.is_cut_short = finder.is_in_damage or (self.is_cut_short and stray_bytes > 0)
        # A file that was cut ends in part of a packet.
        spare_bytes = self._largest_packet_bytes * self.is_cut_short + _MAX_STRAY_BYTES
        if stray_bytes > spare_bytes:
            raise ValueError("what follows is broken, or in another format")


class _Reader:
    """A file whose bad seeks fail quietly. A damaged header causes them, and PyAV would print a traceback."""

    def __init__(self, file: BinaryIO) -> None:
        self.name, self.tell, self._file = file.name, file.tell, file
        self.end = file.seek(0, os.SEEK_END)
        file.seek(0)

    def read(self, size: int) -> bytes:
        return self._file.read(max(0, min(size, self.end - self._file.tell())))

    def seek(self, offset: int, whence: int) -> int:
        try:
            return self._file.seek(offset, whence)
        except OSError:
            return -1


@contextmanager
def open_decoded(file: BinaryIO, ignore_length: bool = False) -> Iterator[DecodedAudio]:
    """Open a file with FFmpeg, or raise ValueError if it is not audio.

    `ignore_length` is for a WAV whose header says too little.
    """
    file.seek(0)
    head = file.read(4)
    file.seek(0)
    options = {"format_whitelist": _CONTAINERS, "ignore_length": str(int(ignore_length))}
    try:
        container = av.open(
            reader := _Reader(file), "r", container_options=options, metadata_errors="replace"
        )
    except av.FFmpegError as error:
        raise ValueError("its format is unknown, or its header is damaged") from error
    with container:
        if container.format.name in _UNINDEXED:
            # FFmpeg would hold all of a tail of zeros in memory, waiting for the next packet.
            reader.end = end_of_data(file) + _MAX_STRAY_BYTES
        yield DecodedAudio(file, container, head)


def _bits(codec: av.AudioCodecContext) -> int:
    """The bits of each sample as it was recorded, or 0 if the codec does not say."""
    header = codec.extradata or b""
    if codec.name == "flac":
        return (int.from_bytes(header[12:14]) >> 4 & 0x1F) + 1
    if codec.name == "alac":
        return int.from_bytes(header[17:18])
    return 24 if codec.name.startswith("pcm_s24") else 0


def _samples(sound: av.AudioFrame, audio: AudioFormat) -> Samples:
    """A decoded frame as samples. PyAV 15's own `to_ndarray` crashes on eight channels."""
    is_unsigned = sound.format.bytes == 1
    dtype = np.dtype(np.uint8) if is_unsigned else audio.encoding.dtype
    plane: Callable[[int], Any] = partial(AudioPlane, sound)
    if sound.format.is_planar and audio.channels > 1:
        channels = [np.frombuffer(plane(index), dtype, sound.samples) for index in range(audio.channels)]
        samples = np.column_stack(channels)
    else:
        samples = np.frombuffer(plane(0), dtype, sound.samples * audio.channels)
    return audio.decode(samples.tobytes()) if is_unsigned else samples.reshape(-1, audio.channels)
