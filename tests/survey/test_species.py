import shutil
from pathlib import Path

import pytest
import soundfile

from aru.batch.run import redeploy
from aru.config import Config, StorageConfig
from aru.pipeline.loop import Detector
from tests.batch.test_batch import run
from tests.survey.test_activity import activity
from tests.testbed.loudness import Loudness, pcm16, tones
from tests.testbed.needs import ROOT
from tests.testbed.outputs import rows
from tests.testbed.simulated import SimulatedClock, SimulatedMicrophone, forest, record

CSV_HEADER = "Start (s),End (s),Scientific name,Common name,Confidence,File"
RAVEN_START = "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)"
RAVEN_HEADER = f"{RAVEN_START}\tCommon Name\tSpecies Code\tConfidence\tBegin Path\tFile Offset (s)"
SITES = "north", "south"
# Two recorders on one schedule, so that their clips share this name. Each runs from 3.5 to 10.5 s.
CLIP = "2027-05-01/20270501_050003_20270501_050000"
EXPECTED = [
    ("north", "2027-05-01T05:00:06.500+01:00", "6.5", "9.5", "Eurasian Wren", "0.81"),
    ("south", "2027-05-01T05:00:09.500+01:00", "9.5", "10.5", "Tawny Owl", "0.4"),
]


def detect(**settings):
    run(paths=sorted(Path().glob("*/2027*.wav")), detector=Detector(Loudness()), zone="UTC+1", **settings)


@pytest.fixture(autouse=True)
def survey(aru):
    for site, end_s in zip(SITES, (9, 8.9), strict=True):
        Path(site).mkdir()
        soundfile.write(f"{site}/20270501_050000.wav", pcm16(tones(14, [(5, end_s)])), 16_000)
    detect()


def write(tables):
    for name, lines in tables.items():
        Path("birdnet", name).parent.mkdir(parents=True, exist_ok=True)
        Path("birdnet", name).write_text("\n".join(lines) + "\n")


def joined():
    columns = "recorder", "timestamp", "start_s", "end_s", "common_name", "confidence"
    return sorted(tuple(map(row.get, columns)) for row in rows(Path("out/species.csv")))


def raven(*cells):
    return "\t".join(map(str, (1, "Spectrogram 1", 1, *cells[:2], 0, 8000, *cells[2:])))


NORTH, SOUTH = (f"/elsewhere/out/clips/{site}/{CLIP}.wav" for site in SITES)
WREN, OWL = "3.0,6.0,Troglodytes troglodytes,Eurasian\xa0Wren,0.8100", "6.0,7.0,Strix aluco,Tawny Owl,0.4000"
FORMATS = {
    "combined CSV": {"BirdNET_CombinedTable.csv": [CSV_HEADER, f"{WREN},{NORTH}", f"{OWL},{SOUTH}"]},
    "combined Raven, from Windows": {
        "BirdNET_SelectionTable.txt": [
            RAVEN_HEADER,
            raven(3, 6, "Eurasian Wren", "winwre4", 0.81, "D:" + NORTH.replace("/", "\\"), 3),
            raven(13, 14, "Tawny Owl", "tawowl1", 0.4, "D:" + SOUTH.replace("/", "\\").upper(), 6),
        ]
    },
    "old Raven for each file": {
        f"{site}/{CLIP}.BirdNET.selection.table.txt": [
            f"{RAVEN_START}\tSpecies Code\tCommon Name\tConfidence",
            raven(*cells),
        ]
        for site, cells in zip(
            SITES,
            [(3, 6, "winwre4", "Eurasian Wren", 0.81), (6, 9, "tawowl1", "Tawny Owl", 0.4)],
            strict=True,
        )
    },
    "old CSV for each file": {
        f"{site}/{CLIP}.BirdNET.results.csv": [CSV_HEADER.removesuffix(",File"), line]
        for site, line in zip(SITES, (WREN, OWL), strict=True)
    },
}


@pytest.mark.parametrize("name", FORMATS)
def test_each_format_gives_the_recorder_and_the_true_time(aru, name):
    write(FORMATS[name])
    status, out, notices = aru("species", "out", "birdnet")
    assert (status, notices, joined()) == (0, "", EXPECTED)
    assert out.startswith("Rows joined: 2. Species: 2.")


