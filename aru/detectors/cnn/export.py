"""All that a CNN adds to an export."""

import math
from dataclasses import replace

import numpy as np

from aru.detectors.cnn.c_network import network_source
from aru.detectors.cnn.features import FRAMING, HOP_FRAMES, MARGIN_FRAMES
from aru.detectors.cnn.scorer import NETWORK, Cnn
from aru.detectors.cnn.tflite import Layer, read_layers
from aru.detectors.model_file import ModelFile
from aru.detectors.pcen import CEILING, PcenParameters
from aru.detectors.spectrogram import BANDS
from aru.errors import AruError
from aru.export.c_source import NOTICE, Generated, initialiser
from aru.export.front_end import spectra
from aru.export.options import Codegen


def source(file: ModelFile, codegen: Codegen) -> Generated:
    if codegen is Codegen.M2CGEN:
        raise AruError(f"m2cgen writes only forests, and '{file.name}' is a cnn. Leave out --codegen.")
    layers = streaming_layers(file)
    given, made = layers[0].input, layers[-1].output
    logits = (np.arange(-128, 128) - made.zero_point) * made.scale
    macros = {"MARGIN_FRAMES": MARGIN_FRAMES, "INPUT_LEVELS_PER_UNIT": 1 / given.scale}
    return (
        Generated(runtime=("cnn",), macros=macros)
        | spectra(FRAMING)
        | _pcen(Cnn(file).pcen)
        | network_source(layers, scores=0.5 + 0.5 * np.tanh(logits / 2))
        | _tflite_array(file.networks[NETWORK])
    )


def streaming_layers(file: ModelFile) -> list[Layer]:
    """The layer that spans the whole window has no stride of its own, and gets the one that makes a hop."""
    layers = read_layers(file.networks[NETWORK])
    last = layers[-1].output
    if (last.rows, last.columns, last.channels) != (1, 1, 1):
        raise ValueError("its network does not end in a single value")
    at = [layer.output.rows for layer in layers].index(1)
    stride, remainder = divmod(HOP_FRAMES, math.prod(layer.strides[0] for layer in layers[:at]))
    if remainder or layers[at].kernel[0] != layers[at].input.rows:
        raise ValueError(f"its time strides do not fit the window and its hop of {HOP_FRAMES} frames")
    return layers[:at] + [
        replace(layer, strides=(stride if layer is layers[at] else 1, layer.strides[1]))
        for layer in layers[at:]
    ]


def _pcen(parameters: PcenParameters) -> Generated:
    in_range = (parameters.smoothing > 0) & (parameters.smoothing < 1) & (parameters.delta > 0)
    if not in_range.all():
        raise ValueError("its PCEN parameters are out of range")
    arrays = parameters.arrays() | {"pcen_rest": parameters.delta**parameters.root}
    return Generated(
        macros={"OPENING_FRAMES": HOP_FRAMES, "PCEN_CEILING": CEILING},
        tables={name: np.broadcast_to(array, BANDS) for name, array in arrays.items()},
    )


def _tflite_array(network: bytes) -> Generated:
    declaration = f"const unsigned char aru_tflite[{len(network)}]"
    header = f'#ifdef __cplusplus\nextern "C"\n#else\nextern\n#endif\n{declaration};\n'
    array = (
        '#include "aru_tflite.h"\n\n'
        "/* TensorFlow Lite Micro reads the tensors in place. */\n"
        f"__attribute__((aligned(16))) {declaration} = {initialiser(np.frombuffer(network, np.uint8))};\n"
    )
    return Generated(files={"tflite/aru_tflite.h": NOTICE + header, "tflite/aru_tflite.c": NOTICE + array})
