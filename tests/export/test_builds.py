"""The self-test, and the builds that a port may use."""

import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr

from aru.audio import demo
from aru.audio.samples import to_floats
from aru.cost import cortex_m4
from aru.export.resampling import OTHER_RATES_HZ
from aru.model.loading import load_model
from aru.pipeline.scoring import score
from tests.export.builds import SANITISED, Build, assert_scores_agree, each_model
from tests.testbed.needs import need_program

CMAKE_PROJECT = """
cmake_minimum_required(VERSION 3.13)
project(recorder C)
add_subdirectory(birds)
add_subdirectory(wrens)
add_executable(two two.c)
target_link_libraries(two aru wren_aru)
"""
RISC_V = "CC=riscv64-unknown-elf-gcc", "AR=riscv64-unknown-elf-ar", "CPPFLAGS=--specs=picolibc.specs"


@pytest.fixture
def micro(tmp_path):
    return lambda target, **options: Build(tmp_path / "fw", load_model("cnn-micro").file, target, **options)


@each_model
def test_the_self_test_passes_at_every_rate(name, built):
    build = built(name, "c", flags=SANITISED, other_rates_hz=OTHER_RATES_HZ)
    assert build.make("self-test").count("the scores agree") == 6


def test_the_self_test_fails_a_board_that_is_too_slow(built):
    build = built("cnn-micro", "cortex-m4")
    shares = re.findall(r"agree .* keeps up \((.*)%", build.make("self-test"))
    # It emulates 31.25 million instructions a second.
    assert float(shares[1]) == pytest.approx(100 * 2.9 / 31.25, rel=0.1)
    done = build.try_make("self-test", "TEST_SHIFT=8")
    assert done.returncode and done.stdout.count("agree") == done.stdout.count("TOO SLOW") == 3


@pytest.mark.parametrize(
    ("file", "right", "wrong"),
    [
        ("aru_kernels.c", "first_low) >> 8", "first_low) >> 9"),
        ("aru_config.h", "EMPHASIS 0.95f", "EMPHASIS 0.0f"),
    ],
)
def test_the_self_test_fails_a_wrong_build(file, right, wrong, micro):
    path = (build := micro("c")).folder / "src" / file
    path.write_text(path.read_text().replace(right, wrong))
    done = build.try_make("self-test")
    assert done.returncode and done.stdout.count("DIFFER") == 3


def test_the_self_test_costs_no_flash_unless_it_is_called(built):
    cortex_m4.footprint(folder := built("cnn-micro", "cortex-m4").folder)
    symbols = subprocess.check_output(["arm-none-eabi-nm", folder / "footprint.elf"], text=True)
    assert "aru_reader_next" in symbols and "test" not in symbols and "i2s" not in symbols


@pytest.mark.parametrize("rate_hz", OTHER_RATES_HZ)
@pytest.mark.parametrize("target", ["c", "cortex-m4"])
def test_other_rates_score_as_python_does(rate_hz, target, built, tmp_path):
    sound = soxr.resample(demo.soundscape()[: 9 * demo.DEMO_RATE_HZ, 0] / 1.0, demo.DEMO_RATE_HZ, rate_hz)
    build = built(
        "cnn-micro", target, flags=SANITISED if target == "c" else "-O2", other_rates_hz=OTHER_RATES_HZ
    )
    for frames in len(sound), 7 * rate_hz + 1, 7 * rate_hz + 3:
        soundfile.write(wav := tmp_path / "a.wav", samples := sound[:frames].astype(np.int16), rate_hz)
        expected = [window.score for window in score(load_model("cnn-micro"), to_floats(samples), rate_hz)]
        assert_scores_agree(build.run(wav)[:, 1], expected, 0.001, 0.02)


def test_cmake_links_two_exports_and_one_takes_i2s_words(tmp_path):
    need_program("cmake", "cmake")
    Build(tmp_path / "birds", load_model("cnn-micro").file, "c")
    Build(tmp_path / "wrens", load_model("forest").file, "c", prefix="wren")
    shutil.copy(Path(__file__).with_name("two.c"), tmp_path)
    (tmp_path / "CMakeLists.txt").write_text(CMAKE_PROJECT)
    for arguments in ["-B", "build"], ["--build", "build"]:
        subprocess.run(["cmake", *arguments], cwd=tmp_path, check=True)
    assert subprocess.check_output(tmp_path / "build/two") == b"1 1 1\n"


@pytest.mark.parametrize("target", ["linux", "cortex-m4"])
def test_every_program_builds_with_a_prefix(target, micro):
    assert "agree" in micro(target, prefix="wren").make(
        "all", "self-test", *["recorder.elf"] * (target != "linux")
    )


@pytest.mark.parametrize("name", ["cnn-micro", "forest"])
def test_clang_builds_it_and_its_headers_are_good_cpp(name, tmp_path):
    need_program("clang", "clang")
    build = Build(tmp_path, load_model(name).file, "c")
    assert build.make("self-test", "CC=clang").count("agree") == 3
    headers = [tmp_path / f"src/aru_{each}.h" for each in ("reader", "i2s", "self_test", "about")]
    subprocess.run(["clang", "-xc++", "-fsyntax-only", "-Wall", "-Werror", *headers], check=True)


def test_clang_builds_it_for_a_cortex_m4(micro):
    need_program("clang", "clang")
    build = micro("cortex-m4")
    headers = subprocess.check_output(
        ["arm-none-eabi-gcc", "-xc", "-M", "-include", "math.h", "/dev/null"], text=True
    )
    include = Path(re.search(r"\S+/math\.h", headers)[0]).parent
    build.make("libaru.a", "CC=clang --target=arm-none-eabi -fshort-enums", f"CPPFLAGS=-isystem {include}")
    assert build.try_make("self-test").stdout.count("agree") == 3


def test_it_builds_for_risc_v_and_warns_where_there_is_no_fpu(micro):
    need_program("riscv64-unknown-elf-gcc", "gcc-riscv64-unknown-elf")
    build = micro("c")
    build.make(*RISC_V, "MACHINE=-march=rv32imafc -mabi=ilp32f")
    build.make("clean")
    assert "no floating-point unit" in build.try_make(*RISC_V, "MACHINE=-march=rv32imac -mabi=ilp32").stderr
    build.make(*RISC_V, "MACHINE=-march=rv32imac -mabi=ilp32 -DARU_ALLOW_SOFT_FLOAT")
