"""Put an export together: the shipped runtime, the generated constants, a target's programs and a README."""

from pathlib import Path

from jinja2 import StrictUndefined, Template

from aru.detectors.model_file import ModelFile
from aru.errors import AruError
from aru.export.c_source import NOTICE, Generated, definitions, header
from aru.export.cnn import cnn_source
from aru.export.forest import forest_source
from aru.export.front_end import segments
from aru.export.gate import gate_text
from aru.export.options import Codegen, Target
from aru.export.resampling import check_rate, resampler
from aru.output.text import one_line
from aru.resources import shipped_folder

EXPORTABLE_KINDS = ("cnn", "forest")
_SHIPPED = shipped_folder("firmware_export")


def export(
    file: ModelFile, target: Target, rate_hz: int, out: Path, codegen: Codegen = Codegen.TABLE
) -> None:
    """Writes nothing unless all of it can be generated, and never over another file."""
    check_rate(rate_hz)
    if front_end := file.settings.get("front_end"):
        raise AruError(
            f"'{file.name}' has the front end {front_end} inside its network, which cannot be turned into C. "
            "To export, train without --frontend."
        )
    if file.kind not in EXPORTABLE_KINDS:
        raise AruError(
            f"'{file.name}' is a {file.kind}, which runs only in Python. Export a cnn or a forest."
        )
    if codegen is Codegen.M2CGEN and file.kind != "forest":
        raise AruError(
            f"m2cgen writes only forests, and '{file.name}' is a {file.kind}. Leave out --codegen."
        )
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
    parts |= forest_source(file, codegen) if file.kind == "forest" else cnn_source(file)
    if target is Target.LINUX:
        parts |= gate_text(file)

    texts = _copied("programs", "programs/") | _copied(target, "")
    for folder in parts.runtime:
        texts |= _copied(folder, "src/")
    include = NOTICE + '#include "aru_config.h"\n'
    return texts | {
        "Makefile": _shipped_text("Makefile"),
        "README.md": _readme(file, target, rate_hz, codegen),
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


def _readme(file: ModelFile, target: Target, rate_hz: int, codegen: Codegen) -> str:
    template = Template(
        _shipped_text("README.md.jinja"),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    return str(
        template.render(model=file, one_line=one_line, target=target, rate_hz=rate_hz, codegen=codegen)
    )
