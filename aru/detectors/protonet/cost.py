"""An enrolled protonet's workload: the encoder's layers, and the segments tried for each target."""

from aru.audio.samples import to_floats
from aru.audio.windows import RATE_HZ, Floats
from aru.cost.bench import bench_audio
from aru.cost.records import Workload
from aru.detectors.protonet.designs import shipped_encoder
from aru.detectors.protonet.encoder import BATCH_FRAMES, CONTEXT_FRAMES, FLOOR_FRAMES, Encoder
from aru.detectors.protonet.enrolment import enrol
from aru.detectors.protonet.excerpts import Box, around
from aru.detectors.protonet.features import (
    FRAMES_PER_S,
    FRAMING,
    HOP_FRAMES,
    BandStream,
    bands_of,
    spans_ending,
)
from aru.detectors.protonet.scorer import Protonet
from aru.detectors.protonet.search import Search
from aru.detectors.protonet.thesis import encoder as thesis
from aru.model.operations import LOGARITHM, PCEN_MULTIPLY_ADDS, Operations, frame_multiply_adds
from aru.model.spectrogram import BANDS

# For each band of each frame: the logarithm, clipping, and a share of the sort that finds the floor.
_LEVELS = Operations(2 + FLOOR_FRAMES // BATCH_FRAMES * FLOOR_FRAMES.bit_length(), LOGARITHM)
_THESIS_LEVELS = Operations(2 + HOP_FRAMES.bit_length(), PCEN_MULTIPLY_ADDS + LOGARITHM)
# The cost depends on how many examples there are and how long, and hardly on what they hold.
_EXAMPLE_FRAMES = (15, 18, 20, 22, 25)


def workload(model: Protonet) -> Workload:
    search = Search(model.targets)

    def inputs(samples: Floats) -> list[Floats]:
        return list(map(model.encoder.inputs().push, BandStream().push(samples)))

    def predict(batch: Floats) -> float:
        return max((found.log_odds for found in search.push(model.encoder.embed(batch))), default=0.0)

    if isinstance(model.encoder, Encoder):
        levels, context_frames, batch_frames = _LEVELS, CONTEXT_FRAMES, BATCH_FRAMES
    else:
        levels, context_frames, batch_frames = _THESIS_LEVELS, thesis.CONTEXT_FRAMES, HOP_FRAMES
    return Workload(
        inputs=inputs,
        predict=predict,
        feature_operations=Operations(
            HOP_FRAMES * BANDS * levels.comparisons,
            HOP_FRAMES * (frame_multiply_adds(FRAMING) + BANDS * levels.multiply_adds),
        ),
        model_operations=_operations(model, HOP_FRAMES, 2 * context_frames * HOP_FRAMES // batch_frames),
        isolated_operations=_operations(model, 2 * HOP_FRAMES, 2 * context_frames),
    )


def _operations(model: Protonet, frames: int, context_frames: int) -> Operations:
    """Context frames count in full, though the later layers see fewer of them."""
    per_frame, embedded = model.file.settings["operations_per_frame"], frames + context_frames
    comparisons, multiply_adds = (embedded * per_frame[name] for name in Operations._fields)
    for target in model.targets:
        longest = max(target.grid)
        segments = len(spans_ending(target.grid, longest, longest + frames)[0])
        comparisons += segments * target.segment_operations.comparisons
        multiply_adds += segments * target.segment_operations.multiply_adds
    return Operations(comparisons, multiply_adds)


def typical_model() -> Protonet:
    """One target with five examples of about 0.2 s."""
    starts = (second * FRAMES_PER_S for second in range(4, 9))
    boxes = [
        Box(first, first + length, "call") for first, length in zip(starts, _EXAMPLE_FRAMES, strict=True)
    ]
    excerpts = around(bands_of(to_floats(bench_audio(RATE_HZ))), boxes)
    return Protonet(enrol("protonet", shipped_encoder(), excerpts))
