"""What a kind tells `aru bench`, and a model's figures. None is what a target does not measure."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from aru.audio.windows import Floats
from aru.model.operations import Operations

HOST, CORTEX_M4 = "host", "cortex-m4"
STAGES = ("resampling", "features", "model")


@dataclass(frozen=True)
class StageCost:
    stage: str
    comparisons: int
    multiply_adds: int
    ms_per_window: float | None = None
    instructions_per_audio_second: int | None = None
    flash_bytes: int | None = None
    # The stage's state. The stack is shared, and so counts only in the whole.
    ram_bytes: int | None = None


@dataclass(frozen=True)
class LayerCost:
    layer: str
    instructions_per_audio_second: int


@dataclass(frozen=True)
class Cost:
    model: str
    target: str
    sample_rate_hz: int
    stages: tuple[StageCost, ...]
    comparisons: int
    multiply_adds: int
    # The model alone on one whole window, which is how the thesis's Table 3.5 counts.
    isolated_comparisons: int
    isolated_multiply_adds: int
    ms_per_window: float | None = None
    instructions_per_audio_second: int | None = None
    flash_bytes: int | None = None
    ram_bytes: int | None = None
    stack_bytes: int | None = None
    longest_push_instructions: int | None = None
    # This includes the calls that start and end a stream.
    longest_call_instructions: int | None = None
    estimated_cycles_per_audio_second: int | None = None
    estimated_core_share: float | None = None
    # The caller's audio: the least that events need, and the ring that the ring gate is made for.
    preroll_bytes: int | None = None
    ring_bytes: int | None = None
    layers: tuple[LayerCost, ...] = ()


@dataclass(frozen=True)
class Workload:
    """How to run a model's stages apart, and how much arithmetic each takes."""

    # From a recording at the model rate to one input per window, and from one input to its score.
    inputs: Callable[[Floats], list[Any]]
    predict: Callable[[Any], float]
    feature_operations: Operations
    model_operations: Operations
    # The model alone on a whole window, sharing nothing with the window before.
    isolated_operations: Operations
    # Its C files that count as the model stage. The rest of what it adds counts as features.
    model_objects: tuple[str, ...] = ()
    layer_names: tuple[str, ...] = ()
    # What a reader of its figures must know. It follows the model's name.
    caveat: str = ""
