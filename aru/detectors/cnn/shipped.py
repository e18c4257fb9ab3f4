"""The recipe of the shipped networks: mend the labels, mix scenes, train a teacher, and distil it."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.random import Generator

from aru.detectors.cnn.features import Features
from aru.detectors.cnn.training import teacher
from aru.detectors.cnn.training.designs import MICRO, STANDARD, NetworkDesign
from aru.detectors.cnn.training.examples import BandExamples, band_examples, joined
from aru.detectors.cnn.training.fitting import TrainConfig, fit, fit_network, logits_of
from aru.detectors.cnn.training.inputs import FixedFrontEnd
from aru.detectors.cnn.training.network import Weights, restore, untrained
from aru.detectors.cnn.training.rehearsal import write_bank
from aru.detectors.cnn.training.trainer import quantise, sample_inputs, train_pruned
from aru.model.loading import model_from
from aru.model.model_file import ModelFile
from aru.training.clips import SPEECH, TrainingClip
from aru.training.networks import counting
from aru.training.relabelling import folds_of, relabelled_by
from aru.training.scenes import Scene, SceneMixer, idle_scene
from aru.training.stage_cache import SavedArrays, Stage, StageCache, side_by_side

Clips = list[TrainingClip]

STUDENTS = {"cnn": (STANDARD, 28_000), "cnn-micro": (MICRO, 48_000)}
FOLD_STEPS, FOLD_SCENES = 2_500, 15_000
SCENES = 128_000
TEACHER_STEPS, TEACHER_RATE = 4_000, 3e-3
# Hard-negative mining: fine-tune at a low rate on some of the scenes, and the idle ones that score highest.
MINING_SCENES, IDLE_SCENES, HARD_SCENES, MINING_STEPS, MINING_RATE = 48_000, 24_000, 2_400, 1_500, 6e-4
# The target logit for those hard negatives. A lower one would also lose faint birds.
IDLE_LOGIT = -4.5
BANK_SPEECH_SCENES, BANK_OTHER_SCENES = 380, 700


def with_mended_labels(cache: StageCache, clips: Stage[Clips]) -> Stage[Clips]:
    """Two quick models each learn from half of the recordings, so every clip has one that never heard it."""
    scenes, steps = cache.scaled(FOLD_SCENES), cache.scaled(FOLD_STEPS)
    models = [cache.saved(f"fold-{fold}", _fold_model, clips, fold, scenes, steps) for fold in range(2)]
    return cache.unsaved("mended", _mended, clips, *models)


def rebuild(name: str, cache: StageCache, clips: Stage[Clips]) -> ModelFile:
    design, steps = STUDENTS[name]
    wanted = {student: own.architecture.features for student, (own, _) in STUDENTS.items()}
    scenes = cache.saved("scenes", _scenes, clips, wanted, cache.scaled(SCENES))
    config = TrainConfig("Training the teacher", cache.scaled(TEACHER_STEPS), TEACHER_RATE)
    logits = cache.saved(
        "teacher-logits", _teacher_logits, scenes, cache.saved("teacher", _teacher, scenes, config)
    )
    examples = cache.unsaved(f"{name}-examples", _taught_examples, scenes, logits, name, wanted[name])
    config = TrainConfig(f"Training {name}", cache.scaled(steps))
    student = cache.saved(name, _student, examples, design, config)
    config = TrainConfig(f"Training {name} on hard negatives", cache.scaled(MINING_STEPS), MINING_RATE)
    counts = map(cache.scaled, (MINING_SCENES, IDLE_SCENES, HARD_SCENES))
    mined = cache.saved(f"{name}-mined", _mined, student, examples, design, config, *counts, IDLE_LOGIT)
    return _quantised(mined.value, design)


def rebuild_bank(cache: StageCache, clips: Clips, path: Path) -> None:
    """Write the rehearsal bank. Speech is the first thing to be forgotten, so it gets more than its share."""
    mixer, rng = SceneMixer(clips), np.random.default_rng(cache.seed)
    wanted = {True: cache.scaled(BANK_SPEECH_SCENES), False: cache.scaled(BANK_OTHER_SCENES)}
    scenes: list[Scene] = []
    while any(wanted.values()):
        scene = mixer.scene(rng)
        if wanted[has_speech := SPEECH in scene.speech]:
            wanted[has_speech] -= 1
            scenes.append(scene)
    write_bank(band_examples([STANDARD.architecture.features], scenes, len(scenes))[0], path)


def _fold_model(rng: Generator, clips: Clips, fold: int, count: int, steps: int) -> SavedArrays:
    architecture, mixer = STANDARD.architecture, SceneMixer(folds_of(clips)[fold])
    (examples,) = band_examples([architecture.features], (mixer.scene(rng) for _ in range(count)), count)
    front_end = FixedFrontEnd(architecture.features)
    start = untrained(architecture, STANDARD.pruned_widths, front_end.channels, STANDARD.outputs, rng)
    weights = fit(front_end, start, examples, TrainConfig(f"Training on fold {fold}", steps), rng)
    return {**weights.arrays(), "inputs": sample_inputs(front_end, examples, rng)}


def _mended(_: Generator, clips: Clips, *fold_models: SavedArrays) -> Clips:
    models = [model_from(_quantised(arrays, STANDARD)) for arrays in fold_models]
    folds = enumerate(folds_of(clips))
    return [relabelled_by(models[1 - fold], models[fold], clip) for fold, own in folds for clip in own]


def _scenes(rng: Generator, clips: Clips, wanted: dict[str, Features], count: int) -> SavedArrays:
    """All the networks learn from the same scenes, each through its own features."""
    mixer = SceneMixer(clips)

    def half(rng: Generator) -> list[BandExamples]:
        scenes = (mixer.scene(rng) for _ in counting("Mixing scenes", count // 2))
        return band_examples(list(wanted.values()), scenes, count // 2)

    whole = [joined(halves) for halves in zip(*side_by_side(half, rng.spawn(2)), strict=True)]
    return {"truth": whole[0].truth} | {name: own.scaled for name, own in zip(wanted, whole, strict=True)}


def _teacher(rng: Generator, scenes: SavedArrays, config: TrainConfig) -> SavedArrays:
    examples, network = (
        BandExamples(teacher.FEATURES, scenes["cnn"], scenes["truth"]),
        teacher.teacher_network(rng),
    )
    fit_network(FixedFrontEnd(teacher.FEATURES), network, examples, config, rng)
    return {str(index): array for index, array in enumerate(network.get_weights())}


def _teacher_logits(rng: Generator, scenes: SavedArrays, weights: SavedArrays) -> SavedArrays:
    examples, network = (
        BandExamples(teacher.FEATURES, scenes["cnn"], scenes["truth"]),
        teacher.teacher_network(rng),
    )
    network.set_weights(list(weights.values()))
    return {"logits": logits_of(FixedFrontEnd(teacher.FEATURES), network, examples)}


def _taught_examples(
    _: Generator, scenes: SavedArrays, taught: SavedArrays, name: str, features: Features
) -> BandExamples:
    return BandExamples(features, scenes[name], scenes["truth"], taught["logits"])


def _student(
    rng: Generator, examples: BandExamples, design: NetworkDesign, config: TrainConfig
) -> SavedArrays:
    return train_pruned(design, FixedFrontEnd(examples.features), examples, config, rng).arrays()


def _mined(
    rng: Generator,
    student: SavedArrays,
    examples: BandExamples,
    design: NetworkDesign,
    config: TrainConfig,
    usual_count: int,
    idle_count: int,
    hard_count: int,
    idle_logit: float,
) -> SavedArrays:
    start, front_end = Weights.from_arrays(student, design.architecture), FixedFrontEnd(examples.features)
    scenes = (idle_scene(rng) for _ in counting("Mixing idle scenes", idle_count))
    (idle,) = band_examples([examples.features], scenes, idle_count)
    logits = logits_of(front_end, restore(start), idle)
    idle = replace(idle, teacher_logits=np.minimum(logits, idle_logit))
    hard = idle.where(np.argsort(-logits[..., 0].max(axis=1))[:hard_count])
    weights = fit(front_end, start, joined([examples.where(slice(usual_count)), hard]), config, rng)
    return {**weights.arrays(), "inputs": sample_inputs(front_end, examples, rng)}


def _quantised(arrays: SavedArrays, design: NetworkDesign) -> ModelFile:
    return quantise(Weights.from_arrays(arrays, design.architecture), arrays["inputs"], {})
