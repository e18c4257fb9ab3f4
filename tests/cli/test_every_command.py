"""The rules that every command keeps. They are found as `aru` finds them, so a new one is tested too."""

import os
import pkgutil
import re
import shlex
import subprocess
import sys
import tomllib
from importlib import import_module
from pathlib import Path

import pytest
from typer.main import get_command

from aru.cli import commands
from aru.cli.help import EXAMPLES, MODELS, accepted_values
from aru.cli.main import Program, detect
from aru.resources import SHIPPED_MODELS
from tests.testbed.needs import ROOT
from tests.testbed.outputs import rows
from tests.testbed.sweeps import RISE, dcase, scene, spans, write

NAMES = [module.name for module in pkgutil.iter_modules(commands.__path__)]
VERSION = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
PROGRAMMERS_WORDS = re.compile(
    r"<\w|\[default|\[required|\{\w|[<>]=|\bNone\b|\bFalse\b|\\b|Value error|Input should"
)
LIBRARY_LINE = re.compile(
    r"INFO|WARNING|Warning|XNNPACK|fully_quantize|Saved artifact|^[IWE]\d{4} ", re.MULTILINE
)
MAX_OPTIONS_IN_A_GROUP = 8

# A quick real use of each command. What it is asked to write is outside the current folder.
RUNS = {
    "activity": "{inputs}/results",
    "audit": "{inputs}/results --clips 5",
    "bench": "--model cnn-micro",
    # Any further, and it would download packages.
    "deploy": "--config {inputs}/absent.toml",
    "detect": "{site} --jobs 2 --out {new}",
    "doctor": "--device absent --duration 0.5",
    "enroll": "{site}/0.wav {site}/0.labels.txt --out {new}.aru",
    "evaluate": "{site} --plot {new}.png",
    "export": "--out {new}",
    "fewshot": "{inputs}/tasks --out {new}.csv",
    "plan": "--card 128GB --battery 74Wh",
    "report": "{inputs}/results",
    "species": "{inputs}/results {inputs}/birdnet.csv",
    "train": "{site} --steps 2 --hold-out 0 --out {new}.aru",
}
REFUSED = {"deploy", "doctor"}

each_command = pytest.mark.parametrize("name", NAMES)


def command_named(name):
    program = Program()
    program.add(name, import_module(f"{commands.__name__}.{name}").command)
    return get_command(program)


def run_alone(name, arguments, folder):
    """As a service is run: with no home to keep caches in, and here with no tools or sound server."""
    absent = str(Path(os.devnull, "absent"))
    environment = {"PYTHONPATH": str(ROOT), "OMP_NUM_THREADS": "1", "HOME": absent, "PATH": absent}
    return subprocess.run(
        [Path(sys.executable).with_name("aru"), name, *arguments],
        cwd=folder,
        env=environment | {"PULSE_SERVER": f"unix:{absent}"},
        capture_output=True,
        text=True,
    )


