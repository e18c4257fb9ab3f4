"""The protonet's encoder at run time, on onnxruntime: from band power to two views of every frame."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from aru.audio.windows import Floats
from aru.detectors.feature_settings import FIRST_PROTONET, check_feature_settings
from aru.detectors.loading import shipped_path
from aru.detectors.model_file import ModelFile, read_model_file
from aru.detectors.onnx_network import OnnxNetwork
from aru.detectors.pcen import Pcen, PcenParameters
from aru.detectors.protonet.features import CONTEXT_FRAMES, HOP_FRAMES, SETTINGS, RunningFloor
from aru.detectors.spectrogram import BANDS
from aru.errors import AruError

KIND, ENCODER_KIND = "protonet", "protonet-encoder"
NETWORK = "encoder.onnx"
GROUPS, CHANNELS = 12, 16
# A frame is its embedding, then its bands in dB over their floor, which templates are made of.
EMBEDDING_WIDTH = GROUPS * CHANNELS
FRAME_WIDTH = EMBEDDING_WIDTH + BANDS


class Encoder:
    def __init__(self, file: ModelFile) -> None:
        check_feature_settings(file, SETTINGS, FIRST_PROTONET)
        self.file = file
        self.pcen = PcenParameters.from_arrays(file.arrays)
        self._network = OnnxNetwork(
            file.networks[NETWORK], (1, 2 * CONTEXT_FRAMES + 1, BANDS, 1), EMBEDDING_WIDTH
        )

    def embed(self, views: Floats) -> Floats:
        """The frames that have their whole context in this batch of `Views`."""
        levels_db = views[CONTEXT_FRAMES:-CONTEXT_FRAMES, BANDS:]
        if not len(levels_db):
            return np.empty((0, FRAME_WIDTH), np.float32)
        embedded = self._network(views[None, :, :BANDS, None])
        return np.hstack([embedded.reshape(len(levels_db), EMBEDDING_WIDTH), levels_db])

    def batches_of(self, bands: Floats) -> Iterator[Floats]:
        """The frames that a stream would give for a whole recording."""
        views = Views(self.pcen)
        for batch in np.split(bands, range(HOP_FRAMES, len(bands), HOP_FRAMES)):
            yield self.embed(views.push(batch))
        yield self.embed(views.finish())

    def frames_of(self, bands: Floats) -> Floats:
        return np.concatenate(list(self.batches_of(bands)))


def load_encoder(path: str | Path | None = None) -> Encoder:
    """The shipped encoder, or that in a file. An enrolled model holds one too."""
    path = Path(path or shipped_path("protonet"))
    file = read_model_file(path)
    if file.kind not in (ENCODER_KIND, KIND):
        raise AruError(
            f"{path} is a {file.kind}, not an encoder. Make one with `aru train --model protonet`."
        )
    try:
        return Encoder(file)
    except (KeyError, TypeError, ValueError) as error:
        raise AruError(f"The encoder {path} is damaged ({error}). Copy or train it again.") from error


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
