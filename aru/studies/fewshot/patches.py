"""What the two learners of Aguado et al. share: equal patches of spectrogram from the shots and the gaps."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from aru.audio.windows import Floats
from aru.detectors.protonet.features import MIN_CALL_FRAMES, FrameSpan
from aru.studies.fewshot.postprocessing import FrameVerdicts
from aru.studies.fewshot.template import over_floor_db

# From patches, (patch, frame, band), to the chance that each is a call.
Classifier = Callable[[Floats], Floats]
# From as many patches of calls as of gaps.
Learner = Callable[[Floats, Floats], Classifier]

# Longer patches are thinned to about this many frames.
_PATCH_FRAMES = 8
_MAX_PATCHES = 64
_BATCH_PATCHES = 1024


def learn_and_search(learn: Learner, bands: Floats, shots: Sequence[FrameSpan]) -> FrameVerdicts:
    """A patch is half as long as the shortest shot or gap, and there is one centred on every frame."""
    gaps = zip([0, *(end for _, end in shots[:-1])], (first for first, _ in shots), strict=True)
    usable_gaps = [(first, end) for first, end in gaps if end - first >= MIN_CALL_FRAMES]
    # The paper takes the whole length, which leaves a shot too few patches to be timed by.
    length = max(2, min(end - first for first, end in [*shots, *usable_gaps]) // 2)
    step = max(1, length // _PATCH_FRAMES)
    padded = np.pad(over_floor_db(bands), [(length // 2, (length - 1) // 2), (0, 0)])
    patches = sliding_window_view(padded, length, axis=0).swapaxes(1, 2)[:, ::step]

    def centres(spans: Sequence[FrameSpan]) -> NDArray[np.intp]:
        return np.concatenate([np.arange(first, end - length + 1) + length // 2 for first, end in spans])

    calls = centres(shots)
    # Where the shots leave no gap, the recording's quietest moments stand in.
    others = (
        centres(usable_gaps)
        if usable_gaps
        else np.argsort(padded.sum(axis=1)[length // 2 :][: len(bands)])[:5]
    )
    count = min(len(calls), len(others), _MAX_PATCHES)
    classify = learn(
        *(patches[group[np.linspace(0, len(group) - 1, count).astype(int)]] for group in (calls, others))
    )
    searched = patches[::step]
    chances = [classify(searched[at : at + _BATCH_PATCHES]) for at in range(0, len(searched), _BATCH_PATCHES)]
    return FrameVerdicts(np.concatenate(chances).repeat(step)[: len(bands)] > 0.5)
