"""The layers and widths of the networks that aru trains."""

from typing import NamedTuple

from aru.detectors.cnn.features import MICRO_FEATURES, STANDARD_FEATURES
from aru.detectors.cnn.training.network import PCEN_ARCHITECTURE, Architecture, StepLayer


class NetworkDesign(NamedTuple):
    architecture: Architecture
    # The channels of each convolution, and of the one after the window's maximum, before and after pruning.
    full_widths: tuple[int, ...]
    pruned_widths: tuple[int, ...]
    # Birds and speech, or birds alone.
    outputs: int = 2


# The maxima over bands let one filter serve voices of any pitch.
STANDARD = NetworkDesign(
    Architecture(
        STANDARD_FEATURES,
        (
            StepLayer((4, 4), (2, 2)),
            StepLayer((3, 3), (1, 2)),
            StepLayer((2, 1), (2, 1), is_maximum=True),
            StepLayer((3, 3)),
            StepLayer((2, 2), (2, 1), is_maximum=True),
            StepLayer((3, 3)),
            StepLayer((1, 3), (1, 3), is_maximum=True),
            StepLayer((3, 2)),
            StepLayer((6, 1)),
        ),
    ),
    full_widths=(16, 32, 48, 48, 64, 64, 32),
    pruned_widths=(16, 24, 32, 36, 48, 40, 28),
)
MICRO = NetworkDesign(
    Architecture(
        MICRO_FEATURES,
        (
            StepLayer((4, 4), (2, 2)),
            StepLayer((4, 3), (2, 1)),
            StepLayer((1, 3), (1, 2), is_maximum=True),
            StepLayer((4, 3), (2, 1)),
            StepLayer((1, 3), (1, 3), is_maximum=True),
            StepLayer((3, 2)),
            StepLayer((4, 1)),
        ),
    ),
    full_widths=(16, 24, 32, 48, 48, 32),
    pruned_widths=(8, 16, 24, 32, 28, 24),
)
# Behind the thesis's front ends.
THESIS = NetworkDesign(
    PCEN_ARCHITECTURE, (12, 20, 32, 32, 56, 56, 32), (8, 16, 24, 24, 40, 40, 24), outputs=1
)
