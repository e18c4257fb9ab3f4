"""Measure the figures of docs/measurements/cost.md again, and write them into it.

    python -m benchmarks.cost.page [bench] [parity] [kernels] [codegen]

With no name it does them all. `parity` needs the real recordings, `kernels` fetches a package, and `codegen`
takes some minutes.
"""

import re
import subprocess
import sys
from pathlib import Path

from aru.cost.bench import bench_audio, emulated_cost
from aru.model.loading import load_model

ROOT = Path(__file__).parents[2]
PAGE = ROOT / "docs" / "measurements" / "cost.md"


def python(*arguments):
    return subprocess.check_output([sys.executable, *arguments], cwd=ROOT, text=True).strip()


def bench():
    lines = [
        "| Model | Input, Hz | Multiply-adds a window | Instructions a second | Of a 48 MHz core "
        "| Flash, bytes | RAM, bytes |",
        "|---|--:|--:|--:|--:|--:|--:|",
    ]
    for name, rate_hz in ("cnn-micro", 32_000), ("cnn-micro", 48_000), ("cnn", 32_000), ("forest", 32_000):
        cost = emulated_cost(load_model(name), bench_audio(rate_hz), rate_hz)
        work = f"{cost.multiply_adds:,} | {cost.instructions_per_audio_second:,}"
        work += f" | {cost.estimated_core_share:.0%}"
        lines.append(f"| `{name}` | {rate_hz} | {work} | {cost.flash_bytes:,} | {cost.ram_bytes:,} |")
    return "\n".join(lines)


def parity():
    printed = python(
        "-m", "pytest", "-qs", "tests/export/test_parity.py", "-k", "test_scores_on and not host"
    )
    if not (rows := re.findall(r"^\|.*\|$", printed, re.MULTILINE)):
        sys.exit(printed)
    head = "| Model | Runs on | Input, Hz | Windows | Mean difference | Largest | Flags that agree |"
    return "\n".join([head, "|---|---|--:|--:|--:|--:|--:|", *sorted(rows)])


def kernels():
    return python("-m", "benchmarks.cost.kernels")


def codegen():
    return python("-m", "benchmarks.cost.forest_codegen")


BLOCKS = {"bench": bench, "parity": parity, "kernels": kernels, "codegen": codegen}

if __name__ == "__main__":
    for name in sys.argv[1:] or BLOCKS:
        figures = BLOCKS[name]()
        before, opening, rest = PAGE.read_text().partition(f"<!-- {name} -->\n")
        PAGE.write_text(before + opening + figures + rest[rest.index("\n<!-- end -->") :])
