"""Clips: a source's own samples, streamed to disk, with GUANO."""

import itertools
import os
import re
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path, PurePath
from typing import BinaryIO, Self

import soundfile

from aru import text
from aru.audio import riff
from aru.audio.samples import AudioFormat, Encoding, Samples
from aru.audio.windows import HOP_S
from aru.results import disk, guano
from aru.results.records import AUDIT_LABEL, Detection, Recording

OPEN_SUFFIX = ".wav.part"
# Room for what is known only at the end, such as the label, and for a site that is named later.
_SPARE_GUANO_BYTES = 256 + guano.MAX_LABEL_BYTES
_MAX_HEADER_BYTES = 2**14
# The size of the GUANO and what leads up to it, in a WAV's chunk or a FLAC's comment.
_GUANO_START = re.compile(rb"guan(....)|(....)comment=", re.DOTALL | re.IGNORECASE)
_MAX_NAME_CHARACTERS = 50
_WINDOWS_DEVICES = re.compile(r"con|prn|aux|nul|(com|lpt)[\d¹²³]", re.IGNORECASE)
_FLAC_SUBTYPES = {Encoding.PCM_8: "PCM_S8", Encoding.PCM_16: "PCM_16", Encoding.PCM_24: "PCM_24"}
_FLAC_MAX_CHANNELS = 8
_FLAC_MAX_RATE_HZ = 655_350


