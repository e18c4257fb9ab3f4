"""Pictures and playable copies of clips. A page may show and play local files, but cannot read them."""

import io
from collections.abc import Collection, Iterable, Sequence
from enum import IntEnum
from pathlib import Path

import numpy as np
import soundfile
import soxr
from PIL import Image

from aru.audio.files import open_file
from aru.audio.samples import AudioFormat, Encoding, to_floats
from aru.errors import AruError
from aru.report.drawn import WindowToMark
from aru.report.spectrogram import spectrogram
from aru.results import disk
from aru.results.notes import Notes
from aru.survey.records import Finding

PICTURES = "spectrograms"
# Hidden, so that no search for recordings finds them.
COPIES = ".playable"
_COPY_RATE_HZ = 48_000
_LOUDEST, _MAX_GAIN = 0.9, 1_000
_PLAYABLE_ENCODINGS = (Encoding.PCM_8, Encoding.PCM_16, Encoding.PCM_24, Encoding.FLOAT)


class Preview(IntEnum):
    NONE = 0
    PICTURE = 1
    PICTURE_AND_COPY = 2


def choose(findings: Sequence[Finding], count: int) -> list[Finding]:
    """The findings with the highest and lowest scores, which is where a review starts."""
    ranked = sorted((finding for finding in findings if finding.clip), key=lambda each: -each.score)
    return (
        ranked if count >= len(ranked) else ranked[: count - count // 2] + ranked[len(ranked) - count // 2 :]
    )


def make_previews(findings: Iterable[Finding | WindowToMark], out: Path, notes: Notes) -> dict[str, Preview]:
    """Make the previews, and say which each id has. An earlier report's stay unless their clips changed."""
    previews = {}
    for finding in findings:
        picture, copy = out / PICTURES / f"{finding.id}.jpg", out / COPIES / f"{finding.id}.wav"
        try:
            if not _is_current(picture, finding) or (isinstance(finding, WindowToMark) and not copy.exists()):
                _make(finding, picture, copy)
            previews[finding.id] = Preview.PICTURE_AND_COPY if copy.exists() else Preview.PICTURE
        except AruError as error:
            notes.add("Clips that could not be read", error)
    return previews


def delete_other_previews(previews: Collection[str], out: Path) -> None:
    """A clip that was deleted or cut again must leave nothing of its sound behind."""
    for path in (*out.glob(f"{PICTURES}/*.jpg"), *out.glob(f"{COPIES}/*.wav")):
        if path.stem not in previews:
            path.unlink()


def _clip_path(finding: Finding | WindowToMark) -> Path:
    assert finding.clip
    return finding.folder / ((isinstance(finding, WindowToMark) and finding.context) or finding.clip.name)


def _is_current(picture: Path, finding: Finding | WindowToMark) -> bool:
    """Whether the picture is newer than its clip. A clip that is cut again may keep its id."""
    return picture.exists() and picture.stat().st_mtime >= _clip_path(finding).stat().st_mtime


def _make(finding: Finding | WindowToMark, picture: Path, copy: Path) -> None:
    assert finding.clip
    with open_file(_clip_path(finding)) as source:
        audio = source.format
        channel = finding.clip.channel and min(finding.clip.channel, audio.channels)
        wanted = slice(channel - 1, channel) if channel else slice(None)
        sound = np.concatenate([to_floats(block[:, wanted]) for block in source.blocks])
    sound = np.clip(np.nan_to_num(sound), -1, 1)
    copy.unlink(missing_ok=True)
    if isinstance(finding, WindowToMark):
        # A page on disk can turn sound down but not up, so the copy is as loud as it can be.
        sound = sound - sound.mean(axis=0)
        loudest = sound * (_LOUDEST / max(np.abs(sound).max(), _LOUDEST / _MAX_GAIN))
        _write_copy(loudest if audio.channels <= 2 else loudest.mean(axis=1), audio.rate_hz, copy)
    elif not _is_playable(audio):
        _write_copy(sound.mean(axis=1), audio.rate_hz, copy)
    jpeg = io.BytesIO()
    darkest = np.minimum.reduce([spectrogram(mono, audio.rate_hz) for mono in sound.T])
    Image.fromarray(darkest).save(jpeg, "JPEG", quality=70)
    disk.replace_bytes(picture, jpeg.getvalue())


def _write_copy(sound: np.ndarray, rate_hz: int, path: Path) -> None:
    wav, samples = io.BytesIO(), np.clip(soxr.resample(sound, rate_hz, _COPY_RATE_HZ), -1, 1)
    soundfile.write(wav, samples, _COPY_RATE_HZ, "PCM_16", format="WAV")
    disk.replace_bytes(path, wav.getvalue())


def _is_playable(audio: AudioFormat) -> bool:
    """Whether every browser can play it. This errs towards no, since browsers differ."""
    return audio.encoding in _PLAYABLE_ENCODINGS and audio.channels <= 2 and 8_000 <= audio.rate_hz <= 96_000
