"""Measure a model stage by stage, always on the same audio so that counts can be compared."""

import tempfile
import time
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import soundfile
import soxr
from numpy.typing import NDArray

from aru.audio import demo
from aru.audio.resampling import resample
from aru.audio.samples import to_floats
from aru.audio.windows import HOP_S, HOP_SAMPLES, RATE_HZ
from aru.cost import cortex_m4
from aru.cost.cycles import CORE_HZ
from aru.cost.records import CORTEX_M4, HOST, STAGES, Cost, LayerCost, StageCost, Workload
from aru.export.folder import export
from aru.export.options import ExportTarget
from aru.export.resampling import tap_count
from aru.model.feature_settings import resampling_of
from aru.model.interface import Model
from aru.model.kinds import kind_of
from aru.model.loading import load_model, shipped_path
from aru.model.model_file import read_model_file
from aru.model.operations import Operations
from aru.resources import SHIPPED_ENCODERS

_TIMINGS = 5
_TRACED_S = 2
_MAX_TRACED_INSTRUCTIONS_PER_S = 40_000_000

# Wind, a song and the start of a shower.
_SPAN_S = (15, 25)


def bench_audio(rate_hz: int) -> NDArray[np.int16]:
    start, end = (time_s * demo.DEMO_RATE_HZ for time_s in _SPAN_S)
    # Resampled as floats, since soxr dithers integers at random.
    samples = soxr.resample(demo.soundscape()[start:end, 0].astype(np.float32), demo.DEMO_RATE_HZ, rate_hz)
    return np.asarray(np.round(samples), np.int16)


def model_to_measure(name: str) -> Model:
    """The model of that name. An encoder detects nothing, so a typical model enrolled with it stands in."""
    if name not in SHIPPED_ENCODERS:
        return load_model(name)
    model: Model = kind_of(read_model_file(shipped_path(name))).part("cost").typical_model()
    return model


def workload_of(model: Model) -> Workload:
    workload: Workload = kind_of(model.file).part("cost").workload(model)
    return workload


def host_cost(model: Model, samples: NDArray[np.int16], rate_hz: int) -> Cost:
    """The time of the Python detector, which is what runs on a desk or a Pi."""
    workload, floats = workload_of(model), to_floats(samples)

    to_model_rate = partial(resample, floats, rate_hz, resampling_of(model.file))
    resampled = to_model_rate()
    inputs = workload.inputs(resampled)
    hops = len(samples) / rate_hz / HOP_S
    times_ms = (
        _processor_ms(to_model_rate) / hops,
        _processor_ms(lambda: workload.inputs(resampled)) / hops,
        _processor_ms(lambda: list(map(workload.predict, inputs))) / len(inputs),
    )
    stages = tuple(
        StageCost(stage, *operations, ms_per_window=time_ms)
        for stage, operations, time_ms in zip(
            STAGES, _operations(model, workload, rate_hz), times_ms, strict=True
        )
    )
    counts = (*_whole(_operations(model, workload, rate_hz)), *workload.isolated_operations)
    return Cost(model.file.name, HOST, rate_hz, stages, *counts, ms_per_window=sum(times_ms))


def emulated_cost(
    model: Model, samples: NDArray[np.int16], rate_hz: int, core: str = CORTEX_M4, flags: str = ""
) -> Cost:
    workload, cycles_per_s = workload_of(model), None
    with tempfile.TemporaryDirectory() as scratch:
        folder, wav = Path(scratch, "export"), Path(scratch, "bench.wav")
        voice = export(model.file, ExportTarget.CORTEX_M4, rate_hz, folder)
        cortex_m4.build_with(folder, core, flags)
        soundfile.write(wav, samples, rate_hz)
        run, size = cortex_m4.profile(folder, wav), cortex_m4.footprint(folder, workload.model_objects)
        # The timings are a Cortex-M4's, and a slow build would leave a trace of gigabytes.
        if core == CORTEX_M4 and run.instructions / run.audio_s < _MAX_TRACED_INSTRUCTIONS_PER_S:
            soundfile.write(wav, samples[: _TRACED_S * rate_hz], rate_hz)
            cycles_per_s = cortex_m4.cycles_per_instruction(folder, wav) * run.instructions / run.audio_s

    operations = _operations(model, workload, rate_hz)
    if voice:
        operations += (_whole(_operations(voice, workload_of(voice), rate_hz)),)
    by_stage = zip(
        (*STAGES, "speech"),
        operations,
        _shares(
            run.instructions, run.resampling_instructions, run.model_instructions, run.speech_instructions
        ),
        _shares(
            size.flash_bytes, size.resampling_flash_bytes, size.model_flash_bytes, size.speech_flash_bytes
        ),
        _shares(run.state_bytes, run.resampling_state_bytes, run.model_state_bytes, run.speech_state_bytes),
        strict=False,
    )
    stages = tuple(
        StageCost(stage, *counts, None, round(instructions / run.audio_s), flash_bytes, ram_bytes)
        for stage, counts, instructions, flash_bytes, ram_bytes in by_stage
    )
    layers = zip(workload.layer_names, run.layer_instructions, strict=True)
    return Cost(
        *(model.file.name, core, rate_hz, stages, *_whole(operations), *workload.isolated_operations),
        instructions_per_audio_second=round(run.instructions / run.audio_s),
        flash_bytes=size.flash_bytes,
        ram_bytes=run.state_bytes + size.static_ram_bytes + run.stack_bytes,
        stack_bytes=run.stack_bytes,
        longest_push_instructions=run.longest_push_instructions,
        longest_call_instructions=run.longest_call_instructions,
        estimated_cycles_per_audio_second=int(round(cycles_per_s, -4)) if cycles_per_s else None,
        estimated_core_share=cycles_per_s and round(cycles_per_s / CORE_HZ, 3),
        preroll_bytes=run.preroll_bytes,
        ring_bytes=run.ring_bytes,
        layers=tuple(LayerCost(name, round(count / run.audio_s)) for name, count in layers),
    )


def _operations(model: Model, workload: Workload, rate_hz: int) -> tuple[Operations, ...]:
    taps = 0 if rate_hz == RATE_HZ else tap_count(rate_hz, resampling_of(model.file))
    resampling = Operations(0, taps * HOP_SAMPLES)
    return resampling, workload.feature_operations, workload.model_operations


def _whole(parts: tuple[Operations, ...]) -> Operations:
    return Operations(*map(sum, zip(*parts, strict=True)))


def _shares(whole: int, resampling: int, model: int, speech: int) -> tuple[int, ...]:
    """Split a total between the stages. Features get all that the others do not account for."""
    return resampling, whole - resampling - model - speech, model, speech


def _processor_ms(work: Callable[[], object]) -> float:
    return 1000 * min(timeit.repeat(work, timer=time.process_time, repeat=_TIMINGS, number=1))
