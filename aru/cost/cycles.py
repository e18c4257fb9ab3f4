"""An estimate of a Cortex-M4's cycles, from the instructions that an emulated run executes.

The timings are those of Arm's Cortex-M4 Technical Reference Manual, for memory with no wait states.
"""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import pairwise
from typing import NamedTuple

CORE_HZ = 48_000_000
# A taken branch refills the pipeline in 1 to 3 cycles.
_REFILL_CYCLES = 2
# Cycles, by the start of an instruction's name. The rest take one cycle. An integer division takes 2 to 12.
_CYCLES = {"vdiv|vsqrt": 14, "[su]div": 7, "vfn?m[as]|vn?ml[as]|ldrd|strd": 3, "tb[bh]": 2}
_SINGLE_TRANSFER = re.compile(r"v?(ld|st)r(?!d)")
_MULTIPLE_TRANSFER = re.compile(r"v?(ldm|stm|push|pop)")
_BRANCH = re.compile(r"(bl?x?|cbn?z|tb[bh])(eq|ne|c[sc]|mi|pl|v[sc]|hi|ls|[gl][et])?(\.[nw])?")


class Instruction(NamedTuple):
    name: str
    operands: str
    size_bytes: int

    @property
    def is_branch(self) -> bool:
        return bool(_BRANCH.fullmatch(self.name) or re.search(r"^pc,|pc}", self.operands))


def read_disassembly(text: str) -> dict[int, Instruction]:
    """Instructions by address, from the output of `objdump -d`."""
    lines = re.findall(r"^ *(\w+):\t(\w{4}(?: \w{4})?) *\t(\S+)\t?(.*)$", text, re.MULTILINE)
    return {
        int(address, 16): Instruction(name, operands, 2 * len(halfwords.split()))
        for address, halfwords, name, operands in lines
    }


def cycles_per_instruction(program: Mapping[int, Instruction], starts: Iterable[int]) -> float:
    """The mean over a trace. `starts` has the address of each straight run of instructions, in order."""
    instructions = cycles = 0
    for (start, next_start), times in Counter(pairwise(starts)).items():
        run, end = _straight_run(program, start, next_start)
        instructions += times * len(run)
        cycles += times * (sum(map(_cycles, run, [None, *run])) + _REFILL_CYCLES * (end != next_start))
    return cycles / instructions


def _straight_run(
    program: Mapping[int, Instruction], start: int, next_start: int
) -> tuple[list[Instruction], int]:
    """The instructions up to the next branch, or to where the emulator cut in, and the address after them."""
    run: dict[int, Instruction] = {}
    end = start
    while end in program:
        last = run[end] = program[end]
        end += last.size_bytes
        if last.is_branch:
            break
    if next_start != start and next_start in run and f"{next_start:x} <" not in last.operands:
        return [instruction for address, instruction in run.items() if address < next_start], next_start
    return list(run.values()), end


def _cycles(instruction: Instruction, before: Instruction | None) -> int:
    if _SINGLE_TRANSFER.match(instruction.name):
        # Neighbouring loads and stores overlap.
        return 1 if before and _SINGLE_TRANSFER.match(before.name) else 2
    if _MULTIPLE_TRANSFER.match(instruction.name):
        return 1 + sum(map(_words, instruction.operands.partition("{")[2].partition("}")[0].split(", ")))
    return next((cycles for names, cycles in _CYCLES.items() if re.match(names, instruction.name)), 1)


def _words(registers: str) -> int:
    """The 32-bit words in one register, or of a range such as d8-d11."""
    first, *last = re.findall(r"\d+", registers) or ["0"]
    return (int(last[0]) - int(first) + 1 if last else 1) * (2 if registers.startswith("d") else 1)
