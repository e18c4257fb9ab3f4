"""Put an export together: the shipped runtime, the generated constants, a target's programs and a README."""

import csv
import io
from pathlib import Path

from jinja2 import StrictUndefined, Template

from aru.detectors.feature_settings import resampling_of
from aru.detectors.kinds import kind_of
from aru.detectors.loading import model_from, speech_model_for
from aru.detectors.model_file import ModelFile
from aru.errors import AruError
from aru.export.c_source import NOTICE, GeneratedCode, definitions, header
from aru.export.options import Codegen, ExportTarget
from aru.export.resampling import check_rate, resampler
from aru.export.shared import MARKS_NO_SPEECH, NO_SPEECH_NOTICE, as_voice, segments
from aru.resources import shipped_folder
from aru.results.text import cell, one_line

_SHIPPED = shipped_folder("firmware_export")
# C99 promises strings of 4,095 bytes.
_MAX_CELL_CHARACTERS = 500


def export(
    file: ModelFile, target: ExportTarget, rate_hz: int, out: Path, codegen: Codegen = Codegen.TABLE
) -> bool:
    """Write the folder of C, but only once all of it is generated, and never over another file.

    Returns whether the library marks speech.
    """
    check_rate(rate_hz)
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise AruError(f"{out} exists, and is not an empty folder. Choose another --out, or remove it.")
    try:
        parts = _parts(file, rate_hz, codegen)
        texts = _library(parts) | _around_library(file, target, rate_hz, codegen, parts)
    except (IndexError, TypeError, ValueError) as error:
        raise AruError(f"Cannot export '{file.name}': {error}. Train it again with `aru train`.") from error
    for name, text in texts.items():
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        (out / name).write_text(text, encoding="utf-8", newline="\n")
    return _hears_speech(parts)


def _parts(file: ModelFile, rate_hz: int, codegen: Codegen) -> GeneratedCode:
    shared = (
        GeneratedCode(runtime=("runtime",))
        | resampler(rate_hz, resampling_of(file))
        | segments(file.threshold)
    )
    own: GeneratedCode = kind_of(file).part("export").source(file, codegen)
    return shared | MARKS_NO_SPEECH | own


def _hears_speech(parts: GeneratedCode) -> bool:
    return bool(parts.macros["HEARS_SPEECH"])


def _library(parts: GeneratedCode) -> dict[str, str]:
    texts: dict[str, str] = {}
    for folder in parts.runtime:
        texts |= _copied(folder, "src/")
    include = NOTICE + '#include "aru_config.h"\n'
    return texts | {
        "src/aru_config.h": header("ARU_CONFIG_H", "ARU_", parts.macros, {**parts.tables, **parts.weights}),
        "src/aru_tables.c": include + definitions(parts.tables),
        "src/aru_weights.c": include + definitions(parts.weights),
        **parts.files,
    }


def _around_library(
    file: ModelFile, target: ExportTarget, rate_hz: int, codegen: Codegen, parts: GeneratedCode
) -> dict[str, str]:
    texts = _copied("programs", "programs/") | _copied(target, "")
    if target is ExportTarget.LINUX:
        texts["programs/gate_text.h"] = _gate_text(file)
        if not _hears_speech(parts):
            texts |= _voice(file, rate_hz)
    readme = _readme(file, target, rate_hz, codegen, parts)
    return texts | {"Makefile": _shipped_text("Makefile"), "README.md": readme}


def _voice(file: ModelFile, rate_hz: int) -> dict[str, str]:
    parts = _parts(speech_model_for(model_from(file)).file, rate_hz, Codegen.TABLE)
    return as_voice(_library(parts))


def _copied(folder: str, prefix: str) -> dict[str, str]:
    root = _SHIPPED / folder
    paths = [path for path in root.rglob("*") if path.is_file()]
    return {prefix + path.relative_to(root).as_posix(): path.read_text(encoding="utf-8") for path in paths}


def _shipped_text(name: str) -> str:
    return (_SHIPPED / name).read_text(encoding="utf-8")


def _readme(
    file: ModelFile, target: ExportTarget, rate_hz: int, codegen: Codegen, parts: GeneratedCode
) -> str:
    template = Template(
        _shipped_text("README.md.jinja"),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    return str(
        template.render(
            model=file,
            one_line=one_line,
            target=target,
            rate_hz=rate_hz,
            codegen=codegen,
            files=parts.files,
            hears_speech=_hears_speech(parts),
            no_speech_notice=NO_SPEECH_NOTICE,
        )
    )


def _gate_text(file: ModelFile) -> str:
    """The model's name and label, as the table cells that aru-gate writes."""
    texts = {"LABEL_CELL": _csv_cell(file.label), "MODEL_CELL": _csv_cell(file.name)}
    return header("GATE_TEXT_H", "GATE_", texts, {})


def _csv_cell(text: str) -> str:
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow([cell(text)[:_MAX_CELL_CHARACTERS]])
    return line.getvalue()
