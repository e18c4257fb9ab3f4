"""Marking, and keeping one's place, in both Chromium and Firefox."""

import json
import shutil
from datetime import timedelta
from pathlib import Path

import pytest
import soundfile

from aru.cli.commands import detect
from aru.labels.collection import read_labelled
from tests.batch.test_batch import run
from tests.batch.test_threshold import peaks
from tests.report.firefox import firefox
from tests.report.test_season import audiomoth
from tests.survey.test_species import CSV_HEADER
from tests.testbed.browser import column, load_marks, press, save_marks
from tests.testbed.loudness import Loudness
from tests.testbed.made_up_results import DAWN, RATE_HZ, Results, whistle
from tests.testbed.needs import ROOT, need_program
from tests.testbed.outputs import rows


@pytest.fixture(scope="module")
def firefox_page(tmp_path_factory):
    need_program("firefox-esr", "firefox-esr")
    with firefox(tmp_path_factory.mktemp("firefox")) as page:
        yield page


@pytest.fixture(params=["chromium", "firefox"])
def page(request):
    return request.getfixturevalue(f"{request.param}_page")


def detections(path, count, **names):
    results = Results(path, **names)
    return results, [results.detect(score=0.9 - number / 100) for number in range(count)]


def test_marks_outlast_a_reload_a_new_report_and_another_browser(tmp_path, page, show):
    results, _ = detections(tmp_path / "out", 12)
    show("out")
    press(page, "r", "w", "r", "ArrowLeft", "x", "PageDown", "w")
    assert (page.inner_text("#position"), column(page, "mark")) == ("12 of 12", ["", "wrong"])
    page.reload()
    page.click("#previous-page")
    assert column(page, "mark")[:3] == ["right", "wrong", ""]
    results.detect(score=0.99)
    show("out")
    assert column(page, "mark")[:3] == ["", "right", "wrong"]

    table = tmp_path / "marks.csv"
    assert len(save_marks(page, table)) == 3
    table.write_text(table.read_text().replace('"', "").replace(",", ";"))
    page.evaluate("localStorage.clear()")
    page.reload()
    press(page, "w")
    assert "differ, and were kept: 1" in load_marks(page, table)
    assert (page.inner_text("#tally"), column(page, "mark")[:3]) == ("3 marked", ["", "wrong", "wrong"])
    page.select_option("[name=mark]", "unmarked")
    assert page.inner_text("#position") == "1 of 10"


def test_a_double_click_or_a_held_key_gives_one_mark(tmp_path, page, show):
    detections(tmp_path / "out", 5)
    show("out")
    page.dblclick("#choices [value=wrong]")
    for _ in range(3):
        page.keyboard.down("r")
    page.keyboard.up("r")
    assert (column(page, "mark"), page.inner_text("#position")) == (["wrong", "right", "", "", ""], "3 of 5")


def test_undo_restores_the_last_change_and_a_mouse_can_unmark(tmp_path, page, show):
    detections(tmp_path / "out", 3)
    show("out")
    press(page, "r", "r", "k", "k", "w", "u")
    assert (column(page, "mark"), page.inner_text("#position")) == (["right", "right", ""], "1 of 3")
    page.click("#unmark")
    assert (column(page, "mark"), page.inner_text("#tally")) == (["", "right", ""], "1 marked")
    page.click("#undo")
    assert column(page, "mark") == ["right", "right", ""]
    press(page, "u", "u", "u")
    assert (column(page, "mark"), page.inner_text("#tally")) == (["", "", ""], "0 marked")


def test_marks_on_deleted_clips_are_saved_and_those_that_match_nothing_are_named(tmp_path, page, show):
    _, clips = detections(tmp_path / "out", 3)
    show("out")
    press(page, "r", "w", "r")
    ids = [row["id"] for row in save_marks(page, tmp_path / "before.csv")]
    clips[0].unlink()
    table = tmp_path / "out/detections.csv"
    table.write_text("".join(table.read_text().splitlines(keepends=True)[:-1]))
    clips[2].unlink()
    show("out")
    assert [row["id"] for row in save_marks(page, tmp_path / "after.csv")] == [*ids[:2], ""]
    assert f"their clips are gone: 1, such as {ids[0]}" in page.inner_text("#message")
    assert "no clip shows them now: 1" in page.inner_text("#message")
    detections(tmp_path / "other", 1)
    show("other")
    assert "match nothing in this report: 3" in load_marks(page, tmp_path / "before.csv")
    assert [each.path for each in read_labelled([tmp_path / "after.csv"])] == [clips[1]]


