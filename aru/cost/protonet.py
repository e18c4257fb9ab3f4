"""An enrolled protonet's workload: the encoder's layers, and the segments tried for each target."""

from aru.audio.windows import Floats
from aru.cost.records import Operations
from aru.cost.spectra import LOGARITHM, PCEN_MULTIPLY_ADDS, frame_multiply_adds
from aru.cost.workload import Workload
from aru.detectors.protonet import Protonet
from aru.detectors.protonet_encoder import EMBEDDING_WIDTH, FRAME_WIDTH, Views
from aru.detectors.protonet_search import Search
from aru.detectors.protonet_target import spans_ending
from aru.features.call_frames import CONTEXT_FRAMES, FRAMING, HOP_FRAMES, PART_WEIGHTS, BandStream
from aru.features.spectrogram import BANDS

# The logarithm is for the level in dB.
_BAND_MULTIPLY_ADDS = PCEN_MULTIPLY_ADDS + LOGARITHM
# PCEN's ceiling, the floor, and a share of the sort that finds it.
_BAND_COMPARISONS = 2 + 6


def workload(model: Protonet) -> Workload:
    search = Search(model.targets)

    def inputs(samples: Floats) -> list[Floats]:
        return list(map(Views(model.encoder.pcen).push, BandStream().push(samples)))

    def predict(views: Floats) -> float:
        return max((found.margin for found in search.push(model.encoder.embed(views))), default=0.0)

    return Workload(
        inputs=inputs,
        predict=predict,
        feature_operations=Operations(
            HOP_FRAMES * BANDS * _BAND_COMPARISONS,
            HOP_FRAMES * (frame_multiply_adds(FRAMING) + BANDS * _BAND_MULTIPLY_ADDS),
        ),
        model_operations=_operations(model, HOP_FRAMES),
        isolated_operations=_operations(model, 2 * HOP_FRAMES),
    )


def _operations(model: Protonet, frames: int) -> Operations:
    """Context frames count in full, though the later layers see fewer of them."""
    per_frame, embedded = model.file.settings["operations_per_frame"], frames + 2 * CONTEXT_FRAMES
    comparisons, multiply_adds = (embedded * per_frame[name] for name in Operations._fields)
    for target in model.targets:
        longest = int(target.lengths.max())
        segments = len(spans_ending(target.lengths.tolist(), longest, longest + frames)[0])
        vectors = 1 + len(target.embeddings) + len(target.backgrounds)
        comparisons += segments * vectors
        # Each value is averaged, weighted, squared, scaled and given to the frame model before its products.
        per_part = 5 * FRAME_WIDTH + vectors * EMBEDDING_WIDTH + BANDS
        multiply_adds += segments * len(PART_WEIGHTS) * per_part
    return Operations(comparisons, multiply_adds)