@pytest.fixture(scope="module")
def inputs(site, tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    done = run_alone("detect", [site, "--threshold", "0", "--jobs", "1", "--out", "results"], folder)
    assert done.returncode == 0, done.stderr
    clip = folder / "results" / rows(folder / "results")[0]["clip"]
    (folder / "birdnet.csv").write_text(
        "Start (s),End (s),Scientific name,Common name,Confidence,File\n"
        f"0,3,Turdus merula,Blackbird,0.9,{clip}\n"
    )
    write(folder / "tasks/a.wav", scene(10, (RISE, spans(1, 9))))
    dcase(folder / "tasks/a.csv", spans(1, 9))
    return folder


@pytest.mark.parametrize("name", [None, *NAMES])
def test_help_is_plain_and_ends_with_an_example(aru, monkeypatch, name):
    monkeypatch.setenv("COLUMNS", "80")
    words = [name] if name else []
    status, page, err = aru(*words, "--help")
    assert (status, err) == (0, "") and aru(*words, "-h") == (0, page, "")
    assert not PROGRAMMERS_WORDS.search(page)
    assert max(map(len, page.splitlines())) <= 80
    assert re.search(r"\nExamples?:\n(  aru.*\n)+$", page)
    assert aru(*words, "--version") == (0, f"aru {VERSION}\n", "")


def test_the_first_page_lists_every_command_and_model(aru):
    status, page, _ = aru()
    assert status == 2 and page == aru("--help")[1]
    assert tuple(MODELS) == SHIPPED_MODELS
    assert {*NAMES, *SHIPPED_MODELS} <= set(re.findall(r"^  (\S+)  ", page, re.MULTILINE))


@pytest.mark.parametrize(("option", "start"), [("-h", "Usage: aru-detect "), ("--version", f"aru {VERSION}")])
def test_aru_detect_has_them_too(monkeypatch, capsys, option, start):
    monkeypatch.setattr(sys, "argv", ["aru-detect", option])
    monkeypatch.setattr(sys.modules["__main__"], "__package__", None)
    with pytest.raises(SystemExit) as exit:
        detect()
    assert exit.value.code == 0 and capsys.readouterr().out.startswith(start)


@each_command
def test_every_option_is_explained_in_a_small_group(aru, name):
    page = aru(name, "-h")[1]
    for each in command_named(name).params:
        assert re.fullmatch(r"[A-Z`].*\.", each.help), each.name
        if each.param_type_name == "option":
            assert re.search(rf"^  {each.opts[0]}\s", page, re.MULTILINE)
    assert max(group.count("\n  --") for group in page.split("\n\n")) <= MAX_OPTIONS_IN_A_GROUP
    if "  --model" in page:
        assert all(model in page for model in SHIPPED_MODELS)


@each_command
def test_the_examples_parse(name):
    for example in EXAMPLES[name]:
        program, given, *arguments = shlex.split(example.replace("aru-detect", "aru detect"))
        assert (program, given) == ("aru", name)
        command_named(name).make_context(name, arguments)


@each_command
def test_a_mistake_gets_one_plain_line_and_leaves_nothing(aru, tmp_path, name):
    mistakes = {("--absent",): "--absent"}
    for each in command_named(name).params:
        if accepted_values(command_named(name), each):
            mistakes[each.opts[0], "many"] = f"aru: {each.opts[0]} is 'many'. Give "
    for arguments, words in mistakes.items():
        status, out, err = aru(name, *arguments)
        assert (status, out, err.count("\n")) == (2, "", 1)
        assert err.startswith("aru: ") and words in err and not PROGRAMMERS_WORDS.search(err)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("train a --out b --steps 0", "--steps is '0'. Give a whole number from 1 up to 100000."),
        ("detect a --format raven --format excel", "--format is 'excel'. Give raven or audacity."),
        ("detect a --threshold 0,5", "--threshold is '0,5'. Give a number."),
        ("export", "Missing option '--out'."),
        ("trian", "Did you mean 'train'?"),
    ],
)
def test_a_mistake_says_what_to_give(aru, arguments, words):
    status, _, err = aru(*arguments.split())
    assert status == 2 and words in err and err.endswith("--help`.\n")


@each_command
def test_only_aru_speaks_and_nothing_is_left_behind(name, site, inputs, tmp_path):
    (current := tmp_path / "current").mkdir()
    arguments = [each.format(site=site, inputs=inputs, new=tmp_path / "new") for each in RUNS[name].split()]
    done = run_alone(name, arguments, current)
    assert done.returncode == (name in REFUSED), done.stderr
    assert [line for line in done.stderr.splitlines() if not line.startswith("aru: ")] == []
    assert not LIBRARY_LINE.search(done.stdout + done.stderr)
    assert not list(current.iterdir())


def test_onnxruntime_keeps_no_record_of_its_use(tmp_path):
    """With its telemetry on, loading it writes an identifier and a queue of events under the home folder."""
    environment = {"PYTHONPATH": str(ROOT), "HOME": str(tmp_path)}
    subprocess.run([sys.executable, "-c", "import aru.model.onnx_network"], env=environment, check=True)
    assert not list(tmp_path.iterdir())
