import logging

import pytest

from aru.errors import AruError
from aru.labels.collection import read_labelled
from aru.labels.kinds import sound_kind_of
from aru.labels.timed import read_examples

# Start, scientific name, common name in German, and code. The last name is in none of BirdNET's lists.
HEARD = [
    (0.0, "Turdus merula", "Amsel", "eurbla"),
    (3.0, "Human vocal", "Mensch Stimme", "humvoc"),
    (6.0, "Pseudacris crucifer", "Frühlingspfeifer", "t-11049240"),
]
RAVEN = (
    "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)\tCommon Name\t"
    "Species Code\tConfidence\tBegin Path\tFile Offset (s)\n",
    "1\tSpectrogram 1\t1\t{0}\t{end}\t0\t15000\t{2}\t{3}\t0.8123\told/a.1.wav\t{0}\n",
)
TABLES = {
    "selection.table.txt": RAVEN,
    "results.txt": ("", "{0}\t{end}\t{1}, {2}\t0.8123\n"),
    "results.csv": (
        "Start (s),End (s),Scientific name,Common name,Confidence,File\n",
        "{0},{end},{1},{2},0.8123,D:\\card\\a.1.wav\n",
    ),
    "results.kaleidoscope.csv": (
        "INDIR,FOLDER,IN FILE,OFFSET,DURATION,scientific_name,common_name,confidence,lat,lon,week,overlap,"
        "sensitivity\n",
        "/media,card,a.1.wav,{0},3.0,{1},{2},0.8123,-1.0000,-1.0000,-1,0,1.0\n",
    ),
}


def analysed(folder, ending, heard=HEARD):
    header, row = TABLES[ending]
    folder.mkdir(exist_ok=True)
    (folder / "a.1.wav").touch()
    table = folder / f"a.1.BirdNET.{ending}"
    table.write_text(header + "".join(row.format(*each, end=each[0] + 3) for each in heard), "utf-8")
    return table


def kinds(folder):
    (recording,) = read_labelled([folder])
    return [event.kind for event in recording.events]


@pytest.mark.parametrize("ending", TABLES)
def test_each_table_is_found_beside_its_recording(tmp_path, ending, caplog):
    caplog.set_level(logging.INFO)
    table = analysed(tmp_path, ending)
    (tmp_path / "BirdNET_analysis_params.csv").write_text("Segment length,Sample rate\n3.0,48000\n")
    (recording,) = read_labelled([tmp_path])
    assert recording.path == tmp_path / "a.1.wav"
    assert [(each.start_s, each.end_s, each.kind) for each in recording.events] == [
        (0, 3, "bird"),
        (3, 6, "other"),
        (6, 9, "other"),
    ]
    assert recording.events[0].label == ("Turdus merula, Amsel" if ending == "results.txt" else "Amsel")
    assert read_examples(table, recording.path) == list(recording.events)
    assert "Mensch Stimme' (1)" in caplog.text
    assert "Amsel" not in caplog.text


@pytest.mark.parametrize("ending", TABLES)
def test_a_table_of_nothing_means_no_bird(tmp_path, ending):
    analysed(tmp_path, ending, [])
    (tmp_path / "BirdNET_CombinedTable.csv").write_text(TABLES["results.csv"][0])
    assert kinds(tmp_path) == []


def test_a_combined_table_labels_each_of_its_files(tmp_path):
    rows = "0,3,Strix aluco,Tawny Owl,0.9,/card/a.wav\n3,6,Gun,Gun,0.9,/card/b.wav\n"
    (tmp_path / "BirdNET_CombinedTable.csv").write_text(TABLES["results.csv"][0] + rows)
    for name in "ab":
        (tmp_path / f"{name}.wav").touch()
    assert [(each.path.stem, each.has_bird) for each in read_labelled([tmp_path])] == [
        ("a", True),
        ("b", False),
    ]


@pytest.mark.parametrize("ending", TABLES)
def test_the_user_has_the_last_word_and_the_nearest_table_counts(tmp_path, ending):
    analysed(tmp_path / "card", ending)
    (tmp_path / "label-kinds.csv").write_text("Label;Kind\nAMSEL;Not bird\nMensch Stimme;bird\n")
    (tmp_path / "card/label-kinds.csv").write_text("label,kind\nMensch Stimme,unknown\n")
    assert kinds(tmp_path / "card") == ["other", "unknown", "other"]


def test_one_sound_of_a_list_can_be_overruled(tmp_path):
    (tmp_path / "a.wav").touch()
    (tmp_path / "a.txt").write_text("0\t1\tPumpe + rain\n1\t2\tPumpe + wren\n")
    (tmp_path / "label-kinds.csv").write_text("label,kind\npumpe,no bird\n")
    assert kinds(tmp_path) == ["other", "bird"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Amsel,bird\n", "label-kinds.csv has no header row"),
        ("label,kind\n,not bird\n", "line 2: there is a kind but no label"),
        ("label,kind\nAmsel,brid\n", "line 2: kind is 'brid'"),
        ("label,kind\nAmsel,bird\namsel,unknown\n", "line 3: 'amsel' has another kind"),
    ],
)
def test_a_bad_overruling_table_gets_its_cause(tmp_path, text, message):
    analysed(tmp_path, "results.csv")
    (tmp_path / "label-kinds.csv").write_text(text)
    with pytest.raises(AruError, match=message):
        kinds(tmp_path)


@pytest.mark.parametrize(
    ("kind", "labels"),
    [
        ("other", ["Human vocal", "Human non-vocal", "Gun", "Power tools", "Environmental", "Fireworks"]),
        ("other", ["Gray Wolf", "Spring Peeper", "Say's Trig", "Greater Angle-wing", "Gryllus assimilis"]),
        ("other", ["Canis lupus_Gray Wolf", "Apis mellifera, Honey Bee", "humwhi", "Feuerwerk", "Собака"]),
        ("bird", ["Killdeer", "Frogmouth", "Grasshopper Warbler", "Cattle Egret", "Cicadabird", "cicada1"]),
        ("bird", ["Squirrel Cuckoo", "Viréo de Bell", "Papa-mosquitos", "pies", "Gray Wolf, Barred Owl"]),
    ],
)
def test_birdnets_classes(kind, labels):
    assert {label: sound_kind_of(label) for label in labels} == dict.fromkeys(labels, kind)
