import ctypes
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from aru.audio.samples import to_floats
from aru.cost.bench import bench_audio
from aru.detectors.cnn.contrast import Contrast
from aru.detectors.cnn.features import PCEN_FEATURES, CnnInput, Features
from aru.detectors.cnn.scorer import NETWORK
from aru.detectors.cnn.tflite import read_layers
from aru.errors import AruError
from aru.export.folder import export
from aru.export.options import ExportTarget
from aru.model.loading import load_model
from aru.model.spectrogram import SILENT_POWER, band_power
from tests.detectors.cnn.networks import Chain
from tests.export.builds import PCEN_CNN, SANITISED, Build
from tests.testbed.needs import need, need_program


def odd_chain():
    """Padded widths and patches, sums longer than one run, every activation, and a scale > 1."""
    return (
        Chain(PCEN_FEATURES.input_frames, PCEN_FEATURES.bands, 1)
        .convolve(5, (3, 3), (1, 2), "RELU6", gain=2)
        .pool((2, 2), (2, 2))
        .convolve(22, (3, 5), (2, 1))
        .convolve(7, (4, 7), (1, 1), "RELU")
        .pool((28, 1), (28, 1))
        .convolve(3, (1, 1), (1, 1), largest=1, gain=1.2)
        .convolve(1, (1, 1), (1, 1), gain=0.5)
    )


def file_with(network):
    return replace(load_model(PCEN_CNN).file, networks={NETWORK: network})


def levels_of(values, file):
    given = read_layers(file.networks[NETWORK])[0].input
    return (np.rint(values / given.scale) + given.zero_point).clip(-128, 127)


def input_rows(file):
    """The rows of a song, of noise at several levels, and of both ends of int8."""
    features, random = Features.of(file), np.random.default_rng(0)
    row = (features.bands, features.channels)
    windows = CnnInput(features, file.arrays).push(to_floats(bench_audio(16_000)))
    song = levels_of(np.concatenate([window[: features.hop_frames] for window in windows]), file)
    noise = [random.integers(-128, top, (200, *row)) for top in range(-120, 129, 16)]
    extremes = [np.full((features.input_frames, *row), level) for level in (-128, 127)]
    return np.concatenate([song, *noise, *extremes]).astype(np.int8)


def windows_of(rows, file):
    features = Features.of(file)
    starts = range(0, len(rows) - features.input_frames + 1, features.hop_frames)
    return [rows[None, start : start + features.input_frames] for start in starts]


def litert_outputs(file, rows, kernels=OpResolverType.AUTO):
    interpreter = Interpreter(model_content=file.networks[NETWORK], experimental_op_resolver_type=kernels)
    interpreter.allocate_tensors()
    outputs = []
    for window in windows_of(rows, file):
        interpreter.set_tensor(interpreter.get_input_details()[0]["index"], window)
        interpreter.invoke()
        outputs += interpreter.get_tensor(interpreter.get_output_details()[0]["index"]).ravel().tolist()
    assert len(set(outputs)) > 10
    return outputs


@pytest.mark.parametrize(("target", "flags"), [("c", SANITISED), ("cortex-m4", "-O2")], ids=["host", "m4"])
@pytest.mark.parametrize("name", ["cnn", "cnn-micro", pytest.param(PCEN_CNN, id="pcen"), "odd"])
def test_it_matches_pythons_kernels_bit_for_bit(name, target, flags, tmp_path):
    file = file_with(odd_chain().packed()) if name == "odd" else load_model(name).file
    build, rows = Build(tmp_path, file, target, flags=flags, driver="rows.c"), input_rows(file)
    assert build.run_on(rows).ravel().tolist() == litert_outputs(file, rows)


@pytest.mark.parametrize("name", ["cnn", "cnn-micro"])
def test_the_contrast_is_pythons_through_short_and_long_silences(name, built):
    """The long one gives a weight that fades unchecked the time to underflow."""
    file = load_model(name).file
    features = Features.of(file)
    song = band_power(features.framing.power(to_floats(bench_audio(16_000))), features.edge_bins)
    gap, pause = (np.full((hops * features.hop_frames, features.bands), SILENT_POWER) for hops in (1, 180))
    bands = np.concatenate([gap, song, gap, song / 1e4, pause, song]).astype(np.float32)
    expected = levels_of(Contrast(features.hop_frames).push(bands), file).reshape(len(bands), -1)
    gaps = np.abs(built(name, "c", flags="-O0", driver="contrast.c").run_on(bands) - expected)
    assert gaps.max() <= 1 and gaps.mean() < 1e-4


def test_the_array_runs_in_tflite_micro(built):
    need_program("cc", "gcc")
    try:
        from tflite_micro.python.tflite_micro import runtime
    except ImportError:
        need(False, "needs the tflite-micro package")
    file, folder = load_model("cnn").file, built("cnn", "c").folder
    flags = ["-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror", "-shared", "-fPIC"]
    subprocess.run(["cc", *flags, "tflite/aru_tflite.c", "-o", "array.so"], cwd=folder, check=True)
    array = (ctypes.c_ubyte * len(file.networks[NETWORK])).in_dll(
        ctypes.CDLL(folder / "array.so"), "aru_tflite"
    )
    assert ctypes.addressof(array) % 16 == 0

    micro, rows, outputs = runtime.Interpreter.from_bytes(bytes(array)), input_rows(file), []
    for window in windows_of(rows, file):
        micro.set_input(window, 0)
        micro.invoke()
        outputs += micro.get_output(0).ravel().tolist()
    assert outputs == litert_outputs(file, rows, OpResolverType.BUILTIN_REF)


def test_a_speech_threshold_with_no_speech_output_is_refused(tmp_path):
    file = replace(load_model(PCEN_CNN).file, settings={"speech_threshold": 0.5})
    with pytest.raises(AruError, match="no such output"):
        export(file, ExportTarget.LINUX, 32_000, tmp_path / "out")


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
        (lambda chain: chain.convolve(3, (1, 1), (1, 1)), "one or two values"),
        (lambda chain: setattr(chain.graph.tensors[0], "shape", [1, 128, 47, 1]), "another input"),
    ],
)
def test_what_the_c_cannot_run_is_refused_by_name(change, cause, tmp_path):
    chain = odd_chain()
    change(chain)
    with pytest.raises(AruError, match=cause):
        export(file_with(chain.packed()), ExportTarget.C, 32_000, tmp_path / "out")
    assert not (tmp_path / "out").exists()
