"""One forest through m2cgen, emlearn and the packed table, on an emulated Cortex-M4.

    python -m benchmarks.forest_codegen [MODEL]

Each takes the place of aru_predict in the same export, so all see the same features. Compiling the branches
takes some minutes.
"""

import sys
import tempfile
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import soundfile
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from aru.cost import cortex_m4
from aru.cost.audio import bench_audio
from aru.detectors.forest.branches import fitted_tree
from aru.detectors.forest.features import NAMES
from aru.detectors.forest.scorer import LEVELS, STRETCH
from aru.detectors.forest.trees import read_trees
from aru.detectors.loading import load_model
from aru.export.folder import export
from aru.export.options import Codegen, Target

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
    export(file, Target.CORTEX_M4, RATE_HZ, folder)


def m2cgen_branches(file, folder):
    export(file, Target.CORTEX_M4, RATE_HZ, folder, Codegen.M2CGEN)


def emlearn_form(method, c_type, optimisation, file, folder):
    packed_table(file, folder)
    code = emlearn.convert(_classifier(file), method=method, dtype=c_type, leaf_bits=8).save(name="forest")
    (folder / "src/aru_trees.c").write_text(EMLEARN_PREDICT % {"code": code, "type": c_type})
    cortex_m4.make(folder, "build/src/aru_trees.o", f"CFLAGS={optimisation} -w -I{emlearn.includedir}")


emlearn_table = partial(emlearn_form, "loadable", "int16_t", "-O2")
FORMS = {
    "Packed table": packed_table,
    "emlearn, int16 table": emlearn_table,
    "emlearn, uint8 branches, -Os": partial(emlearn_form, "inline", "uint8_t", "-Os"),
    "m2cgen": m2cgen_branches,
}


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


def main(model="forest"):
    print("| Generator | Flash, bytes | Instructions per inference | Largest difference in score |")
    print("|---|--:|--:|--:|")
    ours, rivals = None, []
    with tempfile.TemporaryDirectory() as scratch:
        for name, result in compare(load_model(model).file, FORMS, Path(scratch)):
            ours = ours or result
            gap = np.abs(result.scores - ours.scores).max()
            print(f"| {name} | {result.flash_bytes:,} | {result.instructions:,} | {gap:.4f} |", flush=True)
            if name.startswith("emlearn") and gap <= CORRECT_WITHIN:
                rivals.append(result)
    rival = min(rivals, key=lambda result: result.flash_bytes)
    flash_share, instruction_share = (
        ours.flash_bytes / rival.flash_bytes,
        ours.instructions / rival.instructions,
    )
    print(
        f"\nThe packed table takes {flash_share:.0%} of the flash of emlearn's smallest correct form, "
        f"and {instruction_share:.0%} of its instructions."
    )
    return flash_share > MAX_FLASH_SHARE or instruction_share > 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
