"""Clips: a source's own samples, streamed to disk, with GUANO."""

import itertools
import os
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Self

import soundfile

from aru.audio import riff
from aru.audio.samples import AudioFormat, Encoding, Samples
from aru.audio.windows import HOP_S
from aru.output import disk, guano, text

OPEN_SUFFIX = ".wav.part"
# Room in the header for the length, the muted time and the label, which are known only at the end.
_SPARE_GUANO_BYTES = 32 + guano.MAX_LABEL_BYTES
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
    def create(cls, stem: Path, audio: AudioFormat, fields: guano.Fields) -> Self:
        """Takes a name that no clip has. Only the last folder is made: any other has gone with its drive."""
        stem.parent.mkdir(exist_ok=True)
        _, name = free_name(stem)
        part, size = Path(name + OPEN_SUFFIX), len(guano.encode(fields))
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

    @property
    def fits_flac(self) -> bool:
        audio = self.audio
        in_range = audio.channels <= _FLAC_MAX_CHANNELS and audio.rate_hz <= _FLAC_MAX_RATE_HZ
        return in_range and audio.encoding in _FLAC_SUBTYPES

    def path(self, suffix: str) -> Path:
        return finished_path(self.part, suffix)

    def write(self, samples: Samples) -> None:
        self._data_bytes += self._file.write(self.audio.encode(samples))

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
        """In a clip that was cut off, the header may count muted hops that never reached the disk."""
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
        """From the sealed WAV, since a FLAC that was cut short is hard to mend."""
        audio = self.audio
        layout = (audio.rate_hz, audio.channels, _FLAC_SUBTYPES[audio.encoding])
        with self.path(".flac").open("w+b") as file:
            try:
                with soundfile.SoundFile(file.fileno(), "w", *layout, format="FLAC", closefd=False) as flac:
                    flac.comment = guano.encode(self.fields).decode()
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


def free_name(stem: Path, first_copy: int = 1) -> tuple[int, str]:
    """The first of STEM, STEM_2 and so on that no clip has, with its number."""
    names = ((copy, f"{stem}_{copy}" if copy > 1 else str(stem)) for copy in itertools.count(first_copy))
    suffixes = (".wav", ".flac", OPEN_SUFFIX)
    return next(each for each in names if not any(os.path.lexists(each[1] + suffix) for suffix in suffixes))


def finished_path(part: Path, suffix: str) -> Path:
    return part.with_name(part.name.removesuffix(OPEN_SUFFIX) + suffix)


def release(part: Path, finished: Path) -> None:
    """The last step, once the clip has its row. Until then the open file marks the work as unfinished."""
    if finished.suffix == ".wav":
        part.rename(finished)
    else:
        part.unlink()
