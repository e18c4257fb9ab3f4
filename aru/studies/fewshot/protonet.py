"""The default method: enrol the shots, adapt to their recording, and search it as `aru-detect` would."""

from collections.abc import Sequence

from aru.audio.windows import Floats
from aru.detectors.protonet.encoder import Encoder
from aru.detectors.protonet.enrolment import enrol
from aru.detectors.protonet.excerpts import Mark, around
from aru.detectors.protonet.features import FrameSpan
from aru.detectors.protonet.search import Found, Search
from aru.detectors.protonet.target import Target
from aru.studies.fewshot.postprocessing import Activity


def find(encoder: Encoder, bands: Floats, shots: Sequence[FrameSpan]) -> Activity:
    (enrolled,) = enrol(
        encoder, list(around(bands, [Mark(*shot, "shot") for shot in shots])), same_recording=True
    )
    found = search(encoder, [enrolled.target], bands)
    return Activity.of(((each.first, each.end) for each in found if each.margin >= 0), len(bands))


def search(encoder: Encoder, targets: Sequence[Target], bands: Floats) -> list[Found]:
    running = Search(targets)
    return [each for frames in encoder.batches_of(bands) for each in running.push(frames)] + running.finish()