def test_the_marks_of_the_first_release_load(tmp_path, page, show):
    released = ROOT / "tests/released/0.1.0/folders"
    shutil.copytree(released / "files", "out")
    [saved_id] = json.loads((released / "ids.json").read_text())["files"]
    header = "id,mark,hasbird,label,detected,score,time,site,group,file,path,clip,clip_bytes"
    table = tmp_path / "aru-marks.csv"
    cells = ",".join(f'"{cell}"' for cell in [saved_id, "wrong", 0, "", "bird", *[""] * 8])
    table.write_bytes(f"\ufeff{header}\r\n{cells}\r\n".encode())
    show("out")
    assert (load_marks(page, table), column(page, "mark")) == ("Marks loaded: 1.", ["wrong"])
    assert ",".join(save_marks(page, tmp_path / "again.csv")[0]) == f"{header},target,channel,heard"


def test_a_reload_keeps_the_filters_the_order_and_the_place(tmp_path, page, show):
    detections(tmp_path / "a", 12, site="wood", recorder="pi-1")
    detections(tmp_path / "b", 2, site="wood", recorder="pi-2")
    show("a", "b")
    page.select_option("[name=recorder]", "pi-1")
    page.click("[data-sort=score]")
    press(page, "PageDown")
    page.reload()
    assert (page.inner_text("#position"), column(page, "score")) == ("11 of 12", ["0.89", "0.90"])
    assert page.evaluate("document.querySelector('[name=recorder]').value") == "pi-1"


def test_long_names_are_readable_in_a_small_window(tmp_path, page, show):
    site = "Wytham Great Wood, north-east compartment 14"
    Results(tmp_path / "out", site, "24F3190361DA5F95").detect(label="Eurasian_Three-toed_Woodpecker")
    page.set_viewport_size({"width": 1024, "height": 768})
    show("out")
    cells = "Array.from(document.querySelectorAll('#rows td'))"
    assert page.evaluate(f"{cells}.every((cell) => cell.scrollWidth <= cell.clientWidth)")
    assert page.evaluate("document.querySelector('#rows .label').clientWidth") >= 90
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert column(page, "site") == [site]


def test_drawn_windows_are_marked_blind_in_their_own_order(tmp_path, page, show):
    run("out", [audiomoth(Path("card/a.WAV"), 1, DAWN, 0)])
    ids = [f"w{number:014x}" for number in (9, 3, 5)]
    Path("out/audit").mkdir()
    lines = ["id,file,start_s,end_s,clip"]
    for start_s, each in enumerate(ids):
        soundfile.write(f"out/audit/{each}.wav", whistle()[RATE_HZ : 2 * RATE_HZ], RATE_HZ)
        lines.append(f"{each},card/a.WAV,{start_s},{start_s + 1},audit/{each}.wav")
    Path("out/audit.csv").write_text("\n".join(lines))
    show("out", "--previews", 0)
    assert page.inner_text("#total-detections b") == "1"
    page.click("#show-drawn")
    assert column(page, "window") == ["1", "2", "3"]
    assert not any(clue in page.inner_text("#review") for clue in ("a.WAV", "2027", "0.5", "Score", "wren"))
    page.wait_for_function("document.getElementById('picture').naturalWidth")
    page.wait_for_function("document.getElementById('audio').duration === 1")
    press(page, "r", "w", "s")
    saved = save_marks(page, tmp_path / "marks.csv")
    assert [(row["id"], row["mark"], row["hasbird"]) for row in saved] == [
        *zip(ids, ["bird", "no bird", "unsure"], ["1", "0", ""], strict=True)
    ]
    assert {(row["detected"], row["score"]) for row in saved} == {("drawn", "")}
    assert (saved[1]["time"], saved[1]["group"]) == ("2027-05-01 05:00:01 UTC", f"{1:016} 2027-05-01")
    labelled = {each.path.stem: each.has_bird for each in read_labelled([tmp_path / "marks.csv"])}
    assert labelled == {ids[0]: True, ids[1]: False}
    page.evaluate("localStorage.clear()")
    page.reload()
    assert load_marks(page, tmp_path / "marks.csv") == "Marks loaded: 3."
    assert column(page, "mark") == ["bird", "no bird", "unsure"]


def test_species_filter_the_list_and_the_chart(tmp_path, page, show, aru):
    results = Results(tmp_path / "out", "wood", "pi")
    results.listen(DAWN, 1)
    clips = [results.detect(DAWN + timedelta(seconds=10 * n), 0.9 - n / 10, length_s=8) for n in range(2)]
    name = "<img src=x>Wren"
    Path("birdnet.csv").write_text(f"{CSV_HEADER}\n3,6,Troglodytes troglodytes,{name},0.75,{clips[1]}\n")
    assert aru("species", "out", "birdnet.csv")[0] == 0
    show("out")
    assert page.inner_text("#busiest") == f"up to {(7 + 6) / 60:.0%}"
    page.select_option("[name=species]", name)
    assert (column(page, "score"), page.inner_text("#busiest")) == (["0.80"], "up to 5.0%")
    assert page.inner_text("#origin").startswith(f"{name} 0.75")


