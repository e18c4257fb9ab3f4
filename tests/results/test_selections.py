from pathlib import Path

import crowsetta
import numpy as np
import pytest
import soundfile

from aru.batch.selections import SelectionFormat, write_selections
from aru.labels.selections import read_audacity
from aru.pipeline.loop import Detector
from aru.results.folder import OutputFolder
from aru.results.opening import open_store
from tests.batch.test_batch import run
from tests.testbed.loudness import Loudness, Targets, pcm16, tones
from tests.testbed.outputs import rows, spans

SPANS_S = [(0, 2.5), (4.5, 8)]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def export(*names, label="bird", loud_s=((0.6, 0.7), (6.1, 6.2))):
    for path in map(Path, names):
        path.parent.mkdir(exist_ok=True)
        if not path.exists():
            soundfile.write(path, pcm16(tones(9, loud_s, 8_000)) + names.index(str(path)), 8_000)
    run(paths=list(map(Path, names)), detector=Detector(Loudness(label)))
    with open_store(OutputFolder(Path("out"))) as store:
        for form in SelectionFormat:
            write_selections(store.folder, store.ledger, form, (500, 7_000))
    return sorted(path.relative_to("out/raven").as_posix() for path in Path("out/raven").rglob("*.*"))


@pytest.mark.parametrize(
    ("label", "written"),
    [("bird", "bird"), ("=1+1", "'=1+1"), ('"a"\tb <script>é', '"a"\\tb <script>é')],
)
def test_crowsetta_reads_both_and_text_stays_text(label, written):
    assert export('=a"\t.wav', label=label) == ["=a__t.selections.txt"]
    raven = crowsetta.formats.bbox.Raven.from_file("out/raven/=a__t.selections.txt")
    boxes = raven.to_bbox()
    assert [(box.onset, box.offset) for box in boxes] == spans(rows(Path("out"))) == SPANS_S
    assert {(box.label, box.low_freq, box.high_freq) for box in boxes} == {(written, 500, 4_000)}
    assert set(raven.df["Begin File"]) == {"'=a\"\\t.wav"}
    sequence = crowsetta.formats.seq.AudSeq.from_file("out/audacity/=a__t.labels.txt").to_seq()
    assert list(zip(sequence.onsets_s, sequence.offsets_s, strict=True)) == SPANS_S
    assert list(sequence.labels) == [written] * 2
    assert len(read_audacity(Path("out/audacity/=a__t.labels.txt"))) == 2


def test_raven_boxes_each_call_of_a_named_target_in_the_channel_that_heard_it_best():
    near, far = tones(9, [(6.1, 6.2)]), tones(9, [(6.1, 6.2), (2.1, 2.2)]) * 0.8
    soundfile.write("x.wav", pcm16(np.hstack([far, near])), 16_000)
    run(paths=[Path("x.wav")], detector=Detector(Targets()))
    with open_store(OutputFolder(Path("out"))) as store:
        write_selections(store.folder, store.ledger, SelectionFormat.RAVEN, (500, 7_000))
    table = crowsetta.formats.bbox.Raven.from_file("out/raven/x.selections.txt")
    boxes = [(box.onset, box.offset) for box in table.to_bbox()]
    assert boxes == [(1.6, 1.7), (2.1, 2.2), (5.6, 5.7), (6.1, 6.2)]
    assert list(table.df["Channel"]) == [1, 1, 2, 2]


def test_recordings_of_one_name_each_get_a_table():
    names = export("a/x.wav", "b/x.wav", "b/x.flac")
    assert names == ["a/x.selections.txt", "b/x.selections.txt", "b/x_2.selections.txt"]


def test_a_recording_with_no_bird_gets_an_empty_table():
    export("x.wav", loud_s=[])
    assert len(Path("out/raven/x.selections.txt").read_text().splitlines()) == 1
    assert Path("out/audacity/x.labels.txt").read_text() == ""


def test_a_rerun_adds_nothing_and_never_overwrites_a_corrected_table():
    assert export("x.wav") == export("x.wav") == ["x.selections.txt"]
    Path("out/raven/x.selections.txt").write_text("corrected")
    assert export("x.wav") == ["x.selections.txt", "x_2.selections.txt"]
    assert Path("out/raven/x.selections.txt").read_text() == "corrected"
