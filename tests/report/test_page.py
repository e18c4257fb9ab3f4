import base64
import io
import json
import shutil
from datetime import timedelta
from pathlib import Path

import numpy as np
import pytest
import soundfile
from PIL import Image
from playwright.sync_api import expect

from aru.audio import demo
from aru.labels.collection import read_labelled
from aru.labels.recording import BIRD
from aru.training.clips import load_clips
from aru.training.prominence import LABEL_FRAMES_PER_S
from tests.batch.test_batch import run
from tests.report.test_season import audiomoth
from tests.survey.test_activity import activity, cells, detect
from tests.testbed.browser import column, press, save_marks, wait_for_sound
from tests.testbed.loudness import tones
from tests.testbed.made_up_results import DAWN, Results, whistle


def pointed_at(page, hour):
    page.hover("#chart", position={"x": 60, "y": 40 + (hour + 0.5) * 7})
    return page.get_attribute("#chart", "title")


def test_a_clip_says_how_much_of_it_was_muted(tmp_path, page, show):
    results = Results(tmp_path / "out")
    results.detect(score=0.9, muted_s=1.5)
    results.detect(score=0.8)
    show("out")
    assert page.inner_text("#origin").endswith("1.5 s muted as speech")
    page.keyboard.press("ArrowRight")
    assert page.inner_text("#origin").endswith("13.0 s")


def test_filters_sorting_and_activity(tmp_path, page, show):
    wood, marsh = Results(tmp_path / "a", "wood", "pi-1"), Results(tmp_path / "b", "marsh", "pi-2")
    wood.listen(DAWN, 30)
    marsh.listen(DAWN, 30, clock="unverified")
    wood.detect(score=0.6)
    wood.detect(DAWN + timedelta(minutes=5), 0.7, "owl")
    wood.detect(score=0.1, label="audit")
    marsh.detect(DAWN + timedelta(days=1, hours=18.9), 0.9)
    marsh.detect(score=0.8, clock="unverified")
    marsh.detect(None, 0.5, file="x.wav", sound=False)
    show("a", "b")
    assert column(page, "score") == ["0.90", "0.80", "0.70", "0.60", "0.50", "0.10"]
    assert column(page, "time")[:2] == ["2027-05-02 23:54:00", "2027-05-01 05:00:00 unverified"]
    assert column(page, "recorder")[1:3] == ["pi-2", "pi-1"]
    assert page.inner_text("#total-detections b") == "5"
    note = page.inner_text("#activity-note")
    assert "1 undated, 1 unverified, 1 audit, 1 with no record of the time heard" in note
    assert "length less the padding: 2." in note
    assert pointed_at(page, 5) == "2027-05-01 5:00: birds or owl in 0.2% of 30 min heard"
    page.check("#with-unverified")
    assert pointed_at(page, 5) == "2027-05-01 5:00: birds or owl in 0.1% of 60 min heard"

    for name, value, scores in [
        ("site", "wood", ["0.70", "0.60", "0.10"]),
        ("recorder", "pi-2", ["0.90", "0.80", "0.50"]),
        ("label", "owl", ["0.70"]),
        ("minScore", "0.8", ["0.90", "0.80"]),
        ("maxScore", "0.5", ["0.50", "0.10"]),
        ("firstDay", "2027-05-02", ["0.90"]),
        ("lastDay", "2027-04-30", []),
    ]:
        (page.select_option if name in ("site", "recorder", "label") else page.fill)(f"[name={name}]", value)
        assert column(page, "score") == scores
        page.click("[type=reset]")
        expect(page.locator("#rows tr")).to_have_count(6)
    for name, first, last in ("site", "marsh", "wood"), ("label", "audit", "owl"), ("score", "0.90", "0.10"):
        page.click(f"[data-sort={name}]")
        assert column(page, name)[::5] == [first, last]
    for _ in range(2):
        page.click("[data-sort=time]")
        assert column(page, "time")[-1].startswith("No date")
    assert column(page, "score")[0] == "0.90"
    press(page, "End", "r")
    assert "no clip" in page.inner_text("#why")
    assert page.inner_text("#tally") == "0 marked"


def test_the_chart_shows_the_share_that_aru_activity_gives_with_the_sun(aru, page, show):
    # All song at dawn, in one clip. At noon a third is song, in two.
    sounds = {"20270621_060000": tones(6, [(0, 6)]), "20270621_120000": tones(12, [(2.1, 3), (9.1, 10)])}
    detect(sounds, "51.5074,-0.1278,Europe/London")
    assert cells(activity(aru, "out")[0], "heard_s", "bird_s") == [("6.0", "6.0"), ("12.0", "4.0")]
    show("out")
    assert pointed_at(page, 6) == "2027-06-21 6:00: birds in 100% of 6 s heard"
    assert pointed_at(page, 12) == "2027-06-21 12:00: birds in 33% of 12 s heard"
    assert pointed_at(page, 13) == "2027-06-21 13:00: not heard"
    assert pointed_at(page, -2) == "2027-06-21: birds in 56% of 18 s heard, sunrise 04:43, sunset 21:21"
    pixel = "(y) => [...document.getElementById('chart').getContext('2d').getImageData(60, y, 1, 1).data]"
    sunrise, dawn, noon = (page.evaluate(pixel, int(40 + 7 * hour)) for hour in (4.65, 6.5, 12.5))
    assert sunrise == [224, 148, 0, 255] and sum(dawn) < sum(noon)