def test_neither_several_formats_nor_a_second_run_doubles_a_row(aru):
    for tables in FORMATS.values():
        write(tables)
    write(
        {"BirdNET_analysis_params.csv": ["Segment length", "3.0"], "BirdNET_SelectionTable.list.txt": [NORTH]}
    )
    for _ in range(2):
        assert (aru("species", "out", "birdnet")[2], joined()) == ("", EXPECTED)
    assert [row["scientific_name"] for row in rows(Path("out/species.csv"))][1] == "Strix aluco"
    assert not Path("out/set-aside").exists()


def test_sites_can_be_joined_in_turn_and_a_newer_result_replaces_the_older(aru):
    write({"north.csv": [CSV_HEADER, f"{WREN},{NORTH}"], "south.csv": [CSV_HEADER, f"{OWL},{SOUTH}"]})
    aru("species", "out", "birdnet/north.csv")
    # Nobody has listened for wrens in the south, which is not the same as hearing none.
    assert [row["species_s:Eurasian Wren"] for row in activity(aru, "out")[0]] == ["3.0", ""]
    aru("species", "out", "birdnet/south.csv")
    assert joined() == EXPECTED
    table, _ = activity(aru, "out")
    assert [(row["species_s:Eurasian Wren"], row["species_s:Tawny Owl"]) for row in table] == [
        ("3.0", "0.0"),
        ("0.0", "1.0"),
    ]
    write({"again.txt": [RAVEN_HEADER, raven(0, 3, "nocall", "nocall", 1.0, NORTH, 0)]})
    aru("species", "out", "birdnet/again.txt")
    assert joined() == EXPECTED[1:]
    assert [row["species_s:Tawny Owl"] for row in activity(aru, "out")[0]] == ["0.0", "1.0"]


def test_a_table_of_the_same_name_replaces_the_older_only_if_they_share_a_clip(aru):
    wren, owl = f"{WREN},{NORTH}", f"{OWL},{SOUTH}"
    for lines, count in ([wren], 1), ([owl], 2), ([wren], 1):
        write({"BirdNET_CombinedTable.csv": [CSV_HEADER, *lines]})
        aru("species", "out", "birdnet")
        assert joined() == EXPECTED[:count]


def test_rows_that_match_no_clip_are_counted_and_named(aru):
    east, bare = NORTH.replace("north", "east"), Path(NORTH).name
    lines = [f"{WREN},{each}" for each in (NORTH, east, "card/a.wav", bare)]
    write({"all.csv": [CSV_HEADER, *lines, f"9,12,Strix aluco,Tawny Owl,0.4,{NORTH}"], "notes.txt": ["Rain"]})
    status, _, notices = aru("species", "out", "birdnet")
    assert (status, joined()) == (0, EXPECTED[:1])
    assert f"match no clip: 2. The first: birdnet/all.csv, line 3: {east[:-4]}" in notices
    for notice in "several folders: 1.", "has ended: 1.", "in UTF-8: 1. The first: birdnet/notes.txt":
        assert notice in notices


def test_species_follow_new_deployments_and_outlast_scoring_again(aru):
    write(FORMATS["combined CSV"])
    aru("species", "out", "birdnet")
    Path("places.csv").write_text("folder,site,clock_offset_s\nnorth,=Étang,60\nsouth,Wood,0\n")
    redeploy(Path("out"), Path("places.csv"))
    detect(audit_share=1)
    wren, _ = rows(Path("out/species.csv"))
    assert (wren["site"], wren["timestamp"]) == ("'=Étang", "2027-05-01T04:59:06.500+01:00")
    assert activity(aru, "out")[0][0]["species_s:Eurasian Wren"] == "3.0"


def test_a_species_in_an_audit_clip_is_listed_and_not_counted(aru):
    detect(audit_share=1)
    clip = next(Path("out/clips/north").rglob("*050000_audit.wav"))
    write({"all.csv": [CSV_HEADER, f"0,3,Strix aluco,Tawny Owl,0.5,{clip}"]})
    aru("species", "out", "birdnet")
    assert [row["is_audit"] for row in rows(Path("out/species.csv"))] == ["1"]
    assert "species_s:Tawny Owl" not in activity(aru, "out")[0][0]