@dataclass
class OpenClip:
    """NAME.wav.part, on its way to being NAME.wav or NAME.flac.

    The metadata comes first and the audio last, under a header that claims no length, so a clip whose writer
    was killed still plays and still says where it came from.
    """

    part: Path
    audio: AudioFormat
    fields: guano.Fields
    _file: BinaryIO
    _guano_bytes: int
    _data_bytes: int = 0

    @classmethod
    def create(cls, part: Path, audio: AudioFormat, fields: guano.Fields) -> Self:
        size = len(guano.encode(fields))
        clip = cls(part, audio, fields, part.open("x+b"), size + size % 2 + _SPARE_GUANO_BYTES)
        clip._write_header(None)
        return clip

    @classmethod
    def reopen(cls, part: Path, file: BinaryIO) -> Self:
        """Take up a clip that was left open. Raises KeyError or ValueError if its header is not whole."""
        chunks, size = riff.read_chunks(file.read) if riff.starts_wav(file.read) else ({}, None)
        if size is None:
            raise ValueError("the header is incomplete")
        audio = riff.parse_format(chunks[b"fmt "])
        start = file.tell()
        size = min(size, file.seek(0, os.SEEK_END) - start)
        size -= size % audio.frame_bytes
        file.truncate(start + size)
        return cls(part, audio, guano.decode(chunks[b"guan"]), file, len(chunks[b"guan"]), size)

    @property
    def length_s(self) -> float:
        return self._data_bytes / self.audio.bytes_per_s

    def path(self, suffix: str) -> Path:
        return self.part.with_name(self.part.name.removesuffix(OPEN_SUFFIX) + suffix)

    def write(self, samples: Samples) -> None:
        is_as_stored = samples.flags.c_contiguous and samples.itemsize == self.audio.encoding.width_bytes
        self._data_bytes += self._file.write(samples.data if is_as_stored else self.audio.encode(samples))

    def update(self, fields: guano.Fields) -> None:
        if (merged := {**self.fields, **fields}) != self.fields:
            self.fields = merged
            self._write_header(None)

    def seal(self) -> None:
        self.fields = {**self.fields, "Length": text.seconds(self.length_s)}
        self._write_header(self._data_bytes)
        self._file.write(bytes(self._data_bytes % 2))
        self._file.flush()

    def recount_muted(self) -> None:
        """Lower the header's muted time to the silence that is there.

        A clip that was cut off may count muted hops that never reached the disk.
        """
        if claimed_s := float(self.fields.get("ARU|Muted", 0)):
            self.update({"ARU|Muted": text.seconds(min(claimed_s, self._silent_s()))})

    def _silent_s(self) -> float:
        audio, silent_frames = self.audio, 0
        self._file.seek(-self._data_bytes, os.SEEK_END)
        edges = (int(hop * HOP_S * audio.rate_hz) for hop in itertools.count())
        for start, end in itertools.pairwise(edges):
            if not len(hop := audio.decode(self._file.read((end - start) * audio.frame_bytes))):
                break
            # At an odd rate, the hop's true edges may lie a frame away.
            silent_frames += len(hop) * (not hop[1:-1].any())
        return silent_frames / audio.rate_hz

    def write_flac(self, durable: bool) -> None:
        """Make the FLAC from the sealed WAV. It is not streamed, since one cut short is hard to mend."""
        audio = self.audio
        layout = (audio.rate_hz, audio.channels, _FLAC_SUBTYPES[audio.encoding])
        with self.path(".flac").open("w+b") as file:
            try:
                with soundfile.SoundFile(file.fileno(), "w", *layout, format="FLAC", closefd=False) as flac:
                    flac.comment = guano.encode(self.fields).ljust(self._guano_bytes).decode()
                    self._file.seek(-self._data_bytes - self._data_bytes % 2, os.SEEK_END)
                    for done in range(0, self._data_bytes, audio.bytes_per_s):
                        size = min(audio.bytes_per_s, self._data_bytes - done)
                        flac.write(audio.decode(self._file.read(size)))
                # libsndfile keeps quiet about a write that fails as it closes.
                file.seek(0)
                with soundfile.SoundFile(file.fileno(), closefd=False) as flac:
                    flac.seek(self._data_bytes // audio.frame_bytes - 1)
                    flac.read(1)
            except (soundfile.LibsndfileError, AssertionError) as error:
                raise OSError(0, "the FLAC could not be finished", file.name) from error
            if durable:
                disk.sync(file)
                disk.sync_folder(self.part.parent)

    def sync(self) -> None:
        disk.sync(self._file)

    def close(self) -> None:
        """Let go of the file, finished or not."""
        self._file.close()

    def _write_header(self, data_bytes: int | None) -> None:
        self._file.seek(0)
        content = guano.encode(self.fields).ljust(self._guano_bytes)
        self._file.write(riff.header(self.audio, content, data_bytes))
        self._file.seek(0, os.SEEK_END)


def fits_flac(audio: AudioFormat) -> bool:
    in_range = audio.channels <= _FLAC_MAX_CHANNELS and audio.rate_hz <= _FLAC_MAX_RATE_HZ
    return in_range and audio.encoding in _FLAC_SUBTYPES


def read_guano(path: Path) -> guano.Fields:
    """The GUANO of a finished clip. Raises ValueError if it has none."""
    with path.open("rb") as file:
        return guano.decode(file.read(_seek_guano(file)))


def update_guano(path: Path, fields: guano.Fields) -> None:
    """Rewrite the GUANO in place, which risks no audio, and keeps the size by which marks know a clip.

    Raises ValueError if there is no room.
    """
    with path.open("r+b") as file:
        room_bytes = _seek_guano(file)
        if len(content := guano.encode(fields)) > room_bytes:
            raise ValueError("there is no room")
        file.write(content.ljust(room_bytes))


def _seek_guano(file: BinaryIO) -> int:
    """Move to the start of the GUANO, and give its size in bytes."""
    if not (match := _GUANO_START.search(file.read(_MAX_HEADER_BYTES))):
        raise ValueError("there is no GUANO")
    file.seek(match.end())
    size_bytes = int.from_bytes(match[1] or match[2], "little") - (0 if match[1] else len("comment="))
    if not 0 < size_bytes < _MAX_HEADER_BYTES:
        raise ValueError("the GUANO is damaged")
    return size_bytes


def clip_stem(recording: Recording, row: Detection, number: int) -> str:
    """A clip's path from the output folder, with no suffix.

    A folder for each day keeps folders small. `number` counts a run's clips.
    """
    home = (
        _safe(recording.place.site or recording.place.recorder[-_MAX_NAME_CHARACTERS:]).strip("_-")
        or "unnamed"
    )
    home = f"clips/{home}{'_' * bool(_WINDOWS_DEVICES.fullmatch(home))}"
    mark = f"_{AUDIT_LABEL}" * (row.label == AUDIT_LABEL)
    name = _safe(PurePath(recording.name).stem)
    if not row.timestamp:
        return f"{home}/undated/{name}_{row.start_s:08.1f}s{mark}"
    day, time = row.timestamp[:10], f"{datetime.fromisoformat(row.timestamp):%Y%m%d_%H%M%S}"
    if row.clock:
        # A recorder's own clock can step back, so its clips sort by number.
        return f"{home}/{day}/{_safe(recording.place.recorder)}_{recording.run:05}-{number:07}_{time}{mark}"
    return f"{home}/{day}/{time}_{name}{mark}"


def _safe(name: str) -> str:
    """The name made valid on exFAT and Windows, and never a way out of the folder."""
    return re.sub(r"[^\w+-]", "_", name)[:_MAX_NAME_CHARACTERS]
