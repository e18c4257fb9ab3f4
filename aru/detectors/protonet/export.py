"""The protonet has no C."""

from typing import NoReturn

from aru.detectors.model_file import ModelFile
from aru.export.options import Codegen, RunsOnlyInPython


def source(file: ModelFile, codegen: Codegen) -> NoReturn:
    raise RunsOnlyInPython(
        f"'{file.name}' is a protonet, which runs only in Python. Export a cnn or a forest."
    )
