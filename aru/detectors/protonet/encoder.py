"""The encoder at run time, on onnxruntime: from band power to two embeddings of every frame.

The detail embedding hears about a tenth of a second, and so gives a call's shape and edges. The setting
embedding hears three quarters of a second, and so gives its rhythm and neighbours. Each is divided into
groups of bands, so that a target can pay no heed to what sounds above or below it.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from aru.audio.windows import Floats
from aru.detectors.protonet.features import FRAMES_PER_S, SEGMENT_SETTINGS
from aru.model.feature_settings import check_feature_settings
from aru.model.model_file import ModelFile
from aru.model.onnx_network import OnnxNetwork
from aru.model.spectrogram import BANDS

KIND, ENCODER_KIND = "protonet", "protonet-encoder"
NETWORK = "encoder.onnx"


class Embedding(NamedTuple):
    groups: int
    channels: int
    step_frames: int

    @property
    def width(self) -> int:
        return self.groups * self.channels


DETAIL, SETTING = Embedding(12, 16, 2), Embedding(6, 48, 8)
FRAME_WIDTH = DETAIL.width + SETTING.width
# The network gives a row for each step of the setting: the details within it, and then the setting.
ROW_FRAMES = SETTING.step_frames
ROW_WIDTH = ROW_FRAMES // DETAIL.step_frames * DETAIL.width + SETTING.width
# A row depends on this many frames either side.
CONTEXT_FRAMES = 33
# Long, so that little time goes on embedding the context twice.
BATCH_FRAMES = 2 * FRAMES_PER_S
FLOOR_FRAMES = 8 * FRAMES_PER_S
MAX_LEVEL_DB = 70.0
# A frame with no band above this is digital silence, which would drag the floor far below any sound.
_SOUNDING_DB = -130.0

SETTINGS = {
    **SEGMENT_SETTINGS,
    "front_end": "over_floor",
    "context_frames": CONTEXT_FRAMES,
    "batch_frames": BATCH_FRAMES,
    "floor_frames": FLOOR_FRAMES,
    "max_level_db": MAX_LEVEL_DB,
    "sounding_db": _SOUNDING_DB,
    "embeddings": [list(DETAIL), list(SETTING)],
}


class Encoder:
    def __init__(self, file: ModelFile) -> None:
        check_feature_settings(file, SETTINGS, {})
        self.file = file
        trial_shape = (1, 2 * CONTEXT_FRAMES + ROW_FRAMES, BANDS, 1)
        self._network = OnnxNetwork(file.networks[NETWORK], trial_shape, ROW_WIDTH)

    def inputs(self) -> "Batches":
        return Batches()

    def rows(self, levels_db: Floats) -> Floats:
        """For levels with their context. A last row that they do not fill is filled with quiet."""
        filled = np.pad(levels_db, ((0, (2 * CONTEXT_FRAMES - len(levels_db)) % ROW_FRAMES), (0, 0)))
        return self._network(filled[None, :, :, None]).reshape(-1, ROW_WIDTH)

    def embed(self, levels_db: Floats) -> Floats:
        """The frames that have their whole context in these levels."""
        if (frames := len(levels_db) - 2 * CONTEXT_FRAMES) <= 0:
            return np.empty((0, FRAME_WIDTH), np.float32)
        return frames_in(self.rows(levels_db))[:frames]

    def batches_of(self, bands: Floats) -> Iterator[Floats]:
        """The frames that a stream would give for a whole recording."""
        batches = Batches()
        for first in range(0, len(bands), BATCH_FRAMES):
            yield self.embed(batches.push(bands[first : first + BATCH_FRAMES]))
        yield self.embed(batches.finish())

    def frames_of(self, bands: Floats) -> Floats:
        return np.concatenate(list(self.batches_of(bands)))


def frames_in(rows: Floats) -> Floats:
    """(frame, value): its detail, and then its setting."""
    details = rows[:, : -SETTING.width].reshape(-1, DETAIL.width).repeat(DETAIL.step_frames, axis=0)
    return np.hstack([details, rows[:, -SETTING.width :].repeat(SETTING.step_frames, axis=0)])


class Floor:
    """Each band's lower quartile over a batch and the seconds before it."""

    def __init__(self) -> None:
        self._recent_db = np.empty((0, BANDS), np.float32)

    def levels_db(self, batch: Floats) -> Floats:
        batch_db = 10 * np.log10(batch)
        sounding_db = batch_db[batch_db.max(axis=1) > _SOUNDING_DB]
        self._recent_db = np.concatenate([self._recent_db, sounding_db])[-FLOOR_FRAMES:]
        if not len(self._recent_db):
            return np.zeros_like(batch_db)
        floor_db = np.sort(self._recent_db, axis=0)[len(self._recent_db) // 4]
        return np.asarray(np.clip(batch_db - floor_db, 0, MAX_LEVEL_DB), np.float32)


def levels_of(bands: Floats) -> Floats:
    """The dB over the floor that a stream would embed, for a whole recording."""
    batches = np.split(bands, range(BATCH_FRAMES, len(bands), BATCH_FRAMES))
    return np.concatenate(list(map(Floor().levels_db, batches)))


class Batches:
    """Gathers band power into batches of levels with their context. Beyond the stream all is quiet."""

    def __init__(self) -> None:
        self._floor = Floor()
        self._waiting = np.empty((0, BANDS), np.float32)
        self._levels_db = np.zeros((CONTEXT_FRAMES, BANDS), np.float32)

    def push(self, bands: Floats) -> Floats:
        """Takes up to a batch, and gives nothing until one is full."""
        self._waiting = np.concatenate([self._waiting, bands])
        if len(self._waiting) < BATCH_FRAMES:
            return bands[:0]
        batch, self._waiting = np.split(self._waiting, [BATCH_FRAMES])
        levels_db = np.concatenate([self._levels_db, self._floor.levels_db(batch)])
        whole_rows = (len(levels_db) - 2 * CONTEXT_FRAMES) // ROW_FRAMES * ROW_FRAMES
        self._levels_db = levels_db[whole_rows:]
        return levels_db[: whole_rows + 2 * CONTEXT_FRAMES]

    def finish(self) -> Floats:
        levels_db = np.concatenate([self._levels_db, self._floor.levels_db(self._waiting)])
        return np.pad(levels_db, ((0, CONTEXT_FRAMES), (0, 0)))
