"""A front end inside a network has no C."""

from typing import NoReturn

from aru.export.options import Codegen, RunsOnlyInPython
from aru.model.model_file import ModelFile


def source(file: ModelFile, codegen: Codegen) -> NoReturn:
    raise RunsOnlyInPython(
        f"'{file.name}' has the front end {file.settings['front_end']} inside its network, "
        "which cannot be turned into C. To export, train without --frontend."
    )
