"""An enrolled protonet's workload: the encoder's layers, and the segments tried for each target."""

from aru.audio.samples import to_floats
from aru.audio.windows import RATE_HZ, Floats
from aru.cost.audio import bench_audio
from aru.cost.records import Workload
from aru.detectors.operations import LOGARITHM, PCEN_MULTIPLY_ADDS, Operations, frame_multiply_adds
from aru.detectors.protonet.encoder import EMBEDDING_WIDTH, FRAME_WIDTH, Views, load_encoder
from aru.detectors.protonet.enrolment import enrol, model_file
from aru.detectors.protonet.excerpts import Mark, around
from aru.detectors.protonet.features import (
    CONTEXT_FRAMES,
    FRAMES_PER_S,
    FRAMING,
    HOP_FRAMES,
    PART_WEIGHTS,
    BandStream,
    bands_of,
)
from aru.detectors.protonet.scorer import Protonet
from aru.detectors.protonet.search import Search
from aru.detectors.protonet.target import spans_ending
from aru.detectors.spectrogram import BANDS

# The logarithm is for the level in dB.
_BAND_MULTIPLY_ADDS = PCEN_MULTIPLY_ADDS + LOGARITHM
# PCEN's ceiling, the floor, and a share of the sort that finds it.
_BAND_COMPARISONS = 2 + 6
# The cost depends on how many examples there are and how long, and hardly on what they hold.
_EXAMPLE_FRAMES = (15, 18, 20, 22, 25)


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


def typical_model() -> Protonet:
    """One target with five examples of about 0.2 s."""
    starts = (second * FRAMES_PER_S for second in range(4, 9))
    marks = [
        Mark(first, first + length, "call") for first, length in zip(starts, _EXAMPLE_FRAMES, strict=True)
    ]
    encoder, excerpts = load_encoder(), around(bands_of(to_floats(bench_audio(RATE_HZ))), marks)
    return Protonet(model_file("protonet", encoder, enrol(encoder, list(excerpts))))