@pytest.fixture
def marks_at(aru, monkeypatch, page, show):
    """At 0.5 there are four clips. At 0.25 the middle two are one, and the last flags more."""
    monkeypatch.setattr(detect, "load_model", lambda _: Loudness())
    heights = {3.2: 0.3, 5.2: 0.9, 14.2: 0.8, 17.2: 0.3, 20.2: 0.7, 27.2: 0.3, 29.2: 0.6}
    soundfile.write("20270501_050000.wav", peaks(33, heights), 16_000)

    def marks_at(threshold):
        recordings = sorted(Path().glob("2027*"))
        assert (
            aru("detect", *recordings, "--out", "out", "--threshold", threshold, "--yes", "--jobs", 1)[0] == 0
        )
        show("out")
        return column(page, "mark")

    assert marks_at(0.5) == [""] * 4
    page.evaluate("localStorage.clear()")
    page.reload()
    return marks_at


def test_a_mark_stays_on_the_sound_that_was_heard(tmp_path, page, marks_at):
    press(page, "r", "w", "r", "w")
    assert marks_at(0.25) == ["right", "right", ""]
    assert page.inner_text("#tally") == "2 marked, 1 needs another listen"
    save_marks(page, table := tmp_path / "marks.csv")
    assert [each.has_bird for each in read_labelled([table])] == [True, True]
    page.evaluate("localStorage.clear()")
    page.reload()
    assert load_marks(page, table).strip() == "Marks loaded: 4."
    press(page, "j", "r")
    assert marks_at(0.5) == ["right", "wrong", "right", "wrong"]


def test_undo_brings_back_the_marks_that_a_joined_clip_had(page, marks_at):
    press(page, "j", "w", "r")
    assert marks_at(0.25)[1] == "right"
    press(page, *"kkk", "j", "w")
    assert column(page, "mark")[1] == "wrong"
    press(page, "u")
    assert marks_at(0.5) == ["", "wrong", "right", ""]


def test_a_wrong_clip_is_still_wrong_when_it_is_cut_smaller(page, marks_at):
    marks_at(0.25)
    press(page, *"kkk", "j", "w")
    assert marks_at(0.5) == ["", "wrong", "wrong", ""]
    press(page, "k", "r")
    assert marks_at(0.25)[1] == "right"


def test_marks_pass_to_the_whole_file_that_replaces_a_part(page, marks_at):
    whole, rate_hz = soundfile.read(path := Path("20270501_050000.wav"), dtype="int16")
    path.unlink(), shutil.rmtree("out")
    soundfile.write("20270501_050010.wav", whole[10 * rate_hz + 77 : 24 * rate_hz], rate_hz)
    marks_at(0.5)
    press(page, *"kkk", "w", "r")
    soundfile.write(path, whole, rate_hz)
    assert marks_at(0.5) == ["", "wrong", "right", ""]


def test_a_mark_that_an_earlier_release_stored_covers_only_the_clip_that_was_heard(page, marks_at):
    first, second = (row["id"] for row in rows(Path("out"))[:3:2])
    marks_at(0.25)
    page.evaluate(f"localStorage['aru-mark:{first}'] = 'wrong', localStorage['aru-mark:{second}'] = 'right'")
    page.reload()
    assert column(page, "mark") == ["", "right", ""]
    assert marks_at(0.5) == ["wrong", "", "right", ""]


def test_loading_under_a_filter_refreshes_the_list_and_undoing_it_is_said(tmp_path, page, show):
    detections(tmp_path / "out", 3)
    show("out")
    press(page, "r", "w")
    saved = save_marks(page, table := tmp_path / "marks.csv")
    lines = (f'{row["id"]};"a note; with, marks";{row["mark"].upper()}' for row in saved)
    table.write_text("\n".join(["May", "ID;Notes;Mark", *lines]))
    page.evaluate("localStorage.clear()")
    page.reload()
    page.select_option("[name=mark]", "unmarked")
    assert (load_marks(page, table), page.inner_text("#position")) == ("Marks loaded: 2.", "1 of 1")
    page.click("#undo")
    assert "taken back: 2" in page.inner_text("#message") and page.inner_text("#position") == "1 of 3"


def test_a_slip_of_the_hand_costs_no_mark(tmp_path, page, show):
    detections(tmp_path / "out", 3)
    show("out")
    press(page, "r", "r", "r", "w")
    assert column(page, "mark") == ["right"] * 3 and "has ended" in page.inner_text("#message")
    page.dblclick("#undo")
    assert column(page, "mark") == ["right", "right", ""]
    save_marks(page, tmp_path / "marks.csv")
    assert page.evaluate("document.activeElement.id") == "list"
