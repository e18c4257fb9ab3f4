"""From examples to the thesis's targets, and from those to a model file and its card."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from aru.audio.windows import Floats
from aru.detectors.protonet.encoder import KIND
from aru.detectors.protonet.excerpts import Box, Excerpt, examples_table
from aru.detectors.protonet.features import FRAMES_PER_S, MIN_CALL_FRAMES, Frames, band_hz
from aru.detectors.protonet.thesis.background import (
    EmbeddedExcerpt,
    background_in,
    frame_model,
    highest_likeness,
    representatives,
)
from aru.detectors.protonet.thesis.encoder import FRAME_WIDTH, SETTINGS, ThesisEncoder
from aru.detectors.protonet.thesis.target import (
    ThesisTarget,
    band_weights_of,
    embedding_of,
    group_weights_of,
    score_at,
    template_of,
)
from aru.model.feature_settings import FEATURE_SETTINGS
from aru.model.model_file import ModelFile
from aru.text import one_line

THRESHOLD = 0.5


class _Rule(NamedTuple):
    """A threshold is a base, plus shares of the held-out examples' mean likeness and the gaps' highest."""

    base: float
    example_share: float
    gap_share: float


# These were tuned on tasks made from training recordings. Gaps that were learned say little about new ones.
_ANYWHERE, _SAME_RECORDING = _Rule(0.1, 0.4, 0.4), _Rule(0.22, 0.4, 0)
_SHORTEST_SHARE, _LONGEST_SHARE, _LENGTH_RATIO = 0.7, 1.8, 1.3
# These stand in where there is one example and none to hold out, or no gap as long as a call.
_LONE_LIKENESS, _USUAL_GAP_LIKENESS = 0.7, 0.4
_MIN_LOOKALIKE = 0.7
_CLEARANCE = 0.03


@dataclass(frozen=True)
class HeldOutExample:
    source: str
    start_s: float
    end_s: float
    # Each example's score from a detector made of the others. None if it is the only one.
    held_out_score: float | None


@dataclass(frozen=True)
class ThesisEnrolment:
    target: ThesisTarget
    examples: list[HeldOutExample]
    # Unmarked sounds as like the target as its examples are, which were not taken for background.
    lookalikes: int
    # The highest score in the recordings to ignore.
    ignored_score: float | None


def enrol(
    encoder: ThesisEncoder, excerpts: Sequence[Excerpt], same_recording: bool = False
) -> list[ThesisEnrolment]:
    """A target for each label. The examples of one are background to the others.

    The gaps between examples help to set the threshold. Only to search the `same_recording`, with
    every call so far marked, are they learned from: that makes a detector worse anywhere else.
    """
    heard = [
        EmbeddedExcerpt(excerpt, encoder.frames_of(excerpt.bands))
        for excerpt in excerpts
        if excerpt.boxes or excerpt.is_ignored
    ]
    labels = dict.fromkeys(box.label for excerpt in excerpts for box in excerpt.boxes if box.label)
    return [_enrol(label, heard, same_recording) for label in labels]


def _enrol(label: str, heard: list[EmbeddedExcerpt], same_recording: bool) -> ThesisEnrolment:
    marked = [(excerpt, box) for excerpt in heard for box in excerpt.excerpt.boxes if box.label == label]
    lengths = np.array([box.end - box.first for _, box in marked])
    examples = np.concatenate([example.segment(box) for example, box in marked])
    target = _without_background(label, examples, lengths)
    lookalike_from = max(_MIN_LOOKALIKE, float(np.median(_held_out(target, examples, lengths) or [0])))
    backgrounds = [background_in(excerpt, target, lookalike_from) for excerpt in heard]
    gaps = [background for background in backgrounds if not background.heard.excerpt.is_ignored]
    ignored = [background for background in backgrounds if background.heard.excerpt.is_ignored]
    others = [
        excerpt.segment(box)
        for excerpt in heard
        for box in excerpt.excerpt.boxes
        if box.label not in ("", label)
    ]
    learned = [examples[:0], *others, *representatives(backgrounds if same_recording else ignored)]
    target = replace(target, backgrounds=embedding_of(np.concatenate(learned), target.group_weights))
    if same_recording:
        target = replace(target, frame_model=frame_model(heard, label))

    held_out, worst_ignored = _held_out(target, examples, lengths), highest_likeness(ignored, target)
    worst_gap = highest_likeness(gaps, target) or _USUAL_GAP_LIKENESS
    rule = _SAME_RECORDING if same_recording else _ANYWHERE
    threshold = _threshold(rule, held_out or [_LONE_LIKENESS], worst_gap, worst_ignored)
    scores: Sequence[float | None] = (
        [score_at(example - threshold) for example in held_out] if held_out else [None]
    )
    return ThesisEnrolment(
        replace(target, threshold=threshold),
        [_example(example.excerpt, box, score) for (example, box), score in zip(marked, scores, strict=True)],
        sum(gap.lookalikes for gap in gaps),
        None if worst_ignored is None else score_at(worst_ignored - threshold),
    )


def _threshold(rule: _Rule, held_out: list[float], worst_gap: float, worst_ignored: float | None) -> float:
    threshold = rule.base + rule.example_share * float(np.mean(held_out)) + rule.gap_share * worst_gap
    if worst_ignored is None:
        return threshold
    # Over the sounds to ignore, but never at the cost of an example: what is dropped is gone.
    weakest = min((example for example in held_out if example >= threshold), default=0)
    return max(threshold, min(worst_ignored + _CLEARANCE, weakest - _CLEARANCE))


def _without_background(label: str, examples: Floats, lengths: Frames) -> ThesisTarget:
    shortest, longest = max(MIN_CALL_FRAMES, lengths.min() * _SHORTEST_SHARE), lengths.max() * _LONGEST_SHARE
    count = int(np.ceil(np.log(longest / shortest) / np.log(_LENGTH_RATIO))) + 1
    group_weights, band_weights = group_weights_of(examples), band_weights_of(examples)
    embeddings = embedding_of(examples, group_weights)
    return ThesisTarget(
        label=label,
        threshold=0.0,
        shortest_example=int(lengths.min()),
        longest_example=int(lengths.max()),
        lengths=np.unique(np.rint(np.geomspace(shortest, longest, count)).astype(np.intp)),
        group_weights=group_weights,
        band_weights=band_weights,
        embeddings=embeddings,
        templates=template_of(examples, band_weights),
        backgrounds=embeddings[:0],
        frame_model=np.zeros(FRAME_WIDTH + 1, np.float32),
    )


def _held_out(target: ThesisTarget, examples: Floats, lengths: Frames) -> list[float]:
    """Each example's likeness to the others."""
    likenesses = []
    for index in range(len(examples) if len(examples) > 1 else 0):
        embeddings, templates = (
            np.delete(array, index, axis=0) for array in (target.embeddings, target.templates)
        )
        others = replace(target, embeddings=embeddings, templates=templates)
        likenesses.append(others.likeness(examples[[index]], lengths[[index]]).item())
    return likenesses


