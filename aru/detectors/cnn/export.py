"""All that a CNN adds to an export."""

import math
from dataclasses import replace

import numpy as np

from aru.detectors.cnn import contrast
from aru.detectors.cnn.c_network import network_source
from aru.detectors.cnn.features import Features
from aru.detectors.cnn.scorer import NETWORK
from aru.detectors.cnn.tflite import Activations, Layer, read_layers
from aru.errors import AruError
from aru.export.c_source import NOTICE, GeneratedCode, initialiser
from aru.export.options import Codegen
from aru.export.shared import marks_speech, spectra
from aru.model.interface import SPEECH_THRESHOLD
from aru.model.model_file import ModelFile
from aru.model.pcen import CEILING, PcenParameters


def source(file: ModelFile, codegen: Codegen) -> GeneratedCode:
    if codegen is Codegen.M2CGEN:
        raise AruError(f"m2cgen writes only forests, and '{file.name}' is a cnn. Leave out --codegen.")
    features, layers = Features.of(file), streaming_layers(file)
    given, made = layers[0].input, layers[-1].output
    return (
        GeneratedCode(runtime=("cnn",), macros={"MARGIN_FRAMES": features.margin_frames})
        | spectra(features.framing, features.edge_bins)
        | (_pcen(file, features, given) if features.front_end == "pcen" else _contrast(features, given))
        | network_source(layers)
        | _speech(file, made)
        | _tflite_array(file.networks[NETWORK])
    )


def streaming_layers(file: ModelFile) -> list[Layer]:
    """The layers as a stream runs them.

    The one that spans the whole window is given the stride that moves it on by one hop.
    """
    features, layers = Features.of(file), read_layers(file.networks[NETWORK])
    first, last, hop_frames = layers[0].input, layers[-1].output, features.hop_frames
    if (first.rows, first.columns, first.channels) != (
        features.input_frames,
        features.bands,
        features.channels,
    ):
        raise ValueError("its network takes another input than its features")
    if (last.rows, last.columns) != (1, 1) or last.channels > 2:
        raise ValueError("its network does not end in one or two values")
    at = [layer.output.rows for layer in layers].index(1)
    stride, remainder = divmod(hop_frames, math.prod(layer.strides[0] for layer in layers[:at]))
    if remainder or layers[at].kernel[0] != layers[at].input.rows:
        raise ValueError(f"its time strides do not fit the window and its hop of {hop_frames} frames")
    return layers[:at] + [
        replace(layer, strides=(stride if layer is layers[at] else 1, layer.strides[1]))
        for layer in layers[at:]
    ]


def _contrast(features: Features, given: Activations) -> GeneratedCode:
    limits = np.rint(np.array(contrast.LIMITS) / given.scale) + given.zero_point
    lowest, highest = map(int, limits.clip(-128, 127))
    return GeneratedCode(
        runtime=("contrast",),
        macros={
            "OPENING_FRAMES": 0,
            "CONTRAST_SMOOTHING": contrast.smoothing(features.hop_frames),
            "SOUNDING_POWER": contrast.SOUNDING_POWER,
            "CHANGE_STEPS_PER_LOG": contrast.GAINS[0] / given.scale,
            "SHAPE_STEPS_PER_LOG": contrast.GAINS[1] / given.scale,
            "LOWEST_LEVEL": lowest,
            "HIGHEST_LEVEL": highest,
        },
    )


def _pcen(file: ModelFile, features: Features, given: Activations) -> GeneratedCode:
    parameters = PcenParameters.from_arrays(file.arrays)
    in_range = (parameters.smoothing > 0) & (parameters.smoothing < 1) & (parameters.delta > 0)
    if not in_range.all():
        raise ValueError("its PCEN parameters are out of range")
    arrays = parameters.arrays() | {"pcen_rest": parameters.delta**parameters.root}
    return GeneratedCode(
        runtime=("pcen",),
        macros={
            "OPENING_FRAMES": features.hop_frames,
            "PCEN_CEILING": CEILING,
            "INPUT_LEVELS_PER_UNIT": 1 / given.scale,
        },
        tables={name: np.broadcast_to(array, features.bands) for name, array in arrays.items()},
    )


def _speech(file: ModelFile, made: Activations) -> GeneratedCode:
    if SPEECH_THRESHOLD not in file.settings:
        return GeneratedCode()
    if made.channels == 1:
        raise ValueError("it has a threshold for speech, and its network has no such output")
    return marks_speech(file.settings[SPEECH_THRESHOLD])


def _tflite_array(network: bytes) -> GeneratedCode:
    declaration = f"const unsigned char aru_tflite[{len(network)}]"
    header = f'#ifdef __cplusplus\nextern "C"\n#else\nextern\n#endif\n{declaration};\n'
    array = (
        '#include "aru_tflite.h"\n\n'
        "/* TensorFlow Lite Micro reads the tensors in place. */\n"
        f"__attribute__((aligned(16))) {declaration} = {initialiser(np.frombuffer(network, np.uint8))};\n"
    )
    return GeneratedCode(
        files={"tflite/aru_tflite.h": NOTICE + header, "tflite/aru_tflite.c": NOTICE + array}
    )
