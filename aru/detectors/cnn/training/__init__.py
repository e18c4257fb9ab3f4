"""Train or fine-tune a CNN. TensorFlow takes seconds to load, so the labels are checked first."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from math import log

from aru.errors import AruError
from aru.evaluation.scored import ScoredRecording, score_recordings
from aru.labels.collection import read_labelled
from aru.labels.recording import LabelledRecording
from aru.labels.splitting import in_folds
from aru.libraries import load_tensorflow
from aru.model.feature_settings import resampling_of
from aru.model.interface import Model
from aru.model.model_file import ModelFile
from aru.training.clips import load_clips, with_labels
from aru.training.custom import fit_and_validate
from aru.training.held_out import before_and_after
from aru.training.plan import Plan
from aru.training.scenes import SceneMixer
from aru.training.targets import HeldOutScores, name_of, read_for_targets

STEPS = 2000
MAX_FOLDS = 10
# A target model's scores are moved so that this is its threshold.
TARGET_THRESHOLD = 0.5


def train(plan: Plan) -> ModelFile:
    return _fine_tuned(plan, plan.base) if plan.base else fit_and_validate(plan, partial(_from_nothing, plan))


def _from_nothing(plan: Plan, mixer: SceneMixer) -> ModelFile:
    load_tensorflow()
    from aru.detectors.cnn.training.trainer import train_cnn

    return train_cnn(mixer, plan.steps or STEPS, plan.seed)


def _fine_tuned(plan: Plan, base: Model) -> ModelFile:
    targets = list(dict.fromkeys(plan.targets or base.file.targets))
    if targets and not plan.held_out_share:
        raise AruError("A target's threshold is chosen on held-out recordings. Leave out --hold-out 0.")
    recordings = read_for_targets(plan, targets) if targets else read_labelled(plan.paths, plan.split)
    clips = with_labels(load_clips(recordings, plan.channel, resampling_of(base.file)))
    labelled = list(dict.fromkeys(clip.recording for clip in clips))
    count = min(max(round(1 / plan.held_out_share), 2), MAX_FOLDS) if plan.held_out_share else 1
    folds = in_folds(labelled, count, plan.seed)

    load_tensorflow()
    from aru.detectors.cnn.training.fine_tuning import SITE, TARGET, FineTuning

    clips_by_fold = [[clip for clip in clips if clip.recording in fold] for fold in map(set, folds)]
    goal = TARGET if targets else SITE
    tuning = FineTuning(base.file, clips_by_fold, goal.in_steps(plan.steps), plan.seed)
    after = _held_out_scores(tuning.trials, folds, plan.channel)
    origin = f"Fine-tuned from {base.file.name} on {len(labelled)} recordings with seed {plan.seed}"
    if targets:
        scores, name = HeldOutScores(after), name_of(targets)
        threshold = scores.threshold()
        file = tuning.file(logit_shift=log((1 - threshold) / threshold))
        settings = {**file.settings, "targets": [{"label": target} for target in targets]}
        file = replace(file, threshold=TARGET_THRESHOLD, label="+".join(targets), settings=settings)
        card = [
            f"{origin}, to keep only {name}. Threshold: {file.threshold:g}.",
            scores.as_text(threshold, name),
        ]
    else:
        file, before = tuning.file(), _held_out_scores([base] * len(tuning.trials), folds, plan.channel)
        card = [f"{origin}. Threshold: {file.threshold:g}.", before_and_after(before, after, file.threshold)]
    card.append(f"It inherits the credits and licences of {base.file.name}, and of aru's rehearsal bank.")
    return replace(file, name=plan.name, card="\n\n".join(card) + "\n")


def _held_out_scores(
    models: Sequence[Model], folds: Sequence[Sequence[LabelledRecording]], channel: int | None
) -> list[ScoredRecording]:
    pairs = zip(models, folds, strict=False)
    return [scored for model, fold in pairs for scored in score_recordings(model, fold, channel)]
