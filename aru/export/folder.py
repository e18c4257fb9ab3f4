"""Put an export together: the shipped runtime, the generated constants, a target's programs and a README."""

import csv
import io
from pathlib import Path

from jinja2 import StrictUndefined, Template

from aru.detectors.kinds import kind_of
from aru.detectors.model_file import ModelFile
from aru.errors import AruError
from aru.export.c_source import NOTICE, Generated, definitions, header
from aru.export.front_end import segments
from aru.export.options import Codegen, Target
from aru.export.resampling import check_rate, resampler
from aru.output.text import cell, one_line
from aru.resources import shipped_folder

_SHIPPED = shipped_folder("firmware_export")
# C99 promises strings of 4,095 bytes.
_MAX_CELL_CHARACTERS = 500


def export(
    file: ModelFile, target: Target, rate_hz: int, out: Path, codegen: Codegen = Codegen.TABLE
) -> None:
    """Writes nothing unless all of it can be generated, and never over another file."""
    check_rate(rate_hz)
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise AruError(f"{out} exists, and is not an empty folder. Choose another --out, or remove it.")
    try:
        texts = _texts(file, target, rate_hz, codegen)
    except (IndexError, TypeError, ValueError) as error:
        raise AruError(f"Cannot export '{file.name}': {error}. Train it again with `aru train`.") from error
    for name, text in texts.items():
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        (out / name).write_text(text, encoding="utf-8", newline="\n")


def _texts(file: ModelFile, target: Target, rate_hz: int, codegen: Codegen) -> dict[str, str]:
    parts = Generated(runtime=("runtime",)) | resampler(rate_hz) | segments(rate_hz, file.threshold)
    parts |= kind_of(file).part("export").source(file, codegen)
    if target is Target.LINUX:
        parts |= _gate_text(file)

    texts = _copied("programs", "programs/") | _copied(target, "")
    for folder in parts.runtime:
        texts |= _copied(folder, "src/")
    include = NOTICE + '#include "aru_config.h"\n'
    return texts | {
        "Makefile": _shipped_text("Makefile"),
        "README.md": _readme(file, target, rate_hz, codegen, parts),
        "src/aru_config.h": header("ARU_CONFIG_H", "ARU_", parts.macros, {**parts.tables, **parts.weights}),
        "src/aru_tables.c": include + definitions(parts.tables),
        "src/aru_weights.c": include + definitions(parts.weights),
        **parts.files,
    }


def _copied(folder: str, prefix: str) -> dict[str, str]:
    root = _SHIPPED / folder
    paths = [path for path in root.rglob("*") if path.is_file()]
    return {prefix + path.relative_to(root).as_posix(): path.read_text(encoding="utf-8") for path in paths}


def _shipped_text(name: str) -> str:
    return (_SHIPPED / name).read_text(encoding="utf-8")


def _readme(file: ModelFile, target: Target, rate_hz: int, codegen: Codegen, parts: Generated) -> str:
    template = Template(
        _shipped_text("README.md.jinja"),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    return str(
        template.render(
            model=file, one_line=one_line, target=target, rate_hz=rate_hz, codegen=codegen, files=parts.files
        )
    )


def _gate_text(file: ModelFile) -> Generated:
    """The model's name and label, as the table cells that aru-gate writes."""
    texts = {"LABEL_CELL": _csv_cell(file.label), "MODEL_CELL": _csv_cell(file.name)}
    return Generated(files={"programs/gate_text.h": header("GATE_TEXT_H", "GATE_", texts, {})})


def _csv_cell(text: str) -> str:
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow([cell(text)[:_MAX_CELL_CHARACTERS]])
    return line.getvalue()
