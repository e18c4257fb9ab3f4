"""One forest written in several forms of C, and each measured on an emulated Cortex-M4."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import soundfile
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from aru.cost import cortex_m4
from aru.cost.bench import bench_audio
from aru.detectors.forest.branches import fitted_tree
from aru.detectors.forest.features import NAMES
from aru.detectors.forest.scorer import LEVELS, STRETCH
from aru.detectors.forest.trees import read_trees
from aru.export.folder import export
from aru.export.options import ExportTarget

# Importing emlearn makes NumPy raise on every underflow, in the whole process.
with np.errstate():
    import emlearn

RATE_HZ = 32_000
# emlearn rounds each vote by up to one step.
CORRECT_WITHIN = 1.5 / LEVELS
MAX_FLASH_SHARE = 0.6

EMLEARN_PREDICT = """
#include "aru_trees.h"
%(code)s
float aru_predict(const uint8_t levels[ARU_FEATURES])
{
    %(type)s features[ARU_FEATURES];
    float shares[2];
    for (int i = 0; i < ARU_FEATURES; i++) features[i] = levels[i];
    forest_predict_proba(features, ARU_FEATURES, shares, 2);
    return shares[1];
}
"""
NO_PREDICT = (
    '#include "aru_trees.h"\nfloat aru_predict(const uint8_t levels[ARU_FEATURES]) { return *levels; }\n'
)


@dataclass(frozen=True)
class Result:
    flash_bytes: int
    instructions: int
    scores: np.ndarray


def packed_table(file, folder):
    export(file, ExportTarget.CORTEX_M4, RATE_HZ, folder, speech="keep")


def emlearn_form(method, c_type, optimisation, file, folder):
    packed_table(file, folder)
    code = emlearn.convert(_classifier(file), method=method, dtype=c_type, leaf_bits=8).save(name="forest")
    (folder / "src/aru_trees.c").write_text(EMLEARN_PREDICT % {"code": code, "type": c_type})
    cortex_m4.make(folder, "build/src/aru_trees.o", f"CFLAGS={optimisation} -w -I{emlearn.includedir}")


emlearn_table = partial(emlearn_form, "loadable", "int16_t", "-O2")


def _classifier(file):
    trees = read_trees(file)
    forest = RandomForestClassifier(len(trees))
    forest.estimators_ = [DecisionTreeClassifier() for _ in trees]
    for member, tree in zip(forest.estimators_, trees, strict=True):
        member.tree_ = fitted_tree(tree, [[1 - node.vote / LEVELS, node.vote / LEVELS] for node in tree])
        # emlearn asks `level < int(threshold)`, so it is right only with the next whole number.
        member.tree_.threshold[:] += 0.5
        member.n_features_in_, member.n_classes_ = len(NAMES), 2
    return forest


def compare(file, forms, scratch):
    """Yields each form's name and result. Flash is what it adds to an export that has no forest."""
    # Scores are then the mean votes themselves.
    file, wav = replace(file, settings={**file.settings, STRETCH: 1}), scratch / "bench.wav"
    soundfile.write(wav, bench_audio(RATE_HZ), RATE_HZ)
    packed_table(file, scratch / "none")
    (scratch / "none/src/aru_trees.c").write_text(NO_PREDICT)
    without_bytes = cortex_m4.footprint(scratch / "none").flash_bytes
    for index, (name, write) in enumerate(forms.items()):
        folder = scratch / str(index)
        write(file, folder)
        scores = np.loadtxt(cortex_m4.make(folder, "run", f"WAV={wav}").split(), delimiter=",")[:, 1]
        instructions = round(cortex_m4.profile(folder, wav).model_instructions / len(scores))
        yield name, Result(cortex_m4.footprint(folder).flash_bytes - without_bytes, instructions, scores)
