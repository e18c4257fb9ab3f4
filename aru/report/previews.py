"""Clips as pictures, and playable copies of them. page/spectrogram.js draws the same picture."""

import io
import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path

import numpy as np
import soundfile
import soxr
from numpy.typing import NDArray
from PIL import Image

from aru.audio.files import open_file
from aru.audio.samples import AudioFormat, Encoding, to_floats
from aru.audio.windows import Floats
from aru.errors import AruError, Notes
from aru.report.drawn import WindowToMark
from aru.results import disk
from aru.survey.records import PlacedDetection


@dataclass(frozen=True)
class PictureSettings:
    rate_hz: int = 24_000
    frame_samples: int = 256
    step_samples: int = 128
    max_columns: int = 900
    # Wind is often louder than any bird, so the lowest bins do not set the greys.
    rumble_bins: int = 4
    # White is the clip's median level, or this far under its peak if that is higher.
    max_range_db: float = 55
    # So that a clip of steady noise stays pale.
    min_range_db: float = 35


SETTINGS = PictureSettings()


def spectrogram(mono: Floats, rate_hz: int) -> NDArray[np.uint8]:
    """Grey levels, dark where loud, with half of the settings' rate at the top."""
    size = SETTINGS.frame_samples
    samples = np.pad(soxr.resample(mono, rate_hz, SETTINGS.rate_hz, "LQ"), size // 2)
    frames = np.lib.stride_tricks.sliding_window_view(samples, size)[:: SETTINGS.step_samples]
    # With a norm, NumPy stays in single precision, which is several times as fast.
    magnitudes = np.abs(np.fft.rfft(frames * np.hanning(size).astype(np.float32), norm="ortho"))[:, 1:]
    # Each column shows its loudest frame, so that a short call survives in a long clip.
    per_column = math.ceil(len(frames) / SETTINGS.max_columns)
    whole_columns = np.pad(magnitudes, ((0, -len(frames) % per_column), (0, 0)))
    levels_db = 20 * np.log10(whole_columns.reshape(-1, per_column, size // 2).max(axis=1) + 1e-9)
    above_rumble_db = levels_db[:, SETTINGS.rumble_bins :]
    peak_db = above_rumble_db.max()
    white_db = max(np.median(above_rumble_db), peak_db - SETTINGS.max_range_db)
    darkness = np.clip((levels_db - white_db) / max(peak_db - white_db, SETTINGS.min_range_db), 0, 1)
    return np.asarray(255 * (1 - darkness.T[::-1]), np.uint8)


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


def choose(detections: Sequence[PlacedDetection], count: int) -> list[PlacedDetection]:
    """The detections with the highest and lowest scores, which is where a review starts."""
    ranked = sorted(
        (detection for detection in detections if detection.clip), key=lambda wanted: -wanted.score
    )
    return (
        ranked if count >= len(ranked) else ranked[: count - count // 2] + ranked[len(ranked) - count // 2 :]
    )


def make_previews(
    detections: Iterable[PlacedDetection | WindowToMark], out: Path, notes: Notes
) -> dict[str, Preview]:
    """Make the previews, and say which each id has. An earlier report's stay unless their clips changed."""
    previews = {}
    for detection in detections:
        picture, copy = out / PICTURES / f"{detection.id}.jpg", out / COPIES / f"{detection.id}.wav"
        try:
            if not _is_current(picture, detection) or (
                isinstance(detection, WindowToMark) and not copy.exists()
            ):
                _make(detection, picture, copy)
            previews[detection.id] = Preview.PICTURE_AND_COPY if copy.exists() else Preview.PICTURE
        except AruError as error:
            notes.add("Clips that could not be read", error)
    return previews


def delete_other_previews(previews: Collection[str], out: Path) -> None:
    """A clip that was deleted or cut again must leave nothing of its sound behind."""
    for path in (*out.glob(f"{PICTURES}/*.jpg"), *out.glob(f"{COPIES}/*.wav")):
        if path.stem not in previews:
            path.unlink()


def _clip_path(detection: PlacedDetection | WindowToMark) -> Path:
    assert detection.clip
    return detection.folder / (
        (isinstance(detection, WindowToMark) and detection.context) or detection.clip.name
    )


def _is_current(picture: Path, detection: PlacedDetection | WindowToMark) -> bool:
    """Whether the picture is newer than its clip. A clip that is cut again may keep its id."""
    return picture.exists() and picture.stat().st_mtime >= _clip_path(detection).stat().st_mtime


def _make(detection: PlacedDetection | WindowToMark, picture: Path, copy: Path) -> None:
    assert detection.clip
    with open_file(_clip_path(detection)) as source:
        audio = source.format
        channel = detection.clip.channel and min(detection.clip.channel, audio.channels)
        wanted = slice(channel - 1, channel) if channel else slice(None)
        sound = np.concatenate([to_floats(block[:, wanted]) for block in source.blocks])
    sound = np.clip(np.nan_to_num(sound), -1, 1)
    copy.unlink(missing_ok=True)
    if isinstance(detection, WindowToMark):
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
