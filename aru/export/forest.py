"""All that a forest adds to an export."""

import numpy as np

from aru.detectors.model_file import ModelFile
from aru.export.c_source import Generated
from aru.export.forest_features import forest_features
from aru.export.options import Codegen
from aru.export.trees import Tree, packed_table, read_trees
from aru.extras import importing_extra
from aru.features.forest_input import NAMES


def forest_source(file: ModelFile, codegen: Codegen) -> Generated:
    quantiser = {
        f"feature_{name}s": np.broadcast_to(file.arrays[name], len(NAMES)).astype(np.float32)
        for name in ("offset", "scale")
    }
    trees = (_branches if codegen is Codegen.M2CGEN else packed_table)(read_trees(file))
    return Generated(runtime=("forest",), tables=quantiser) | forest_features() | trees


def _branches(trees: list[Tree]) -> Generated:
    with importing_extra("export", "--codegen m2cgen"):
        from aru.export.branches import m2cgen_branches
    return m2cgen_branches(trees)
