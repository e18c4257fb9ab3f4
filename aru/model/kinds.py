"""The registry of kinds of detector. A new kind is one folder, and one line of `KINDS`.

A kind's folder has these parts. Each is imported only when it is asked for, so detecting loads one
runtime and nothing that trains.

    scorer     `model_class`, a `Model` that is made from a `ModelFile`
    training   `train(plan) -> ModelFile`
    export     `source(file, codegen) -> GeneratedCode`, which raises `RunsOnlyInPython` if the kind has no C
    cost       `workload(model) -> Workload`; and `typical_model()`, if the kind ships only an encoder
    shipped    `rebuild(name, cache, clips) -> ModelFile`, if `aru.training.shipped` lists a model of the kind
"""

from importlib import import_module
from types import ModuleType
from typing import Literal, NamedTuple

from aru.errors import AruError
from aru.model.model_file import ModelFile


class Kind(NamedTuple):
    name: str
    package: str
    model_class: str
    # Whether `aru train` takes `--from` for it, and the options of a front end.
    fine_tunes: bool = False
    has_front_end_options: bool = False
    # If training gives only an encoder, for `aru enroll` to make a detector of: the kind in that file.
    encoder: str | None = None
    # A study is trained by options of its own, and not by `aru train --model`.
    is_study: bool = False

    def part(self, name: Literal["scorer", "training", "export", "cost", "shipped"]) -> ModuleType:
        return import_module(f"{self.package}.{name}")


KINDS = (
    Kind("cnn", "aru.detectors.cnn", "Cnn", fine_tunes=True, has_front_end_options=True),
    Kind("forest", "aru.detectors.forest", "Forest"),
    Kind("protonet", "aru.detectors.protonet", "Protonet", encoder="protonet-encoder"),
    Kind("waveform_cnn", "aru.studies.waveform_cnn", "WaveformCnn", is_study=True),
)
DEFAULT_KIND = "cnn"


def kind_named(name: str) -> Kind:
    return next(kind for kind in KINDS if kind.name == name)


def kind_of(file: ModelFile) -> Kind:
    for kind in KINDS:
        if file.kind in (kind.name, kind.encoder):
            return kind
    raise AruError(f"The model '{file.name}' is of an unknown kind, '{file.kind}'. Upgrade aru.")
