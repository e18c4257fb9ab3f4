"""The protonet has no C."""

from typing import NoReturn

from aru.export.options import Codegen, RunsOnlyInPython
from aru.model.model_file import ModelFile


def source(file: ModelFile, codegen: Codegen) -> NoReturn:
    raise RunsOnlyInPython(
        f"'{file.name}' is a protonet, which runs only in Python. To keep its target on a recorder, search "
        "with it, and mark about thirty of its clips in `aru report`. Then run "
        "`aru train aru-marks.csv --from cnn-micro --target NAME --out FILE`, and export that."
    )
