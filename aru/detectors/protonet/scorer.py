"""An enrolled protonet at run time. A window scores as the best call that reaches into it."""

from collections.abc import Iterable, Sequence

import numpy as np

from aru.audio.windows import Floats, window_count
from aru.detectors.protonet.designs import AnyEncoder, encoder_in, targets_in
from aru.detectors.protonet.features import FRAMES_PER_S, HOP_FRAMES, BandStream
from aru.detectors.protonet.search import FoundCall, Search, Searchable, score_of, search_whole
from aru.model.interface import Call, Verdict
from aru.model.model_file import ModelFile
from aru.model.spectrogram import BANDS

_WINDOW_FRAMES = 2 * HOP_FRAMES


class Protonet:
    def __init__(self, file: ModelFile) -> None:
        self.file = file
        self.encoder, self.targets = encoder_in(file), targets_in(file)
        # A damaged model fails here, and not in the field.
        search_whole(self.targets, self.encoder.batches_of(np.ones((HOP_FRAMES, BANDS), np.float32)))

    def scorer(self) -> "CallScorer":
        return CallScorer(self.encoder, self.targets)


class CallScorer:
    def __init__(self, encoder: AnyEncoder, targets: Sequence[Searchable]) -> None:
        self._labels = [target.label for target in targets]
        self._embed = encoder.embed
        self._bands, self._inputs, self._search = BandStream(), encoder.inputs(), Search(targets)
        self._found: list[FoundCall] = []
        self._windows = 0

    def push(self, samples: Floats) -> list[Verdict]:
        return self._verdicts_after(self._bands.push(samples))

    def finish(self) -> list[Verdict]:
        verdicts = self._verdicts_after(self._bands.finish())
        self._found += self._search.push(self._embed(self._inputs.finish())) + self._search.finish()
        return verdicts + [self._verdict() for _ in range(window_count(self._bands.samples) - self._windows)]

    def _verdicts_after(self, batches: Iterable[Floats]) -> list[Verdict]:
        verdicts = []
        for bands in batches:
            self._found += self._search.push(self._embed(self._inputs.push(bands)))
            while self._windows * HOP_FRAMES + _WINDOW_FRAMES <= self._search.settled:
                verdicts.append(self._verdict())
        return verdicts

    def _verdict(self) -> Verdict:
        """The next window's. A call is reported by the first window that it reaches into."""
        first = self._windows * HOP_FRAMES
        new_from = first + HOP_FRAMES if self._windows else 0
        self._windows += 1
        self._found = sorted(found for found in self._found if found.end > first)
        inside = {found: self._call(found) for found in self._found if found.first < first + _WINDOW_FRAMES}
        if not inside:
            return Verdict(0.0, self._labels[0], ())
        best = max(inside.values(), key=lambda call: call.score)
        return Verdict(
            best.score, best.label, tuple(inside[found] for found in inside if found.first >= new_from)
        )

    def _call(self, found: FoundCall) -> Call:
        label = self._labels[found.target]
        return Call(found.first / FRAMES_PER_S, found.end / FRAMES_PER_S, label, score_of(found.log_odds))
