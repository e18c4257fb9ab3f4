"""Costs as tables for people, and as JSON."""

import json
from collections.abc import Sequence
from dataclasses import asdict

from aru.cost.cycles import CORE_HZ
from aru.cost.records import Cost, StageCost
from aru.text import one_line, table

_LEGEND = (
    "There are two windows in each second of a running stream.\n"
    "The microcontroller is emulated, and its instructions are not cycles.\n"
    "The estimate of cycles assumes memory with no wait states. No board has been measured."
)


def as_json(costs: Sequence[Cost]) -> str:
    return json.dumps([asdict(cost) for cost in costs], indent=2)


def as_text(costs_by_model: Sequence[Sequence[Cost]]) -> str:
    texts = (
        text for host, *devices in costs_by_model for text in (_host_text(host), *map(_device_text, devices))
    )
    return "\n\n".join([*texts, _LEGEND])


def _parts(cost: Cost) -> list[tuple[str, StageCost | Cost]]:
    return [*((stage.stage, stage) for stage in cost.stages), ("whole", cost)]


def _host_text(cost: Cost) -> str:
    rows = [
        (name, f"{part.comparisons:,}", f"{part.multiply_adds:,}", f"{part.ms_per_window:.2f}")
        for name, part in _parts(cost)
    ]
    lines = [
        f"{one_line(cost.model)}, from {cost.sample_rate_hz} Hz",
        *table([("For each window", "Comparisons", "Multiply-adds", "Host ms"), *rows]),
        f"The model alone on one window, as the thesis counts: {cost.isolated_comparisons:,} comparisons, "
        f"{cost.isolated_multiply_adds:,} multiply-adds.",
    ]
    return "\n".join(lines)


def _device_text(cost: Cost) -> str:
    rows = []
    for name, part in _parts(cost):
        counts = part.instructions_per_audio_second, part.flash_bytes, part.ram_bytes
        rows.append((name, *(f"{count:,}" for count in counts)))
        layers = cost.layers if name == "model" else ()
        rows += [(f"  {layer.layer}", f"{layer.instructions_per_audio_second:,}") for layer in layers]
    lines = [
        *table([(f"On a {cost.target}", "Instructions for each second", "Flash bytes", "RAM bytes"), *rows]),
        f"Peak stack, within the whole RAM: {cost.stack_bytes:,} bytes.",
        f"Audio, besides that RAM: {cost.ring_bytes:,} bytes for the ring, "
        f"or {cost.preroll_bytes:,} of pre-roll for events.",
        f"Longest push of 1,024 samples: {cost.longest_push_instructions:,} instructions. "
        f"Longest call, with start and finish: {cost.longest_call_instructions:,}.",
    ]
    if cost.estimated_core_share:
        lines.append(
            f"An estimate from the instruction mix: {cost.estimated_cycles_per_audio_second:,} cycles/s, "
            f"or {cost.estimated_core_share:.0%} of a {CORE_HZ // 10**6} MHz core."
        )
    return "\n".join(lines)