def test_a_microphones_species_take_the_time_of_their_clip(aru):
    microphone = SimulatedMicrophone(SimulatedClock(), forest([20], unplugged_s=(2, 10)))
    record(Config(storage=StorageConfig("live")), microphone, 25)
    [row] = rows(Path("live"))
    write({"all.csv": [CSV_HEADER, f"0,3,Strix aluco,Tawny Owl,0.5,{row['clip']}"]})
    aru("species", "live", "birdnet")
    assert [each["timestamp"] for each in rows(Path("live/species.csv"))] == [row["timestamp"]]


def test_a_folder_of_the_first_release_takes_species(aru):
    shutil.copytree(ROOT / "tests/released/0.1.0/folders/files", "old")
    [row] = rows(Path("old"))
    write({"all.csv": [CSV_HEADER, f"0,3,Strix aluco,Tawny Owl,0.5,old/{row['clip']}"]})
    assert aru("species", "old", "birdnet")[0] == 0
    assert [(each["site"], each["end_s"]) for each in rows(Path("old/species.csv"))] == [("Étang", "2.5")]


@pytest.mark.parametrize(
    "lines, message",
    [
        (["0\t3\tWren\t0.5"], "must be BirdNET-Analyzer's Raven table or CSV"),
        ([CSV_HEADER, f"{WREN},card/20270501_050000.wav"], "No row of the results names one of these clips"),
        ([CSV_HEADER, f"0,3,Strix aluco,Tawny Owl,81,{NORTH}"], "line 2: Confidence is '81'"),
        (
            [
                f"{RAVEN_START}\tCommon Name\tConfidence\tBegin Path",
                *(raven(at_s, at_s + 3, "Wren", 0.5, clip) for at_s, clip in ((0, NORTH), (7, SOUTH))),
            ],
            "has no File Offset (s)",
        ),
    ],
)
def test_a_bad_table_is_refused_and_changes_nothing(aru, lines, message):
    write(FORMATS["combined CSV"])
    aru("species", "out", "birdnet")
    write({"BirdNET_CombinedTable.csv": lines})
    assert message in aru("species", "out", "birdnet/BirdNET_CombinedTable.csv")[0]
    assert joined() == EXPECTED


def test_a_clip_that_is_too_short_for_birdnet_is_named(aru):
    soundfile.write("north/20270501_060000.wav", pcm16(tones(0.8, [(0, 0.8)])), 16_000)
    detect()
    write(FORMATS["combined CSV"])
    assert (
        "passes over: 1. The first: clips/north/2027-05-01/20270501_06" in aru("species", "out", "birdnet")[2]
    )


def test_a_species_is_absent_only_where_birdnet_is_known_to_have_listened(aru):
    def add(*names):
        for name in names:
            soundfile.write(
                f"north/2027{name}0000.wav", pcm16(tones(9, [(5, 6)] * (name[-1] != "9"))), 16_000
            )
        detect()

    add("0501_06", "0501_07", "0501_08", "0501_09", "0701_05")
    clips = sorted(Path("out/clips/north").rglob("*.wav"))
    write({"all.csv": [CSV_HEADER, *(f"0,3,Strix aluco,Owl,0.5,{clips[at]}" for at in (0, 2, 4))]})
    aru("species", "out", "birdnet")
    add("0601_05", "0601_09")
    owl_s = [row["species_s:Owl"] for row in activity(aru, "out")[0] if row["site"] == "north"]
    assert owl_s == ["3.0", "0.0", "3.0", "", "0.0", "", "", "3.0"]


def test_birdnet_leaves_its_commas_unquoted(aru):
    lines = [f"{WREN},/Wood, north{NORTH},51.5", f"6.0,7.0,Strix aluco,Owl, Tawny,0.4000,{SOUTH},51.5"]
    write({"all.csv": [f"{CSV_HEADER},lat", *lines]})
    assert aru("species", "out", "birdnet")[0] == 0
    assert [row[4] for row in joined()] == ["Eurasian Wren", "Owl, Tawny"]
