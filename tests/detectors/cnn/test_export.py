import ctypes
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from aru.audio.samples import to_floats
from aru.cost.audio import bench_audio
from aru.detectors.cnn.features import HOP_FRAMES, INPUT_FRAMES
from aru.detectors.cnn.scorer import NETWORK
from aru.detectors.cnn.tflite import read_layers
from aru.detectors.loading import load_model
from aru.detectors.spectrogram import BANDS
from aru.errors import AruError
from aru.export.folder import export
from aru.export.options import Target
from tests.detectors.cnn.networks import Chain
from tests.export.builds import SANITISED, Build
from tests.needs import need, need_program


def odd_chain():
    """Widths and patches that need padding, sums longer than one run, every activation, and a left shift."""
    return (
        Chain(INPUT_FRAMES, BANDS, 1)
        .convolve(5, (3, 3), (1, 2), "RELU6", gain=2)
        .pool((2, 2), (2, 2))
        .convolve(22, (3, 5), (2, 1))
        .convolve(7, (4, 7), (1, 1), "RELU")
        .pool((28, 1), (28, 1))
        .convolve(3, (1, 1), (1, 1), largest=1, gain=1.2)
        .convolve(1, (1, 1), (1, 1), gain=0.5)
    )


def file_with(network):
    return replace(load_model("cnn").file, networks={NETWORK: network})


def input_rows(network):
    """The rows of a song, of noise at several levels, and of both ends of int8."""
    given, random = read_layers(network)[0].input, np.random.default_rng(0)
    windows = load_model("cnn").scorer().windows.push(to_floats(bench_audio(16_000)))
    song = np.concatenate([window[:HOP_FRAMES] for window in windows]) / given.scale + given.zero_point
    noise = [random.integers(-128, top, (200, BANDS)) for top in range(-120, 129, 16)]
    extremes = [np.full((INPUT_FRAMES, BANDS), level) for level in (-128, 127)]
    return np.concatenate([np.minimum(song, 127), *noise, *extremes]).astype(np.int8)


def windows_of(rows):
    starts = range(0, len(rows) - INPUT_FRAMES + 1, HOP_FRAMES)
    return [rows[None, start : start + INPUT_FRAMES, :, None] for start in starts]


def reference_outputs(network, rows):
    interpreter = Interpreter(model_content=network, experimental_op_resolver_type=OpResolverType.BUILTIN_REF)
    interpreter.allocate_tensors()
    outputs = []
    for window in windows_of(rows):
        interpreter.set_tensor(interpreter.get_input_details()[0]["index"], window)
        interpreter.invoke()
        outputs.append(interpreter.get_tensor(interpreter.get_output_details()[0]["index"]).item())
    assert len(set(outputs)) > 10
    return outputs


@pytest.mark.parametrize(("target", "flags"), [("c", SANITISED), ("cortex-m4", "-O2")], ids=["host", "m4"])
@pytest.mark.parametrize("shape", ["shipped", "odd"])
def test_it_matches_the_reference_kernels_bit_for_bit(shape, target, flags, tmp_path):
    network = odd_chain().packed() if shape == "odd" else load_model("cnn").file.networks[NETWORK]
    build, rows = (
        Build(tmp_path, file_with(network), target, flags=flags, driver="rows.c"),
        input_rows(network),
    )
    assert build.run_on(rows).ravel().tolist() == reference_outputs(network, rows)


def test_the_array_runs_in_tflite_micro(built):
    need_program("cc", "gcc")
    try:
        from tflite_micro.python.tflite_micro import runtime
    except ImportError:
        need(False, "needs the tflite-micro package")
    network, folder = load_model("cnn").file.networks[NETWORK], built("cnn", "c").folder
    flags = ["-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror", "-shared", "-fPIC"]
    subprocess.run(["cc", *flags, "tflite/aru_tflite.c", "-o", "array.so"], cwd=folder, check=True)
    array = (ctypes.c_ubyte * len(network)).in_dll(ctypes.CDLL(folder / "array.so"), "aru_tflite")
    assert ctypes.addressof(array) % 16 == 0

    micro, rows, outputs = runtime.Interpreter.from_bytes(bytes(array)), input_rows(network), []
    for window in windows_of(rows):
        micro.set_input(window, 0)
        micro.invoke()
        outputs.append(micro.get_output(0).item())
    assert outputs == reference_outputs(network, rows)


def averaging(chain):
    code = chain.model.operatorCodes[1]
    code.builtinCode = code.deprecatedBuiltinCode = schema.BuiltinOperator.AVERAGE_POOL_2D


def first_option(name, value):
    return lambda chain: setattr(chain.graph.operators[0].builtinOptions, name, value)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (averaging, "AVERAGE_POOL_2D"),
        (first_option("padding", schema.Padding.SAME), "SAME"),
        (first_option("fusedActivationFunction", schema.ActivationFunctionType.TANH), "TANH"),
        (first_option("dilationHFactor", 2), "dilated"),
        (first_option("strideH", 3), "strides"),
        (lambda chain: setattr(chain.graph.tensors[0], "type", schema.TensorType.FLOAT32), "FLOAT32"),
        (lambda chain: chain.graph.operators.pop(1), "one chain"),
        (lambda chain: chain.convolve(2, (1, 1), (1, 1)), "single value"),
    ],
)
def test_what_the_c_cannot_run_is_refused_by_name(change, cause, tmp_path):
    chain = odd_chain()
    change(chain)
    with pytest.raises(AruError, match=cause):
        export(file_with(chain.packed()), Target.C, 32_000, tmp_path / "out")
    assert not (tmp_path / "out").exists()
