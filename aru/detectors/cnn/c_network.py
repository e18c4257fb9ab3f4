"""A chain of int8 layers as the tables that aru_kernels.c runs."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from aru.detectors.cnn.tflite import Filters, Layer
from aru.export.c_source import NOTICE, GeneratedCode

_CHANNEL_GROUP = 4
_PATCH_MULTIPLE = 8
_MAX_INPUT_STEPS = 255


def network_source(layers: list[Layer]) -> GeneratedCode:
    first, last = layers[0].input, layers[-1].output
    if not layers[0].filters or any(layer.strides[0] > layer.kernel[0] for layer in layers):
        raise ValueError("its network begins with a MAX_POOL_2D, or has a time stride longer than a kernel")
    arrays: dict[str, NDArray[Any]] = {}
    # The C reads two values at a time, so a channel of zeros is added if patches would begin between words.
    entries, channels = [], first.channels + first.channels * layers[0].kernel[0] * layers[0].strides[1] % 2
    # The C keeps the input of a layer that spans several rows. Other layers' input is used once, and shares a
    # scratch buffer.
    line_values = {"HELD_VALUES": 0, "PASSING_VALUES": 0}
    for index, layer in enumerate(layers):
        place = "HELD_VALUES" if layer.kernel[0] > 1 else "PASSING_VALUES"
        fields: dict[str, object] = {"lines_at": line_values[place], **_geometry(layer, channels)}
        if layer.filters:
            arrays[f"weights_{index}"] = _packed_weights(layer.filters, channels)
            arrays[f"biases_{index}"], arrays[f"scales_{index}"] = _biases_and_scales(layer, layer.filters)
            fields |= {name: f"aru_{name}_{index}" for name in ("weights", "biases", "scales")}
        entries.append("".join(f"        .{name} = {value},\n" for name, value in fields.items()))
        line_values[place] += _rounded_up(layer.input.columns * layer.kernel[0] * channels, 2)
        channels = _rounded_up(layer.output.channels, _CHANNEL_GROUP)

    table = "".join(f"    {{\n{entry}    }},\n" for entry in entries)
    source = f'{NOTICE}#include "aru_kernels.h"\n\nconst aru_layer aru_layers[ARU_LAYERS] = {{\n{table}}};\n'
    macros = {
        "LAYERS": len(layers),
        **{place: values + _PATCH_MULTIPLE for place, values in line_values.items()},
        "NEEDS_SHORT_RUNS": int(any(_could_overflow(layer.filters) for layer in layers if layer.filters)),
        "INPUT_COLUMNS": first.columns,
        "INPUT_CHANNELS": first.channels,
        "INPUT_ZERO_POINT": first.zero_point,
        "OUTPUTS": last.channels,
        "OUTPUT_ZERO_POINT": last.zero_point,
        "LOGIT_PER_STEP": last.scale,
    }
    return GeneratedCode(macros=macros, weights=arrays, files={"src/aru_layers.c": source})


def _geometry(layer: Layer, in_channels: int) -> dict[str, int]:
    return {
        "in_columns": layer.input.columns,
        "in_channels": in_channels,
        "out_columns": layer.output.columns,
        "out_channels": _rounded_up(layer.output.channels, _CHANNEL_GROUP),
        "kernel_rows": layer.kernel[0],
        "kernel_columns": layer.kernel[1],
        "row_stride": layer.strides[0],
        "column_stride": layer.strides[1],
        "lowest": layer.output_range[0] - layer.output.zero_point,
        "highest": layer.output_range[1] - layer.output.zero_point,
    }


def _packed_weights(filters: Filters, in_channels: int) -> NDArray[np.int16]:
    """The weights in the C's order: by group of four channels, then pair of inputs, then pair of channels."""
    count, _, _, true_channels = filters.weights.shape
    padding = [(0, -count % _CHANNEL_GROUP), (0, 0), (0, 0), (0, in_channels - true_channels)]
    by_column = np.pad(filters.weights, padding).transpose(0, 2, 1, 3).astype(np.int16)
    patches = by_column.reshape(len(by_column), -1)
    patches = np.pad(patches, [(0, 0), (0, -patches.shape[1] % _PATCH_MULTIPLE)])
    shared = 256 * patches[0::2] + patches[1::2]
    return shared.reshape(len(shared) // 2, 2, -1, 2).transpose(0, 2, 1, 3).astype(np.int16)


def _largest_sums(filters: Filters) -> NDArray[np.int64]:
    return np.asarray(_MAX_INPUT_STEPS * np.abs(filters.weights).sum(axis=(1, 2, 3), dtype=np.int64))


def _could_overflow(filters: Filters) -> bool:
    """Whether a 32-bit sum could overflow while it holds two channels, as 256 a + b."""
    return bool(257 * _largest_sums(filters).max() >= 2**31)


def _biases_and_scales(layer: Layer, filters: Filters) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
    """The scales are worked out in single precision, and in this order, as LiteRT's default kernels do."""
    scales = (
        np.float32(layer.input.scale) * filters.scales.astype(np.float32) / np.float32(layer.output.scale)
    )
    reach = np.abs(filters.biases.astype(np.int64)) + _largest_sums(filters)
    if np.any(reach * np.maximum(scales, 1) >= 2**31):
        raise ValueError("a CONV_2D could overflow its 32-bit sums")
    padding = (0, -len(scales) % _CHANNEL_GROUP)
    return np.pad(filters.biases, padding), np.pad(scales, padding)


def _rounded_up(count: int, multiple: int) -> int:
    return count + -count % multiple