def test_marks_outlast_a_copied_card_a_rerun_and_deployments(tmp_path, page, show):
    card = [
        audiomoth(tmp_path / f"card/{hour}.WAV", 1, DAWN + timedelta(hours=hour), hour) for hour in range(3)
    ]
    run("out", card)
    show("out")
    press(page, "r", "w", "r")
    save_marks(page, tmp_path / "marks.csv")
    copies = sorted(Path(shutil.copytree("card", "copy")).iterdir())
    Path("places.csv").write_text(
        "serial,site,latitude,longitude,timezone\n0000000000000001,Étang,51.5,-1.25,UTC+3\n"
    )
    run("out", copies, audit_share=1, deployments=Path("places.csv"))
    page.evaluate("localStorage.clear()")
    show("out")
    page.set_input_files("#marks-file", tmp_path / "marks.csv")
    expect(page.locator("#tally")).to_have_text("3 marked")
    assert column(page, "site")[0] == "Étang" and "51.5, -1.25" in page.inner_text("#origin")
    assert min(column(page, "time")) == "2027-05-01 08:00:00"


def test_what_each_mark_says_about_birds(tmp_path, page, show):
    marks = [("bird", "r", True), ("bird", "w", False), ("audit", "r", True), ("audit", "w", False)]
    marks += [("owl", "r", True), ("owl", "w", None), ("owl", "n", False), ("tree frog", "r", None)]
    results = Results(tmp_path / "out")
    clips = [results.detect(label=label) for label, _, _ in marks]
    show("out")
    press(page, *(key for _, key, _ in marks))
    assert len(save_marks(page, tmp_path / "marks.csv")) == len(marks)
    recordings = {each.path: each for each in read_labelled([tmp_path / "marks.csv"])}
    has_bird = [recordings[clip].has_bird if clip in recordings else None for clip in clips]
    assert has_bird == [expected for _, _, expected in marks]
    (clip,) = load_clips([recordings[clips[0]]])
    bird_s = np.flatnonzero(clip.truth == BIRD) / LABEL_FRAMES_PER_S
    assert 0.9 < bird_s.min() < bird_s.max() < 2.1


def test_from_a_card_that_moves_to_a_trained_model(tmp_path, page, aru):
    card = tmp_path / "card"
    card.mkdir()
    soundfile.write(card / "20270501_050000.wav", demo.soundscape(), demo.DEMO_RATE_HZ)
    assert aru("detect", card, "--out", card / "out")[0] == aru("report", card / "out")[0] == 0
    moved = card.rename(tmp_path / "carte d'été #2 + 100%")
    page.goto((moved / "out/report/index.html").as_uri())
    assert page.inner_text("#total-heard b") == "60 s"
    assert "of 3.8 MB" in page.inner_text("#total-saved")
    press(page, " ")
    wait_for_sound(page)
    assert page.evaluate("document.getElementById('picture').naturalWidth")
    press(page, "r", "r", "w")
    table = tmp_path / "Downloads/aru-marks.csv"
    save_marks(page, table)

    status, out, _ = aru("evaluate", table, "--json")
    assert (status, json.loads(out)["clips"]["bird"], json.loads(out)["clips"]["no_bird"]) == (0, 2, 1)
    status, out, _ = aru("train", table, "--model", "forest", "--steps", 30, "--out", "site.aru")
    assert status == 0
    assert "on 3 recordings" in out


def test_awkward_names_stay_text(tmp_path, page, show):
    awkward = "=1+1,\"a\";'b'</script><script>throw 1</script><img src=x onerror=alert(1)>"
    results = Results(tmp_path / '=a\t"<b>', awkward, "@pi")
    clip = results.detect(label=awkward, file=awkward + ".wav")
    with (results.path / "detections.csv").open("a") as table:
        table.write(
            '"=\tb.wav",0,3,,"\t=a\tb",0.6,clips/2027-05-01/0.wav,,,1,,,,0\n<img src=x>,<img src=x>\n'
        )
    show(results.path, "--out", "report")
    assert column(page, "site")[0] == column(page, "label")[0] == awkward
    assert awkward in page.inner_text("#effort")
    assert page.locator("script, img[src=x]").count() == 2
    press(page, "r", "r")
    first, second = save_marks(page, tmp_path / "marks.csv")
    assert (first["site"], first["detected"], second["label"]) == ("'" + awkward, "'" + awkward, r"\t=a\tb")
    assert not any(cell.strip().startswith(tuple("=+-@")) for row in (first, second) for cell in row.values())
    assert [each.path for each in read_labelled([tmp_path / "marks.csv"])] == [clip]


