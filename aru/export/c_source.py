"""Numbers, arrays and text as C source."""

import re
import textwrap
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

NOTICE = "/* Written by `aru export`. */\n"

Macros = Mapping[str, int | float | str]
Arrays = Mapping[str, NDArray[Any]]


@dataclass(frozen=True)
class GeneratedCode:
    """What one part adds to an export. Names get their `aru` prefix when they are written."""

    # Folders of firmware_export/ to copy into src/. A later file replaces an earlier one of its name.
    runtime: tuple[str, ...] = ()
    macros: Macros = field(default_factory=dict)
    tables: Arrays = field(default_factory=dict)
    weights: Arrays = field(default_factory=dict)
    files: Mapping[str, str] = field(default_factory=dict)

    def __or__(self, other: "GeneratedCode") -> "GeneratedCode":
        return GeneratedCode(
            self.runtime + other.runtime,
            {**self.macros, **other.macros},
            {**self.tables, **other.tables},
            {**self.weights, **other.weights},
            {**self.files, **other.files},
        )


def header(guard: str, prefix: str, macros: Macros, arrays: Arrays) -> str:
    lines = [
        *(
            f"#ifndef {guard}",
            f"#define {guard}",
            "",
            "#include <stdint.h>",
            "",
            *['#include "aru_compiler.h"', ""] * bool(arrays),
        ),
        *(f"#define {prefix}{name} {_bracketed(literal(value))}" for name, value in macros.items()),
        "",
        *(f"extern {_declaration(name, array)};" for name, array in arrays.items()),
        *("", "#endif", ""),
    ]
    return NOTICE + "\n".join(lines)


def definitions(arrays: Arrays) -> str:
    return "".join(
        f"\n{_declaration(name, array)} = {initialiser(array)};\n" for name, array in arrays.items()
    )


def initialiser(array: NDArray[Any]) -> str:
    values = ", ".join(map(literal, array.ravel().tolist()))
    return "{\n" + textwrap.indent(re.sub(r"(.{1,105})(?: |$)", "\\1\n", values), "    ") + "}"


def literal(value: int | float | str) -> str:
    if isinstance(value, str):
        return f'"{"".join(map(_character, value.encode(errors="replace")))}"'
    if isinstance(value, float):
        if not np.isfinite(value):
            raise ValueError("one of its numbers is not finite")
        return f"{np.float32(value)!s}f"
    return str(value)


def _character(byte: int) -> str:
    """One byte of a C string.

    Octal escapes end after three digits, and leave no quote, trigraph or line break behind.
    """
    return chr(byte) if re.fullmatch(rb"[\w .,:{}-]", bytes([byte])) else f"\\{byte:03o}"


def _bracketed(text: str) -> str:
    return f"({text})" if text.startswith("-") else text


def _declaration(name: str, array: NDArray[Any]) -> str:
    c_type = "float" if array.dtype.kind == "f" else f"{array.dtype.name}_t"
    return f"const {c_type} aru_{name}[{array.size}]" + " ARU_WORD_ALIGNED" * (array.dtype == np.int16)