def _example(excerpt: Excerpt, box: Box, held_out_score: float | None) -> HeldOutExample:
    start_s, end_s = ((excerpt.origin + frame) / FRAMES_PER_S for frame in (box.first, box.end))
    return HeldOutExample(excerpt.source, start_s, end_s, held_out_score)


def model_file(name: str, encoder: ThesisEncoder, enrolled: Sequence[ThesisEnrolment]) -> ModelFile:
    targets = [enrolment.target for enrolment in enrolled]
    lows_hz, highs_hz = zip(*(band_hz(target.band_weights) for target in targets), strict=True)
    arrays = {key: array for key, array in encoder.file.arrays.items() if key.startswith("pcen_")}
    for index, target in enumerate(targets):
        arrays |= target.arrays(index)
    origin = (
        f"Threshold: {THRESHOLD:g}. It inherits the credits and licences of its encoder, {encoder.file.name}."
    )
    return replace(
        encoder.file,
        name=name,
        kind=KIND,
        threshold=THRESHOLD,
        band_hz=(min(lows_hz), max(highs_hz)),
        label=targets[0].label if len(targets) == 1 else name,
        settings={
            **encoder.file.settings,
            FEATURE_SETTINGS: SETTINGS,
            "targets": [target.settings() for target in targets],
        },
        arrays=arrays,
        card="\n\n".join([*("\n".join(map(one_line, _report(enrolment))) for enrolment in enrolled), origin])
        + "\n",
    )


def _report(enrolled: ThesisEnrolment) -> Iterator[str]:
    count, (low_hz, high_hz) = len(enrolled.examples), band_hz(enrolled.target.band_weights)
    yield f"{enrolled.target.label}: {count} example{'s' * (count > 1)}, {low_hz:.0f} to {high_hz:.0f} Hz"
    rows = (
        (example.held_out_score, (example.start_s, example.end_s), example.source)
        for example in enrolled.examples
    )
    yield from examples_table(rows, THRESHOLD)
    if count == 1:
        yield "  One example cannot be checked against others, so the threshold is a guess. Five are better."
    if enrolled.lookalikes:
        yield f"  Unlabelled sounds like the examples, taken for more calls: {enrolled.lookalikes}."
    if (score := enrolled.ignored_score) is not None:
        remark = ", so some of it will be kept" if score >= THRESHOLD else ""
        yield f"  What is to be ignored scores at most {score:.2f}{remark}."
