"""What the ledger and the notes say of cards that are not well."""

from pathlib import Path

import numpy as np
import pytest
import soundfile

from aru.batch.health import health_notes
from aru.pipeline.loop import Detector
from aru.results.folder import OutputFolder
from aru.results.opening import open_store
from tests.batch.test_batch import run
from tests.testbed.loudness import Loudness, pcm16, tones
from tests.testbed.outputs import query, rows

SOUND = pcm16(tones(4, []))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def notes_on(*sounds, year=2024, volts=()):
    paths = [Path(f"AM1_{year}010{day}_050000.flac") for day in range(1, len(sounds) + 1)]
    for index, (path, sound) in enumerate(zip(paths, sounds, strict=True)):
        with soundfile.SoundFile(path, "w", 16_000, sound.shape[1]) as file:
            if volts:
                file.comment = f"battery was {volts[index]}V"
            file.write(sound)
    run(paths=paths, detector=Detector(Loudness()))
    with open_store(OutputFolder(Path("out"))) as store:
        return list(health_notes(store.ledger, 1))


def test_a_healthy_card_gets_no_note_for_one_cold_night_or_one_loud_click():
    click = SOUND.copy()
    click[100:110] = 2**15 - 1
    assert notes_on(*[SOUND] * 5, click, volts=[4.5, 4.5, 4.5, 4.4, 4.4, 3.9]) == []


@pytest.mark.parametrize(
    ("sounds", "options", "note"),
    [
        ([SOUND, SOUND * 0, SOUND * 0], {}, "died, with little or no signal from AM1_20240102"),
        ([SOUND, SOUND * 0, SOUND], {}, "no signal in 1 of 3 recordings, first in AM1_20240102"),
        ([np.hstack([SOUND, SOUND * 0])], {}, "channel 2 has little or no signal"),
        ([SOUND, pcm16(np.clip(tones(4, [(1, 2)]) * 3, -1, 0.99999))], {}, "heavy clipping in 1 of 2"),
        ([SOUND], {"year": 1970}, "the clock says 1970"),
        ([SOUND] * 2, {"volts": [4.6, 3.5]}, "fell from 4.6 to 3.5 V"),
    ],
)
def test_each_trouble_gets_one_note(sounds, options, note):
    [found] = notes_on(*sounds, **options)
    assert found.startswith("Recorder 'AM1': ") and note in found


def test_lost_time_is_listed_and_its_total_outlasts_the_ledger():
    sound = np.concatenate([SOUND, SOUND * 0, SOUND])
    [note] = notes_on(np.hstack([sound * 0, sound]))[:1]
    assert "4.0 s are dead air" in note
    assert query("out", "SELECT start_s, end_s, kind FROM intervals") == [(4, 8, "lost")]
    assert query("out", "SELECT channel FROM runs") == [(None,)]
    before = rows(Path("out/recordings.csv"))
    Path("out/ledger.sqlite").unlink()
    with open_store(OutputFolder(Path("out"))):
        assert rows(Path("out/recordings.csv")) == before
    assert [before[0][name] for name in ("duration_s", "lost_s", "dead_channels")] == ["12.0", "4.0", "1"]


def test_a_real_triggered_files_skipped_time_is_not_heard(data):
    path = data / "formats/AudiomothNoBatCalls.WAV"
    [staged] = run(paths=[path])
    [(duration_s, lost_s, skipped_s)] = query("out", "SELECT duration_s, lost_s, skipped_s FROM recordings")
    assert (duration_s, lost_s) == (10, 0) and query("out", "SELECT DISTINCT kind FROM intervals") == [
        ("skipped",)
    ]
    # Nothing triggered it.
    assert (skipped_s, staged.totals.skipped_s, staged.totals.heard_s) == (10, pytest.approx(10), 0)