def test_every_kind_of_clip_plays(tmp_path, page, show):
    results = Results(tmp_path / "out")
    kinds = [{"subtype": subtype} for subtype in ("DOUBLE", "PCM_U8", "PCM_24", "PCM_32", "FLOAT")]
    kinds += [{"suffix": "flac"}, {"rate_hz": 384_000}, {"rate_hz": 2_000}]
    kinds += [{"sound": np.tile(whistle()[:, None], 40)}]
    for kind in kinds:
        results.detect(**kind)
    show("out")
    press(page, " ")
    for _ in kinds:
        wait_for_sound(page)
        press(page, "ArrowRight")
    shutil.rmtree("out/report")
    show("out", "--previews", 0)
    expect(page.locator("#unplayable")).to_be_visible()
    # The note comes late, when the mouse may be on its way to a button.
    assert page.locator("#unplayable").bounding_box()["y"] > page.locator("#undo").bounding_box()["y"]


def choose_by_listing(page, folder):
    page.evaluate("window.showDirectoryPicker = undefined")
    with page.expect_file_chooser() as chooser:
        page.click("#open")
    chooser.value.set_files(folder)


def choose_by_handle(page, folder):
    """No program can work the dialog, but a drop gives the same kind of handle."""
    page.evaluate("""() => {
        document.ondragenter = document.ondragover = () => false;
        document.ondrop = (event) => {
            event.preventDefault();
            const handle = event.dataTransfer.items[0].getAsFileSystemHandle();
            window.showDirectoryPicker = () => handle;
        };
    }""")
    tools = page.context.new_cdp_session(page)
    dragged = {"items": [], "files": [str(folder)], "dragOperationsMask": 1}
    for step in "dragEnter", "dragOver", "drop":
        tools.send("Input.dispatchDragEvent", {"type": step, "x": 50, "y": 50, "data": dragged})
    page.click("#open")


@pytest.mark.parametrize("choose", [choose_by_handle, choose_by_listing])
def test_the_page_draws_the_same_spectrogram_once_shown_the_folder(tmp_path, page, show, choose):
    results = Results(tmp_path / "card/out", channel=2)
    for score in 0.9, 0.8, 0.7:
        results.detect(score=score, sound=np.column_stack([whistle(), whistle(pitch_hz=6_000)]))
    show("card", "--previews", 2)
    assert len(list(Path("card/report/spectrograms").iterdir())) == 2
    in_advance = np.array(Image.open(Path("card/report", page.get_attribute("#picture", "src"))), float)
    press(page, "j")
    choose(page, tmp_path / "card")
    expect(page.locator("#no-picture")).to_be_hidden()
    content = base64.b64decode(page.get_attribute("#picture", "src").partition(",")[2])
    drawn = np.array(Image.open(io.BytesIO(content)).convert("L"), float)
    assert drawn.mean(axis=1).argmin() == in_advance.mean(axis=1).argmin() == len(drawn) // 2
    assert np.abs(drawn - in_advance).mean() < 3


def test_a_folder_with_no_detections(tmp_path, page, show):
    Results(tmp_path / "out", "wood", "pi").listen(DAWN, 10, "lost", "microphone")
    page.set_viewport_size({"width": 360, "height": 700})
    show("out")
    press(page, "r", "j", " ")
    assert page.inner_text("#position") == "No detections"
    assert "Never heard anything" in page.inner_text("#effort")
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_score_passes_the_filter_as_it_is_shown(tmp_path, page, show):
    Results(tmp_path / "out").detect(score=0.7996)
    show("out")
    page.fill("[name=minScore]", "0.8")
    assert column(page, "score") == ["0.80"]


def test_the_state_is_readable_in_a_narrow_window(tmp_path, page, show):
    Results(tmp_path / "out", "Wytham Great Wood", "24F3190361DA5F95").listen(DAWN, 5)
    page.set_viewport_size({"width": 700, "height": 800})
    show("out")
    assert page.evaluate("document.querySelector('#effort .state').getBoundingClientRect().right") < 700


def test_an_audits_window_plays_louder_in_a_loop_and_with_its_context(aru, page, show):
    soundfile.write("20270501_050000.wav", np.random.default_rng(0).normal(0, 0.002, 160_000), 16_000)
    assert (
        aru("detect", "20270501_050000.wav", "--out", "out")[0] == aru("audit", "out", "--clips", 2)[0] == 0
    )
    show("out")
    page.wait_for_function("document.getElementById('audio').duration === 3")
    assert all(abs(soundfile.read(path)[0]).max() > 0.8 for path in Path("out/report/.playable").iterdir())
    page.fill("#gain", "-20")
    page.check("#loop")
    assert page.evaluate("[audio.volume, audio.loop]") == [pytest.approx(0.1), True]
    page.uncheck("#context")
    press(page, " ")
    page.wait_for_function("document.getElementById('audio').currentTime >= 1")
