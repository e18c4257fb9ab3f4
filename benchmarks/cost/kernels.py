"""Our C beside what a firmware would otherwise use: CMSIS-DSP's FFT, and TensorFlow Lite Micro's arena.

    python -m benchmarks.cost.kernels

It fetches CMSIS-DSP's source with pip, into a temporary folder. That takes the place of our FFT in the same
export, so the rest of the detector is the same.
"""

import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import numpy as np
import soundfile

from aru.cost import cortex_m4
from aru.cost.bench import bench_audio, workload_of
from aru.export.folder import export
from aru.export.options import ExportTarget
from aru.model.loading import load_model

RATE_HZ = 32_000
CMSIS_DSP = "cmsisdsp==1.10.3"
CMSIS_SOURCES = (
    *("arm_rfft_fast_f32", "arm_rfft_fast_init_f32", "arm_cfft_f32", "arm_cfft_init_f32"),
    *("arm_cfft_radix8_f32", "arm_bitreversal2", "arm_common_tables", "arm_const_structs"),
    "arm_cmplx_mag_squared_f32",
)
# The first builds it without the rest of CMSIS, and the others are what its makers advise for speed.
CMSIS_FLAGS = "-D__GNUC_PYTHON__ -DARM_MATH_LOOPUNROLL -O3 -ffast-math -w"
CMSIS_SPECTRUM = """
#include "arm_math.h"

void aru_power_spectrum(const float frame[ARU_FRAME_SAMPLES], float power[ARU_BINS])
{
    float tapered[ARU_FFT_SAMPLES], bins[ARU_FFT_SAMPLES];
    arm_rfft_fast_instance_f32 fft;
    arm_rfft_fast_init_256_f32(&fft);
    tapered[0] = 0;
    for (int at = 1, back = ARU_FRAME_SAMPLES - 1; at <= back; at++, back--) {
        const float taper = 2 * aru_half_taper[at];
        tapered[at] = (frame[at] - ARU_PRE_EMPHASIS * frame[at - 1]) * taper;
        tapered[back] = (frame[back] - ARU_PRE_EMPHASIS * frame[back - 1]) * taper;
    }
    for (int at = ARU_FRAME_SAMPLES; at < ARU_FFT_SAMPLES; at++) tapered[at] = 0;
    arm_rfft_fast_f32(&fft, tapered, bins, 0);
    arm_cmplx_mag_squared_f32(bins + 2, power + 1, ARU_BINS - 2);
    power[0] = aru_square(bins[0]);
    power[ARU_BINS - 1] = aru_square(bins[1]);
}
"""
PRINT_ARENA = """
import sys
from tflite_micro.python.tflite_micro import runtime
runtime.Interpreter.from_bytes(sys.stdin.buffer.read()).print_allocations()
"""


def fetch_cmsis_dsp(scratch):
    pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--no-binary", "cmsisdsp"]
    subprocess.run([*pip, "--dest", scratch, CMSIS_DSP], check=True, stdout=sys.stderr)
    (archive,) = scratch.glob("cmsisdsp-*.tar.gz")
    with tarfile.open(archive) as files:
        files.extractall(scratch, filter="data")
    return scratch / archive.name.removesuffix(".tar.gz")


def use_cmsis_fft(folder, cmsis):
    spectrum = folder / "src/aru_spectrum.c"
    ours = spectrum.read_text().replace("void aru_power_spectrum", "static inline void unused")
    spectrum.write_text(ours + CMSIS_SPECTRUM)
    for name in CMSIS_SOURCES:
        shutil.copy(next(cmsis.glob(f"Source/*/{name}.c")), folder / "src")
    objects = (f"build/src/{name}.o" for name in ("aru_spectrum", *CMSIS_SOURCES))
    cortex_m4.make(folder, *objects, f"CFLAGS={CMSIS_FLAGS} -I{cmsis}/Include -I{cmsis}/PrivateInclude")


def fft_rows(scratch):
    figures = "Instructions per second | Flash, bytes | RAM, bytes | Largest difference in score"
    yield f"| `cnn-micro`, with | {figures} |"
    yield "|---|--:|--:|--:|--:|"
    folders = {"Our FFT": scratch / "ours", "CMSIS-DSP's FFT": scratch / "theirs"}
    for folder in folders.values():
        export(load_model("cnn-micro").file, ExportTarget.CORTEX_M4, RATE_HZ, folder)
    use_cmsis_fft(scratch / "theirs", fetch_cmsis_dsp(scratch))
    soundfile.write(wav := scratch / "bench.wav", bench_audio(RATE_HZ), RATE_HZ)
    scores = []
    for name, folder in folders.items():
        scores.append(np.loadtxt(cortex_m4.make(folder, "run", f"WAV={wav}").split(), delimiter=",")[:, 1])
        run, size = cortex_m4.profile(folder, wav), cortex_m4.footprint(folder)
        ram_bytes = run.state_bytes + run.stack_bytes + size.static_ram_bytes
        figures = f"{run.instructions / run.audio_s:,.0f} | {size.flash_bytes:,} | {ram_bytes:,}"
        yield f"| {name} | {figures} | {np.abs(scores[-1] - scores[0]).max():.3f} |"


def arena_rows(scratch):
    yield "| Network | Run by | RAM, bytes | Multiply-adds per window |"
    yield "|---|---|--:|--:|"
    soundfile.write(wav := scratch / "second.wav", bench_audio(RATE_HZ)[:RATE_HZ], RATE_HZ)
    for name in "cnn-micro", "cnn":
        model = load_model(name)
        export(model.file, ExportTarget.CORTEX_M4, RATE_HZ, scratch / name)
        run, workload = cortex_m4.profile(scratch / name, wav), workload_of(model)
        ours = f"{run.model_state_bytes + run.stack_bytes:,} | {workload.model_operations.multiply_adds:,}"
        yield f"| `{name}` | Our kernels | {ours} |"
        (network,) = model.file.networks.values()
        printed = subprocess.check_output(
            [sys.executable, "-c", PRINT_ARENA], input=network, stderr=subprocess.STDOUT
        )
        arena_bytes = int(re.search(rb"allocation total (\d+)", printed)[1])
        theirs = f"{arena_bytes:,} | {workload.isolated_operations.multiply_adds:,}"
        yield f"| `{name}` | TensorFlow Lite Micro | {theirs} |"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        print(*fft_rows(Path(name)), "", *arena_rows(Path(name)), sep="\n")
