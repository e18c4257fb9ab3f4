"""A chain of int8 layers as the tables that aru_kernels.c runs."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aru.detectors.cnn.tflite import Filters, Layer
from aru.export.c_source import NOTICE, Generated

_CHANNEL_GROUP = 4
_PATCH_MULTIPLE = 4
_MAX_INPUT_STEPS = 255


def network_source(layers: list[Layer], scores: NDArray[np.floating]) -> Generated:
    """`scores` gives the score of each int8 output, from the lowest up."""
    first, last = layers[0].input, layers[-1].output
    if not layers[0].filters or any(layer.strides[0] > layer.kernel[0] for layer in layers):
        raise ValueError("its network begins with a MAX_POOL_2D, or has a time stride longer than a kernel")
    arrays: dict[str, NDArray[Any]] = {}
    entries, lines_at, channels = [], 0, first.channels
    for index, layer in enumerate(layers):
        fields: dict[str, object] = {"lines_at": lines_at, **_geometry(layer, channels)}
        if layer.filters:
            arrays[f"weights_{index}"] = _packed_weights(layer.filters, channels)
            arrays[f"scaling_{index}"] = _scaling(layer, layer.filters)
            fields |= {name: f"aru_{name}_{index}" for name in ("weights", "scaling")}
        entries.append("".join(f"        .{name} = {value},\n" for name, value in fields.items()))
        lines_at += layer.input.columns * layer.kernel[0] * channels
        channels = _rounded_up(layer.output.channels, _CHANNEL_GROUP)

    table = "".join(f"    {{\n{entry}    }},\n" for entry in entries)
    source = f'{NOTICE}#include "aru_kernels.h"\n\nconst aru_layer aru_layers[ARU_LAYERS] = {{\n{table}}};\n'
    macros = {
        "LAYERS": len(layers),
        "LINE_VALUES": lines_at + _PATCH_MULTIPLE,
        "INPUT_COLUMNS": first.columns,
        "INPUT_CHANNELS": first.channels,
        "INPUT_ZERO_POINT": first.zero_point,
        "OUTPUTS": last.channels,
        "OUTPUT_ZERO_POINT": last.zero_point,
    }
    return Generated(macros=macros, weights={**arrays, "scores": scores}, files={"src/aru_layers.c": source})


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
    """By group of four channels, then pair of inputs, then pair of channels."""
    count, _, _, true_channels = filters.weights.shape
    padding = [(0, -count % _CHANNEL_GROUP), (0, 0), (0, 0), (0, in_channels - true_channels)]
    by_column = np.pad(filters.weights, padding).transpose(0, 2, 1, 3).astype(np.int16)
    patches = by_column.reshape(len(by_column), -1)
    patches = np.pad(patches, [(0, 0), (0, -patches.shape[1] % _PATCH_MULTIPLE)])
    shared = 256 * patches[0::2] + patches[1::2]
    return shared.reshape(len(shared) // 2, 2, -1, 2).transpose(0, 2, 1, 3).astype(np.int16)


def _scaling(layer: Layer, filters: Filters) -> NDArray[np.int32]:
    factors = layer.input.scale * filters.scales / layer.output.scale
    rows = np.column_stack([filters.biases, [_fixed_point(factor) for factor in factors]]).astype(np.int64)
    reach = np.abs(rows[:, 0]) + _MAX_INPUT_STEPS * np.abs(filters.weights).sum(axis=(1, 2, 3))
    if np.any(reach * 2.0 ** np.maximum(-rows[:, 2], 0) >= 2**31):
        raise ValueError("a CONV_2D could overflow its 32-bit sums")
    return np.pad(rows, [(0, -len(rows) % _CHANNEL_GROUP), (0, 0)]).astype(np.int32)


def _fixed_point(factor: float) -> tuple[int, int]:
    """A 31-bit multiplier and a shift to the right, rounded as TFLite rounds them."""
    mantissa, exponent = math.frexp(factor)
    multiplier = math.floor(mantissa * 2**31 + 0.5)
    if multiplier == 2**31:
        multiplier, exponent = multiplier // 2, exponent + 1
    return (multiplier, -exponent) if exponent >= -31 else (0, 0)


def _rounded_up(count: int, multiple: int) -> int:
    return count + -count % multiple
