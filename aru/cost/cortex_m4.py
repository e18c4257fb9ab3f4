"""Build an export for the Cortex-M4, and measure it in QEMU."""

import json
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from aru.cost import cycles
from aru.errors import AruError

PACKAGES = "make gcc-arm-none-eabi libnewlib-arm-none-eabi qemu-system-arm"
_PROGRAMS = ("make", "arm-none-eabi-gcc", "arm-none-eabi-size", "arm-none-eabi-objdump", "qemu-system-arm")

# The compiler's flags for each core.
CORES = {
    "cortex-m0plus": "-mfloat-abi=soft",
    "cortex-m3": "-mfloat-abi=soft",
    "cortex-m4": "-mfpu=fpv4-sp-d16 -mfloat-abi=hard",
    "cortex-m7": "-mfpu=fpv5-sp-d16 -mfloat-abi=hard",
    "cortex-m33": "-mfpu=fpv5-sp-d16 -mfloat-abi=hard",
}


def build_with(folder: Path, core: str, flags: str) -> None:
    """Have an export's Makefile build for this core, with these flags after its own.

    The emulated Cortex-M7 runs the code of them all, and the count of instructions does not depend on it.
    """
    # The compiler reads them from a file, so neither make nor the shell ever sees them. Link-time
    # optimisation would merge the stages that are to be counted apart.
    (folder / "flags.txt").write_text(f"{flags} -fno-lto", encoding="utf-8")
    # Given two values of one of these, the compiler would link the libraries of the first.
    own = " ".join(flag for flag in CORES[core].split() if flag.partition("=")[0] not in flags)
    with (folder / "target.mk").open("a", encoding="utf-8") as makefile:
        makefile.write(f"MACHINE = -mcpu={core} -mthumb {own}\nBOARD = mps2-an500\nCFLAGS += @flags.txt\n")


@dataclass(frozen=True)
class Profile:
    """What an emulated run counted, as profile.c prints it."""

    audio_s: float
    instructions: int
    resampling_instructions: int
    model_instructions: int
    layer_instructions: list[int]
    speech_instructions: int
    longest_push_instructions: int
    longest_call_instructions: int
    state_bytes: int
    resampling_state_bytes: int
    model_state_bytes: int
    speech_state_bytes: int
    stack_bytes: int
    preroll_bytes: int
    ring_bytes: int


@dataclass(frozen=True)
class Footprint:
    """The size of the library, with all that it links from the C, maths and compiler libraries."""

    flash_bytes: int
    resampling_flash_bytes: int
    model_flash_bytes: int
    speech_flash_bytes: int
    static_ram_bytes: int


def missing_tools() -> list[str]:
    missing = [program for program in _PROGRAMS if not shutil.which(program)]
    # The compiler echoes a bare name where it has no such file.
    if (
        not missing
        and not Path(_output("arm-none-eabi-gcc", "-print-file-name=rdimon.specs").strip()).exists()
    ):
        return ["newlib"]
    return missing


def profile(folder: Path, wav: Path) -> Profile:
    return Profile(**json.loads(make(folder, "profile", f"WAV={wav.resolve()}")))


def cycles_per_instruction(folder: Path, wav: Path) -> float:
    """An estimate from a trace of the run. The trace is large, so keep the audio short."""
    make(folder, "trace", f"WAV={wav.resolve()}")
    program = cycles.read_disassembly(_output("arm-none-eabi-objdump", "-d", folder / "aru.elf"))
    with (folder / "build/trace.log").open() as trace:
        starts = (int(line.split("/", 2)[1], 16) for line in trace if line.startswith("Trace"))
        return cycles.cycles_per_instruction(program, starts)


def footprint(folder: Path, model_objects: tuple[str, ...] = ()) -> Footprint:
    make(folder, "footprint.elf")
    rows = _output("arm-none-eabi-size", folder / "footprint.elf", folder / "libaru.a").splitlines()[1:]
    (text, data, bss, *_), *objects = (row.split() for row in rows)

    def flash_of(*names: str) -> int:
        return sum(int(row[0]) + int(row[1]) for row in objects if row[5].removesuffix(".o") in names)

    flash_bytes, static_ram_bytes = int(text) + int(data), int(data) + int(bss)
    voice = (row[5].removesuffix(".o") for row in objects if row[5].startswith("aru_voice"))
    parts = flash_of("aru_resampler"), flash_of(*model_objects), flash_of(*voice)
    return Footprint(flash_bytes, *parts, static_ram_bytes)


def make(folder: Path, *arguments: str) -> str:
    return _output("make", "-s", "--no-print-directory", "-C", folder, *arguments)


def _output(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    if done.returncode:
        lines = done.stderr.strip().splitlines() or [""]
        cause = next((line for line in lines if "error" in line.lower()), lines[0])
        raise AruError(f"{command[0]} failed ({cause}). Check any flags that you gave.")
    return done.stdout
