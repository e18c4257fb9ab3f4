"""From examples to targets, and from those to a model file. No network is trained."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice, zip_longest

import numpy as np

from aru.audio.windows import Floats
from aru.detectors.protonet.bank import BANK_ARRAYS, calibrate
from aru.detectors.protonet.card import card_of, default_threshold, held_out
from aru.detectors.protonet.encoder import CONTEXT_FRAMES, KIND, ROW_FRAMES, Encoder, levels_of
from aru.detectors.protonet.excerpts import Excerpt
from aru.detectors.protonet.features import MAX_FLANK_FRAMES, FrameSpan, band_hz, running_totals
from aru.detectors.protonet.likeness import Embeddings, embedding_of
from aru.detectors.protonet.target import (
    EmbeddedSound,
    EnrolledTarget,
    ExampleSource,
    lengths_to_try,
    similarity_to,
    stacked,
)
from aru.errors import AruError
from aru.model.model_file import ModelFile

# The limits for each target, since every stored sound slows the search a little.
MAX_EXAMPLES, MAX_IGNORED = 200, 200
_IGNORED_PER_SPAN = 8


def enrol(
    name: str, encoder: Encoder, excerpts: Iterable[Excerpt], earlier: Sequence[EnrolledTarget] = ()
) -> ModelFile:
    """A target for each label, which adds to the `earlier` one. Each ignores the others' examples."""
    excerpts = list(excerpts)
    examples = _examples_by_label(encoder, excerpts, earlier)
    ignored = _ignored_by_label(encoder, excerpts, earlier, examples)
    targets = []
    for label, own in examples.items():
        calibration = calibrate(encoder.file.arrays, similarity_to(own, ignored[label]), lengths_to_try(own))
        targets.append(EnrolledTarget(label, own, ignored[label], calibration))
    return _model_file(name, encoder, targets)


class _Embedder:
    """Embeds only the parts of an excerpt that are needed, since an hour of embeddings fills a gigabyte."""

    def __init__(self, encoder: Encoder, excerpt: Excerpt) -> None:
        self.excerpt, self._encoder = excerpt, encoder
        self._padded_db = np.pad(levels_of(excerpt.bands), ((CONTEXT_FRAMES, CONTEXT_FRAMES), (0, 0)))

    def specimen(self, span: FrameSpan) -> EmbeddedSound:
        (first, end), excerpt = span, self.excerpt
        before = min(first, MAX_FLANK_FRAMES)
        totals = self._totals(first - before, end + MAX_FLANK_FRAMES)
        (embedding,) = embedding_of(totals, before, before + end - first).rows()
        frames = excerpt.origin + first, excerpt.origin + end
        place = ExampleSource(excerpt.source, excerpt.recording or excerpt.source, *frames)
        return EmbeddedSound(place, embedding, self._padded_db[CONTEXT_FRAMES:][first:end].mean(axis=0))

    def lookalikes(self, examples: Sequence[EmbeddedSound]) -> Iterator[EmbeddedSound]:
        """Whatever is most like the examples where the user says that there is no target."""
        likeness, lengths = similarity_to(examples), lengths_to_try(examples)
        for first, end in self.excerpt.ignored:
            peaks = likeness.peaks(self._totals(first, end), lengths)
            spans = [(first + peak.first, first + peak.end) for peak in islice(peaks, _IGNORED_PER_SPAN)]
            yield from map(self.specimen, spans or [(first, end)])

    def _totals(self, first: int, end: int) -> Floats:
        """The encoder's rows start where they would in a stream."""
        early = first % ROW_FRAMES
        frames = self._encoder.embed(self._padded_db[first - early : end + 2 * CONTEXT_FRAMES])
        return running_totals(frames[early:])


