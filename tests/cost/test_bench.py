import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile

from aru.cost import cortex_m4
from aru.cost.bench import bench_audio, emulated_cost
from aru.detectors.forest.training import MAX_LEAVES
from aru.detectors.forest.trees import read_trees
from aru.export.folder import export
from aru.export.options import ExportTarget
from aru.model.loading import load_model
from tests.testbed import forest_codegen
from tests.testbed.needs import need

ARU = Path(sys.executable).with_name("aru")
BUDGETS = {
    "cnn": {"flash_bytes": 64_000, "ram_bytes": 24_000, "instructions_per_audio_second": 12_000_000},
    "cnn-micro": {"flash_bytes": 28_000, "ram_bytes": 8_000, "instructions_per_audio_second": 3_000_000},
    "forest": {"flash_bytes": 260_000, "ram_bytes": 96_000, "instructions_per_audio_second": 30_000_000},
}


def bench(*arguments, **options):
    return subprocess.run([ARU, "bench", *arguments], capture_output=True, text=True, check=True, **options)


@pytest.fixture(scope="module")
def cross_tools():
    need(not cortex_m4.missing_tools(), f"needs the system packages {cortex_m4.PACKAGES}")


@pytest.fixture(scope="module")
def costs(cross_tools):
    return {(cost["model"], cost["target"]): cost for cost in json.loads(bench("--json").stdout)}


@pytest.mark.parametrize("name", BUDGETS)
def test_budgets_hold(name, costs):
    cost = costs[name, "cortex-m4"]
    assert cost["sample_rate_hz"] == 32_000
    for figure, budget in BUDGETS[name].items():
        assert 0 < cost[figure] <= budget, figure


@pytest.mark.parametrize("rate_hz", [16_000, 32_000, 48_000])
def test_cnn_micro_fits_at_every_rate(rate_hz, built, tmp_path):
    soundfile.write(tmp_path / "bench.wav", bench_audio(rate_hz), rate_hz)
    run = cortex_m4.profile(built("cnn-micro", "cortex-m4").folder, tmp_path / "bench.wav")
    assert run.instructions / run.audio_s <= 3_400_000 and run.longest_push_instructions <= 400_000
    assert run.state_bytes + run.stack_bytes <= BUDGETS["cnn-micro"]["ram_bytes"]


@pytest.mark.parametrize(
    "flags", ["-fno-builtin", "-ffreestanding", "-mno-unaligned-access", "-Os --specs=nano.specs"]
)
def test_a_vendors_flags_cost_at_most_a_quarter_more(flags, costs):
    cost = emulated_cost(load_model("cnn-micro"), bench_audio(32_000), 32_000, flags=flags)
    ratio = (
        cost.instructions_per_audio_second / costs["cnn-micro", "cortex-m4"]["instructions_per_audio_second"]
    )
    assert 1 != ratio <= 1.25


@pytest.mark.parametrize("flags", ["-Og", "-mfloat-abi=softfp", "-flto"])
def test_other_usual_flags_are_measured(flags):
    cost = emulated_cost(load_model("cnn-micro"), bench_audio(32_000), 32_000, flags=flags)
    assert 2e6 < cost.instructions_per_audio_second < 3e7


def test_a_core_with_no_floating_point_unit_is_measured(costs):
    *_, cost = json.loads(bench("--model", "cnn-micro", "--core", "M3", "--json").stdout)
    assert (cost["target"], cost["estimated_core_share"]) == ("cortex-m3", None)
    assert (
        cost["instructions_per_audio_second"]
        > 5 * costs["cnn-micro", "cortex-m4"]["instructions_per_audio_second"]
    )


