"""The CNN's workload, counted from its layers' shapes."""

from collections.abc import Iterable

from aru.audio.windows import Floats
from aru.cost.records import Workload
from aru.detectors.cnn.export import streaming_layers
from aru.detectors.cnn.features import Features
from aru.detectors.cnn.scorer import Cnn
from aru.detectors.cnn.tflite import Layer
from aru.model.operations import (
    CONTRAST_MULTIPLY_ADDS,
    PCEN_MULTIPLY_ADDS,
    Operations,
    frame_multiply_adds,
)

_BAND_OPERATIONS = {
    # Comparisons for each band: the limits of both exponentials, the ceiling, and the top of int8.
    "pcen": Operations(6, PCEN_MULTIPLY_ADDS),
    # Comparisons for each band: the lower and upper limit of each channel.
    "contrast": Operations(4, CONTRAST_MULTIPLY_ADDS),
}


def workload(model: Cnn) -> Workload:
    def inputs(samples: Floats) -> list[Floats]:
        windows = model.scorer().windows
        return windows.push(samples) + windows.finish()

    layers, rows_per_hop = streaming_layers(model.file), [model.features.hop_frames]
    for layer in layers:
        rows_per_hop.append(rows_per_hop[-1] // layer.strides[0])
    return Workload(
        inputs=inputs,
        predict=model.scorer().predict,
        feature_operations=_feature_operations(model.features),
        model_operations=_operations(layers, rows_per_hop[1:]),
        isolated_operations=_operations(layers, [layer.output.rows for layer in layers]),
        model_objects=("aru_network", "aru_kernels", "aru_layers", "aru_weights"),
        layer_names=tuple(map(_name, layers)),
    )


def _name(layer: Layer) -> str:
    kind = f"convolution to {layer.output.channels}" if layer.filters else "maximum"
    return f"{layer.kernel[0]} x {layer.kernel[1]} {kind}"


def _feature_operations(features: Features) -> Operations:
    band, frames, bands = _BAND_OPERATIONS[features.front_end], features.hop_frames, features.bands
    frame_products = frame_multiply_adds(features.framing, bands) + bands * band.multiply_adds
    return Operations(frames * bands * band.comparisons, frames * frame_products)


def _operations(layers: list[Layer], output_rows: Iterable[int]) -> Operations:
    """Count the layers' arithmetic. Every output is compared with both ends of its range."""
    comparisons = multiply_adds = 0
    for layer, rows in zip(layers, output_rows, strict=True):
        outputs = rows * layer.output.columns * layer.output.channels
        span = layer.kernel[0] * layer.kernel[1]
        comparisons += outputs * (2 if layer.filters else span + 1)
        multiply_adds += outputs * span * layer.input.channels if layer.filters else 0
    return Operations(comparisons, multiply_adds)
