"""Tell the two designs of protonet apart by their files: today's, and the thesis's, which 0.1.0 enrolled."""

from collections.abc import Sequence
from pathlib import Path

from aru.detectors.protonet.bank import BANK_ARRAYS
from aru.detectors.protonet.encoder import ENCODER_KIND, KIND, ROW_WIDTH, Encoder
from aru.detectors.protonet.search import Searchable
from aru.detectors.protonet.target import EnrolledTarget
from aru.detectors.protonet.thesis.encoder import ThesisEncoder
from aru.detectors.protonet.thesis.target import ThesisTarget
from aru.errors import AruError
from aru.model.feature_settings import FEATURE_SETTINGS
from aru.model.loading import shipped_path
from aru.model.model_file import ModelFile, read_model_file

AnyEncoder = Encoder | ThesisEncoder


def shipped_encoder() -> Encoder:
    return Encoder(read_model_file(shipped_path("protonet")))


def load_encoder(path: Path) -> AnyEncoder:
    """An enrolled model holds one too."""
    file = read_model_file(path)
    if file.kind not in (ENCODER_KIND, KIND):
        raise AruError(
            f"{path} is a {file.kind}, not an encoder. Make one with `aru train --model protonet`."
        )
    try:
        return encoder_in(file)
    except (KeyError, TypeError, ValueError) as error:
        raise AruError(f"The encoder {path} is damaged ({error}). Copy or train it again.") from error


def encoder_in(file: ModelFile) -> AnyEncoder:
    if _is_thesis(file):
        return ThesisEncoder(file)
    encoder = Encoder(file)
    if any(len(file.arrays[name]) != ROW_WIDTH for name in BANK_ARRAYS):
        raise ValueError("its bank does not fit its network")
    return encoder


def targets_in(file: ModelFile) -> Sequence[Searchable]:
    read = ThesisTarget.read if _is_thesis(file) else EnrolledTarget.read
    return [read(settings, file.arrays, index) for index, settings in enumerate(file.settings["targets"])]


def _is_thesis(file: ModelFile) -> bool:
    return "front_end" not in file.settings.get(FEATURE_SETTINGS, {})
