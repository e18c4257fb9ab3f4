"""One forest through m2cgen, emlearn and the packed table, on an emulated Cortex-M4.

    python -m benchmarks.cost.forest_codegen [MODEL]

Each takes the place of aru_predict in the same export, so all see the same features. Compiling the branches
takes some minutes.
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from aru.export.folder import export
from aru.export.options import Codegen, ExportTarget
from aru.model.loading import load_model
from tests.testbed.forest_codegen import (
    CORRECT_WITHIN,
    MAX_FLASH_SHARE,
    RATE_HZ,
    compare,
    emlearn_form,
    emlearn_table,
    packed_table,
)


def m2cgen_branches(file, folder):
    export(file, ExportTarget.CORTEX_M4, RATE_HZ, folder, Codegen.M2CGEN, speech="keep")


FORMS = {
    "Packed table": packed_table,
    "emlearn, int16 table": emlearn_table,
    "emlearn, uint8 branches, -Os": partial(emlearn_form, "inline", "uint8_t", "-Os"),
    "m2cgen": m2cgen_branches,
}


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
