"""Put an export together: the runtime, the generated constants, a target's programs and the build files."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from importlib.metadata import distribution
from pathlib import Path

from jinja2 import StrictUndefined, Template

from aru.config import SpeechMode
from aru.errors import AruError
from aru.export.c_source import NOTICE, GeneratedCode, definitions, header
from aru.export.options import Codegen, ExportTarget
from aru.export.resampling import listed, rates_with, resampler
from aru.export.self_test import self_test
from aru.export.shared import MARKS_NO_SPEECH, segments
from aru.model.feature_settings import resampling_of
from aru.model.interface import Model
from aru.model.kinds import kind_of
from aru.model.loading import load_model, model_from, speech_model_for
from aru.model.model_file import ModelFile, any_of
from aru.resources import shipped_folder
from aru.text import cell, one_line

FPU_NOTICE = "It needs a processor with a floating-point unit, and is 10 to 20 times slower without one."

_SHIPPED = shipped_folder("firmware_export")
_FLAGS = "-O2 -fno-math-errno -ffp-contract=fast"
_SMALL_SPEECH_MODEL = "cnn-micro"
# C99 promises strings of 4,095 bytes.
_MAX_TEXT_CHARACTERS = 500
# Where a name of the library's begins: that of a function, a macro or a file.
_NAME = re.compile(r"(?:(?<![A-Za-z0-9])|(?<=lib))(?:aru(?=_|\.[cha]\b)|ARU(?=_))")
_SPDX = "/* SPDX-License-Identifier: MIT */\n"


def export(
    file: ModelFile,
    target: ExportTarget,
    rate_hz: int,
    out: Path,
    codegen: Codegen = Codegen.TABLE,
    *,
    other_rates_hz: Sequence[int] = (),
    speech: SpeechMode = "mute",
    prefix: str = "",
) -> Model | None:
    """Write the folder of C, but only once all of it is generated, and never over another file.

    Returns the model that listens for speech beside this one, if it needs one.
    """
    rates_hz = rates_with(rate_hz, *other_rates_hz)
    if prefix and not re.fullmatch("[a-z][a-z0-9_]{0,19}", prefix):
        raise AruError("A prefix is a small letter, and then up to 19 more of those, digits or underscores.")
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise AruError(f"{out} exists, and is not an empty folder. Choose another --out, or remove it.")
    name = f"{prefix.rstrip('_')}_aru".lstrip("_")
    try:
        parts = _detector(file, rate_hz, rates_hz, codegen)
        model = model_from(file)
        voice = _voice_model(model, target) if speech == "mute" else None
        parts |= _speech(voice, rate_hz, rates_hz) if voice else GeneratedCode()
        parts |= MARKS_NO_SPEECH if speech == "keep" else GeneratedCode()
        parts |= GeneratedCode(runtime=("interfaces",)) | self_test(model, voice, rates_hz)
        texts = (
            _library(parts) | _copied("programs", "programs/") | _copied(target, "") | _copied("project", "")
        )
    except (IndexError, TypeError, ValueError) as error:
        raise AruError(f"Cannot export '{file.name}': {error}. Train it again with `aru train`.") from error
    # The user's own text is added after the renaming, which must not touch it.
    package = distribution("aru")
    texts = _renamed(texts, name) | _about(file, name, package.version, target)
    values = {
        **{"model": file, "voice": voice, "speech": speech, "target": target, "codegen": codegen},
        **{"name": name, "version": package.version, "licence": package.read_text("licenses/LICENSE")},
        **{"rate_hz": rate_hz, "rates": listed(rates_hz), "files": parts.files, "flags": _FLAGS},
        **{"fpu_notice": FPU_NOTICE, "one_line": one_line, "any_of": any_of},
    }
    for path in [path for path in texts if path.endswith(".jinja")]:
        template = Template(
            texts.pop(path), undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True
        )
        texts[path.removesuffix(".jinja")] = template.render(values)
    for path, text in texts.items():
        (out / path).parent.mkdir(parents=True, exist_ok=True)
        (out / path).write_text(text, encoding="utf-8", errors="replace", newline="\n")
    file.write(out / "model.aru")
    return voice


def _detector(file: ModelFile, rate_hz: int, rates_hz: Sequence[int], codegen: Codegen) -> GeneratedCode:
    own: GeneratedCode = kind_of(file).part("export").source(file, codegen)
    return (
        GeneratedCode(runtime=("runtime",), macros={"SAMPLE_RATE_HZ": rate_hz, "HAS_VOICE_DETECTOR": 0})
        | resampler(rates_hz, resampling_of(file), int(own.macros["BATCH_SAMPLES"]))
        | segments(file.threshold)
        | MARKS_NO_SPEECH
        | own
    )


def _voice_model(model: Model, target: ExportTarget) -> Model | None:
    """A computer can afford the one that aru-detect uses, which lets less speech through."""
    if (listener := speech_model_for(model)) is model:
        return None
    return listener if target is ExportTarget.LINUX else load_model(_SMALL_SPEECH_MODEL)


def _speech(voice: Model, rate_hz: int, rates_hz: Sequence[int]) -> GeneratedCode:
    """The library once more, under other names, for the model that listens for speech."""
    parts = _detector(voice.file, rate_hz, rates_hz, Codegen.TABLE)
    sources = {path: text for path, text in _library(parts).items() if path.startswith("src/")}
    macros = {name: parts.macros[name] for name in ("HEARS_SPEECH", "SPEECH_THRESHOLD")}
    return GeneratedCode(macros={**macros, "HAS_VOICE_DETECTOR": 1}, files=_renamed(sources, "aru_voice"))


def _library(parts: GeneratedCode) -> dict[str, str]:
    texts: dict[str, str] = {}
    for folder in parts.runtime:
        texts |= _copied(folder, "src/")
    include = NOTICE + '#include "aru_config.h"\n'
    return texts | {
        "src/aru_config.h": header("ARU_CONFIG_H", "ARU_", parts.macros, {**parts.tables, **parts.weights}),
        "src/aru_tables.c": include + definitions(parts.tables),
        "src/aru_weights.c": "/* The weights' terms are in LICENSE. */\n"
        + include
        + definitions(parts.weights),
        **parts.files,
    }


def _copied(folder: str, prefix: str) -> dict[str, str]:
    root = _SHIPPED / folder
    return {
        prefix + path.relative_to(root).as_posix(): _SPDX * (path.suffix in (".c", ".h"))
        + path.read_text("utf-8")
        for path in root.rglob("*")
        if path.is_file()
    }


def _renamed(texts: Mapping[str, str], name: str) -> dict[str, str]:
    """With this in place of `aru` in every name, so that the library links beside another."""

    def renamed(text: str) -> str:
        return _NAME.sub(lambda match: name if match[0].islower() else name.upper(), text)

    return {renamed(path): renamed(text) for path, text in texts.items()}


def _about(file: ModelFile, name: str, version: str, target: ExportTarget) -> dict[str, str]:
    """The files that hold the model's own text."""
    macros = {
        "VERSION": version,
        "MODEL_NAME": one_line(file.name)[:_MAX_TEXT_CHARACTERS],
        "MODEL_LABEL": one_line(file.label)[:_MAX_TEXT_CHARACTERS],
        "MODEL_SHA256": file.sha256(),
    }
    texts = {
        f"src/{name}_about.h": header(f"{name.upper()}_ABOUT_H", f"{name.upper()}_", macros, {}),
        "MODEL.md": file.card,
        **{page: (shipped_folder("models") / page).read_text("utf-8") for page in ("DATA.md", "CREDITS.md")},
    }
    if target is ExportTarget.LINUX:
        cells = {"LABEL_CELL": _csv_cell(file.label), "MODEL_CELL": _csv_cell(file.name)}
        texts["programs/gate_text.h"] = header("GATE_TEXT_H", "GATE_", cells, {})
    return texts


def _csv_cell(text: str) -> str:
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow([cell(text)[:_MAX_TEXT_CHARACTERS]])
    return line.getvalue()
