"""The thesis's encoder at run time, on onnxruntime: from band power to two views of every frame."""

from collections.abc import Iterator

import numpy as np

from aru.audio.windows import Floats
from aru.detectors.protonet.encoder import NETWORK
from aru.detectors.protonet.features import HOP_FRAMES, SEGMENT_SETTINGS
from aru.model.feature_settings import FIRST_PROTONET, check_feature_settings
from aru.model.model_file import ModelFile
from aru.model.onnx_network import OnnxNetwork
from aru.model.pcen import CEILING, Pcen, PcenParameters
from aru.model.spectrogram import BANDS

GROUPS, CHANNELS = 12, 16
# A frame is its embedding, then its bands in dB over their floor, which templates are made of.
EMBEDDING_WIDTH = GROUPS * CHANNELS
FRAME_WIDTH = EMBEDDING_WIDTH + BANDS
# A frame's embedding depends on this many frames either side.
CONTEXT_FRAMES = 5
# The share of the way to a batch's lower quartile that the floor moves. Rising slowly spares long calls.
_RISE, _FALL = 0.08, 0.6

SETTINGS = {
    **SEGMENT_SETTINGS,
    "pcen_ceiling": CEILING,
    "floor_rise": _RISE,
    "floor_fall": _FALL,
    "context_frames": CONTEXT_FRAMES,
}


class ThesisEncoder:
    def __init__(self, file: ModelFile) -> None:
        check_feature_settings(file, SETTINGS, FIRST_PROTONET)
        self.file = file
        self.pcen = PcenParameters.from_arrays(file.arrays)
        self._network = OnnxNetwork(
            file.networks[NETWORK], (1, 2 * CONTEXT_FRAMES + 1, BANDS, 1), EMBEDDING_WIDTH
        )

    def inputs(self) -> "Views":
        return Views(self.pcen)

    def embed(self, views: Floats) -> Floats:
        """The frames that have their whole context in this batch of `Views`."""
        levels_db = views[CONTEXT_FRAMES:-CONTEXT_FRAMES, BANDS:]
        if not len(levels_db):
            return np.empty((0, FRAME_WIDTH), np.float32)
        embedded = self._network(views[None, :, :BANDS, None])
        return np.hstack([embedded.reshape(len(levels_db), EMBEDDING_WIDTH), levels_db])

    def batches_of(self, bands: Floats) -> Iterator[Floats]:
        """The frames that a stream would give for a whole recording."""
        views = self.inputs()
        for batch in np.split(bands, range(HOP_FRAMES, len(bands), HOP_FRAMES)):
            yield self.embed(views.push(batch))
        yield self.embed(views.finish())

    def frames_of(self, bands: Floats) -> Floats:
        return np.concatenate(list(self.batches_of(bands)))


class Views:
    """PCEN beside dB over the floor, for half a second of band power at a time, with the encoder's context.

    The first and last frames stand for what lies beyond the stream.
    """

    def __init__(self, pcen: PcenParameters) -> None:
        self._pcen, self._floor = Pcen(pcen, HOP_FRAMES, starts_low=False), RunningFloor()
        self._context = np.empty((0, 2 * BANDS), np.float32)

    def push(self, bands: Floats) -> Floats:
        views = np.hstack([self._pcen.push(bands), self._floor.push(bands)])
        if not len(self._context):
            self._context = views[:1].repeat(CONTEXT_FRAMES, axis=0)
        return self._in_context(views)

    def finish(self) -> Floats:
        return self._in_context(self._context[-1:].repeat(CONTEXT_FRAMES, axis=0))

    def _in_context(self, views: Floats) -> Floats:
        views = np.concatenate([self._context, views])
        self._context = views[-2 * CONTEXT_FRAMES :]
        return views


class RunningFloor:
    def __init__(self) -> None:
        self._floor_db: Floats | None = None

    def push(self, bands: Floats) -> Floats:
        """Takes half a second of band power at a time."""
        if not len(bands):
            return bands
        levels_db = 10 * np.log10(bands)
        low_db = np.sort(levels_db, axis=0)[len(bands) // 4]
        last_db = low_db if self._floor_db is None else self._floor_db
        share = np.where(low_db < last_db, _FALL, _RISE).astype(np.float32)
        self._floor_db = last_db + share * (low_db - last_db)
        return np.asarray(np.maximum(levels_db - self._floor_db, 0), np.float32)