def _examples_by_label(
    encoder: Encoder, excerpts: Sequence[Excerpt], earlier: Sequence[EnrolledTarget]
) -> dict[str, list[EmbeddedSound]]:
    spellings = {target.label.casefold(): target.label for target in earlier}
    examples = defaultdict(list, {old.label: _not_replaced(old.examples, excerpts) for old in earlier})
    for embedder in (_Embedder(encoder, excerpt) for excerpt in excerpts if excerpt.boxes):
        for box in (box for box in embedder.excerpt.boxes if box.label):
            label = spellings.get(box.label.casefold(), box.label)
            examples[label].append(embedder.specimen((box.first, box.end)))
    if not any(examples.values()):
        raise AruError("There is no example of a target. Mark at least one detection as right.")
    return {label: _spread(_once_each(own)) for label, own in examples.items() if own}


def _ignored_by_label(
    encoder: Encoder,
    excerpts: Sequence[Excerpt],
    earlier: Sequence[EnrolledTarget],
    examples: dict[str, list[EmbeddedSound]],
) -> dict[str, list[EmbeddedSound]]:
    ignored = defaultdict(list, {old.label: _not_replaced(old.ignored, excerpts) for old in earlier})
    for embedder in (_Embedder(encoder, excerpt) for excerpt in excerpts if excerpt.ignored):
        for label in examples.keys() & (embedder.excerpt.absent or examples):
            ignored[label] += embedder.lookalikes(examples[label])
    for label, own in examples.items():
        ignored[label] += [example for other in examples if other != label for example in examples[other]]
        ignored[label] = _most_alike(_once_each(ignored[label]), own)
    return ignored


def _not_replaced(specimens: Sequence[EmbeddedSound], excerpts: Sequence[Excerpt]) -> list[EmbeddedSound]:
    """A clip that is marked again counts once, by its newer mark."""
    marked = {(excerpt.source, excerpt.recording) for excerpt in excerpts if excerpt.recording}
    return [
        specimen for specimen in specimens if (specimen.place.source, specimen.place.recording) not in marked
    ]


def _spread(examples: Sequence[EmbeddedSound]) -> list[EmbeddedSound]:
    """If there are too many, each recording gives one in turn."""
    by_recording = defaultdict(list)
    for example in examples:
        by_recording[example.place.recording].append(example)
    in_turn = (specimen for turn in zip_longest(*by_recording.values()) for specimen in turn if specimen)
    return sorted(islice(in_turn, MAX_EXAMPLES), key=lambda specimen: specimen.place)


def _once_each(specimens: Sequence[EmbeddedSound]) -> list[EmbeddedSound]:
    return list({(specimen.place, specimen.embedding.tobytes()): specimen for specimen in specimens}.values())


def _most_alike(sounds: Sequence[EmbeddedSound], examples: Sequence[EmbeddedSound]) -> list[EmbeddedSound]:
    order = np.argsort(
        -similarity_to(examples).closeness(Embeddings.from_rows(stacked(sounds))), kind="stable"
    )
    return [sounds[index] for index in order[:MAX_IGNORED]]


def _model_file(name: str, encoder: Encoder, targets: Sequence[EnrolledTarget]) -> ModelFile:
    checks = list(map(held_out, targets))
    # Dropped audio is gone for good, so the model takes the lowest threshold that any target needs.
    threshold = min(map(default_threshold, checks))
    lows_hz, highs_hz = zip(*(band_hz(target.band_weights) for target in targets), strict=True)
    arrays = {key: encoder.file.arrays[key] for key in BANK_ARRAYS}
    for index, target in enumerate(targets):
        arrays |= target.arrays(index)
    # An enrolled model that serves as the encoder passes on the name of its own.
    settings = {"encoder_name": encoder.file.name, **encoder.file.settings}
    return replace(
        encoder.file,
        name=name,
        kind=KIND,
        threshold=threshold,
        band_hz=(min(lows_hz), max(highs_hz)),
        label=targets[0].label if len(targets) == 1 else name,
        settings={**settings, "targets": [target.settings() for target in targets]},
        arrays=arrays,
        card=card_of(targets, checks, threshold, settings["encoder_name"]),
    )
