"""The CNN's workload, counted from its layers' shapes."""

from collections.abc import Iterable

from aru.audio.windows import Floats
from aru.cost.records import Workload
from aru.detectors.cnn.export import streaming_layers
from aru.detectors.cnn.features import FRAMING, HOP_FRAMES
from aru.detectors.cnn.scorer import Cnn
from aru.detectors.cnn.tflite import Layer
from aru.detectors.operations import PCEN_MULTIPLY_ADDS, Operations, frame_multiply_adds
from aru.detectors.spectrogram import BANDS

# Both exponentials' limits, the ceiling and the top of int8.
_PCEN_COMPARISONS = 6


def workload(model: Cnn) -> Workload:
    def inputs(samples: Floats) -> list[Floats]:
        windows = model.scorer().windows
        return windows.push(samples) + windows.finish()

    layers, rows_per_hop = streaming_layers(model.file), [HOP_FRAMES]
    for layer in layers:
        rows_per_hop.append(rows_per_hop[-1] // layer.strides[0])
    frame_products = frame_multiply_adds(FRAMING) + BANDS * PCEN_MULTIPLY_ADDS
    return Workload(
        inputs=inputs,
        predict=model.scorer().predict,
        feature_operations=Operations(HOP_FRAMES * BANDS * _PCEN_COMPARISONS, HOP_FRAMES * frame_products),
        model_operations=_operations(layers, rows_per_hop[1:]),
        isolated_operations=_operations(layers, [layer.output.rows for layer in layers]),
        model_objects=("aru_network", "aru_layers", "aru_weights"),
    )


def _operations(layers: list[Layer], output_rows: Iterable[int]) -> Operations:
    """Every output is compared with both ends of its range."""
    comparisons = multiply_adds = 0
    for layer, rows in zip(layers, output_rows, strict=True):
        outputs = rows * layer.output.columns * layer.output.channels
        span = layer.kernel[0] * layer.kernel[1]
        comparisons += outputs * (2 if layer.filters else span + 1)
        multiply_adds += outputs * span * layer.input.channels if layer.filters else 0
    return Operations(comparisons, multiply_adds)
