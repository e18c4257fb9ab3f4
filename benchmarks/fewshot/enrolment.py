"""Enrol the first five calls of each recording and search the others, before and after 30 marks.

python -m benchmarks.fewshot.enrolment DATA [--tuning] [--encoder FILE]

A call is right if its middle is within 0.1 s of a marked call of the species that no better one took.
Marks are made on every other recording, and judged on the rest; then the halves change places.
"""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import typer

from aru.detectors.protonet.designs import load_encoder, shipped_encoder, targets_in
from aru.detectors.protonet.enrolment import enrol
from aru.detectors.protonet.excerpts import Box, around
from aru.detectors.protonet.features import FRAMES_PER_S, HOP_FRAMES, span_frames
from aru.detectors.protonet.request import excerpts_of_mark
from aru.detectors.protonet.search import score_of, search_whole
from aru.evaluation.events import Counts
from aru.labels.dcase import SHOTS
from aru.pipeline.padding import PADDING_S
from benchmarks.fewshot.enrolment_sets import reporting_set, tuning_set
from tests.testbed.figures import markdown

MARKS = 30
TOLERANCE_S = 0.1
# A user who finds too few candidates to mark searches again with a lower threshold.
LOWER_THRESHOLDS = (0.5, 0.4, 0.3)


def enrolments(recordings):
    """Each species with a recording that holds five of its calls, if it also calls in another."""
    for source in (each for each in recordings if each.may_be_enrolled):
        for species, spans in source.spans_by_species.items():
            others = [each for each in recordings if each is not source]
            if len(spans) >= SHOTS and any(each.spans_by_species.get(species) for each in others):
                boxes = [Box(*span_frames(*span), species) for span in spans[:SHOTS]]
                yield species, list(around(source.bands, boxes, source.name)), others


def judged(found, recording, species):
    """Each call's score, best first, and whether it is right. Those that cannot be judged are left out."""
    spans = list(recording.spans_by_species.get(species, []))
    for call in sorted(found, key=lambda call: -call.log_odds):
        middle_s = (call.first + call.end) / 2 / FRAMES_PER_S
        hit = next(
            (span for span in spans if span[0] - TOLERANCE_S <= middle_s <= span[1] + TOLERANCE_S), None
        )
        if hit:
            spans.remove(hit)
        if hit or recording.is_fully_marked or species not in recording.spans_by_species:
            yield score_of(call.log_odds), bool(hit)


def counts_of(file, recordings, frames, species):
    targets = targets_in(file)
    trials = (judged(search_whole(targets, [frames[each.name]]), each, species) for each in recordings)
    kept = [is_right for each in trials for score, is_right in each if score >= file.threshold]
    calls = sum(len(each.spans_by_species.get(species, [])) for each in recordings)
    return Counts(sum(kept), len(kept) - sum(kept), calls - sum(kept))


def clips_in(found, threshold):
    """The frames of each clip that the loop would keep, and its best log-odds."""
    reach, clips = round(PADDING_S * FRAMES_PER_S) + HOP_FRAMES, []
    for call in sorted(call for call in found if score_of(call.log_odds) >= threshold):
        first, end, best = max(0, call.first - reach), call.end + reach, call.log_odds
        if clips and first <= clips[-1][1]:
            first, _, earlier = clips.pop()
            best = max(best, earlier)
        clips.append((first, end, best))
    return clips


def marked_excerpts(encoder, file, recordings, frames, species):
    """As from a listener who marks the best clips, and calls one right if the species is heard in it."""
    targets = targets_in(file)
    searched = [(each, search_whole(targets, [frames[each.name]])) for each in recordings]
    for threshold in (file.threshold, *(each for each in LOWER_THRESHOLDS if each < file.threshold)):
        clips = [(each, *clip) for each, found in searched for clip in clips_in(found, threshold)]
        if len(clips) >= MARKS:
            break
    for recording, first, end, _ in sorted(clips, key=lambda clip: -clip[3])[:MARKS]:
        spans, bands = recording.spans_by_species.get(species, []), recording.bands[first:end]
        is_right = any(first <= fmean(span) * FRAMES_PER_S < end for span in spans)
        if is_right or recording.is_fully_marked or species not in recording.spans_by_species:
            calls = search_whole(targets, encoder.batches_of(bands))
            for excerpt in excerpts_of_mark(bands, calls, species, is_right):
                yield replace(excerpt, source=f"{recording.name} {first}", recording=recording.name)


def halves(recordings, species):
    """The species' own recordings are shared as evenly as the rest."""
    ordered = sorted(recordings, key=lambda each: not each.spans_by_species.get(species))
    return (ordered[::2], ordered[1::2]) if ordered[1].spans_by_species.get(species) else ()


def main(data: Path, tuning: bool = False, encoder: Path | None = None) -> None:
    network = load_encoder(encoder) if encoder else shipped_encoder()
    recordings = (tuning_set if tuning else reporting_set)(data)
    frames = {each.name: network.frames_of(each.bands) for each in recordings}
    figures = defaultdict(lambda: defaultdict(list))
    for species, excerpts, others in enrolments(recordings):
        file, own = enrol(species, network, excerpts), figures[species]
        counts = counts_of(file, others, frames, species)
        hours = sum(len(each.bands) for each in others) / FRAMES_PER_S / 3600
        own["F"].append(counts.f)
        own["Recall"].append(counts.recall)
        own["False calls an hour"].append(counts.false / hours)
        parts = halves(others, species)
        for marked, unmarked in zip(parts, reversed(parts), strict=True):
            marks = marked_excerpts(network, file, marked, frames, species)
            better = enrol(species, network, marks, targets_in(file))
            own["F before marks"].append(counts_of(file, unmarked, frames, species).f)
            own["F after"].append(counts_of(better, unmarked, frames, species).f)
    columns = list(max(figures.values(), key=len))
    means = {species: {name: fmean(each) for name, each in own.items()} for species, own in figures.items()}
    means["Mean"] = {name: fmean(own[name] for own in means.values() if name in own) for name in columns}
    rows = [
        [species, *(f"{own[name]:.2f}" if name in own else "" for name in columns)]
        for species, own in means.items()
    ]
    print(markdown(["Species", *columns], rows))


if __name__ == "__main__":
    typer.run(main)