@pytest.mark.parametrize("name", BUDGETS)
def test_the_counts_are_consistent(name, costs):
    cost = costs[name, "cortex-m4"]
    assert [stage["stage"] for stage in cost["stages"]] == [
        "resampling",
        "features",
        "model",
        *["speech"] * (name == "forest"),
    ]
    if name != "forest":
        layers = [layer["instructions_per_audio_second"] for layer in cost["layers"]]
        assert sum(layers) == pytest.approx(cost["stages"][2]["instructions_per_audio_second"], abs=20)
    # The spectrum's points alone take 1 KB of stack or more.
    assert (
        cost["ram_bytes"] - sum(stage["ram_bytes"] for stage in cost["stages"]) == cost["stack_bytes"] > 1024
    )
    for stage in cost["stages"]:
        # There are two windows a second, and an instruction does at most two multiply-adds.
        assert stage["instructions_per_audio_second"] > stage["multiply_adds"]
    assert 1 < cost["estimated_cycles_per_audio_second"] / cost["instructions_per_audio_second"] < 2
    assert cost["ring_bytes"] == 256 * 1024 > cost["preroll_bytes"] > 2 * 2 * 32_000
    assert all(stage["ms_per_window"] is not None for stage in costs[name, "host"]["stages"])


def test_a_forest_with_every_leaf_it_may_have_would_fit(costs):
    leaves = [sum(not node.children for node in tree) for tree in read_trees(load_model("forest").file)]
    growth_bytes = 4 * sum(MAX_LEAVES - count for count in leaves)
    assert costs["forest", "cortex-m4"]["flash_bytes"] + growth_bytes <= BUDGETS["forest"]["flash_bytes"]


def test_the_packed_table_beats_emlearns(cross_tools, tmp_path):
    # A tenth of the trees, since emlearn is slow to convert them.
    file = load_model("forest").file
    file = replace(file, arrays={**file.arrays, "roots": file.arrays["roots"][::10]})
    forms = {"ours": forest_codegen.packed_table, "theirs": forest_codegen.emlearn_table}
    ours, theirs = dict(forest_codegen.compare(file, forms, tmp_path)).values()
    assert theirs.scores == pytest.approx(ours.scores, abs=forest_codegen.CORRECT_WITHIN)
    assert ours.flash_bytes <= forest_codegen.MAX_FLASH_SHARE * theirs.flash_bytes
    assert ours.instructions <= theirs.instructions


def test_the_profile_counts_known_instructions_and_stack(cross_tools, tmp_path):
    folder, wav = tmp_path / "export", tmp_path / "blocks.wav"
    forest_codegen.packed_table(load_model("forest").file, folder)
    for source in folder.glob("src/*.c"):
        source.unlink()
    (folder / "src/known.c").write_text(
        """
        int aru_reader_start(void) { return 1; }
        void aru_reader_stop(void) {}
        __attribute__((naked)) int aru_reader_next(void)
        {
            __asm__("str r0, [sp, #-200]; movw r0, #50000; 1: subs r0, #1; bne 1b; bx lr");
        }
        """
    )
    soundfile.write(wav, np.zeros(10 * 1024), 32_000)
    profile = cortex_m4.profile(folder, wav)
    assert profile.instructions == pytest.approx(11 * 100_000, abs=400)
    assert profile.longest_push_instructions == pytest.approx(100_000, abs=40)
    # The frame of the program's own call is counted too.
    assert 200 <= profile.stack_bytes <= 248


def test_the_cycles_of_a_known_loop(cross_tools, tmp_path):
    """A division takes 14, two loads 2 + 1, pushing three registers 4, and a branch 3 if taken, or else 1."""
    folder, wav = tmp_path / "export", tmp_path / "empty.wav"
    export(load_model("cnn-micro").file, ExportTarget.CORTEX_M4, 32_000, folder)
    (folder / "programs/score.c").write_text(
        """
        __attribute__((naked)) int main(void)
        {
            __asm__("movw r0, #20000; 1: vdiv.f32 s0, s1, s2; ldr r1, [sp, #-4]; ldr r2, [sp, #-8];"
                    "push {r1-r3}; add sp, #12; cbz r0, 2f; subs r0, #1; bne 1b; 2: bx lr");
        }
        """
    )
    wav.touch()
    expected = (14 + 3 + 4 + 1 + 1 + 1 + 3) / 8
    assert cortex_m4.cycles_per_instruction(folder, wav) == pytest.approx(expected, rel=0.02)


def test_without_the_cross_tools_it_prints_the_rest(tmp_path):
    done = bench(env={**os.environ, "PATH": str(tmp_path)})
    assert "gcc-arm-none-eabi" in done.stderr and done.stderr.count("\n") == 1
    assert done.stdout.count("as the thesis counts") == 4 and "Flash" not in done.stdout
    assert "protonet, from 32000 Hz" in done.stdout
