"""What libsndfile decodes: everything but plain WAV."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

import numpy as np
import soundfile

from aru.audio.native import without_native_messages
from aru.audio.samples import AudioFormat, Encoding, Samples
from aru.audio.wav import Mended

# What holds each of libsndfile's subtypes exactly. The rest are lossy, and decode to floats.
_SUBTYPES = {
    Encoding.PCM_8: ("PCM_U8", "PCM_S8", "DPCM_8"),
    Encoding.PCM_16: ("PCM_16", "DPCM_16", "ALAC_16", "ULAW", "ALAW", "IMA_ADPCM", "MS_ADPCM", "GSM610"),
    Encoding.PCM_24: ("PCM_24", "ALAC_20", "ALAC_24"),
    Encoding.PCM_32: ("PCM_32", "ALAC_32"),
    Encoding.DOUBLE: ("DOUBLE",),
}
_ENCODINGS = {subtype: encoding for encoding, subtypes in _SUBTYPES.items() for subtype in subtypes}
# libsndfile words this as a missing file, but gives it for a .mp3 that is not one.
_BAD_FILE = 7
_UNKNOWN_FRAMES = 2**63 - 1


class _ForwardFile(soundfile.SoundFile):  # type: ignore[misc]
    def seekable(self) -> bool:
        """soundfile would seek after every read, which is slow in FLAC and changes the samples of MP3."""
        return False


class Decoded:
    def __init__(self, path: Path, sound: _ForwardFile, stand_in: Mended | None) -> None:
        self._path = path
        self._sound = sound
        self._stand_in = stand_in
        encoding = _ENCODINGS.get(sound.subtype, Encoding.FLOAT)
        self.audio = AudioFormat(sound.samplerate, sound.channels, encoding)
        self.comment: str = sound.comment
        self.frames: int | None = None if sound.frames == _UNKNOWN_FRAMES else sound.frames
        # Known once the blocks have been read.
        self.is_cut_short = False

    def blocks(self) -> Iterator[Samples]:
        """Raises ValueError where the file is damaged, after giving all that came before."""
        frames = 0
        while True:
            block = np.empty((self.audio.block_frames, self.audio.channels), self.audio.encoding.dtype)
            try:
                block = self._sound.read(out=block)
            except soundfile.LibsndfileError as error:
                if salvaged := self._sound.tell() - frames:
                    yield block[:salvaged]
                if self._has_its_end():
                    raise _in_plain_words(error) from error
                self.is_cut_short = True
                return
            if self._stand_in and self._stand_in.error:
                raise self._stand_in.error
            if not len(block):
                # An MP3's length may be only an estimate.
                self.is_cut_short = frames < (self.frames or 0) and self._sound.format != "MP3"
                return
            frames += len(block)
            yield block

    def _has_its_end(self) -> bool:
        try:
            with soundfile.SoundFile(_name(self._path)) as sound:
                sound.seek(sound.frames - 1)
                return len(sound.read(1)) == 1
        except soundfile.LibsndfileError:
            return False


@contextmanager
def open_decoded(path: Path, stand_in: Mended | None = None) -> Iterator[Decoded]:
    """Raises ValueError if it is not audio. A stand-in is read instead of the file."""
    try:
        # The MP3 decoder prints its own notes on a bad file.
        with without_native_messages() if path.suffix.lower() == ".mp3" else nullcontext():
            sound = _ForwardFile(_name(path) if stand_in is None else stand_in)
    except soundfile.LibsndfileError as error:
        raise _in_plain_words(error) from error
    except TypeError as error:
        raise ValueError("it has no header") from error
    with sound:
        yield Decoded(path, sound, stand_in)


def _name(path: Path) -> str | bytes:
    """soundfile cannot encode every name that a POSIX system allows."""
    return str(path) if sys.platform == "win32" else os.fsencode(path)


def _in_plain_words(error: soundfile.LibsndfileError) -> ValueError:
    if error.code == _BAD_FILE:
        return ValueError("Format not recognised")
    return ValueError(error.error_string.removeprefix("Error : ").rstrip(". "))
