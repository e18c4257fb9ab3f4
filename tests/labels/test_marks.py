import pytest

from aru.errors import AruError
from aru.labels.collection import read_labelled
from aru.labels.marks import read_marks

CLIP = "clips/2027-05-01/a.wav"


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def marks(path, **sizes_by_card):
    rows = (f"1,E:/gone/{card}/out/{CLIP},{CLIP},{size}\n" for card, size in sizes_by_card.items())
    return write(path, "hasbird,path,clip,clip_bytes\n" + "".join(rows))


@pytest.mark.parametrize("place", ["", "north", "north/out", "north/out/report"])
def test_clips_that_moved_are_found_from_the_table(tmp_path, place):
    clip = write(tmp_path / "north/out" / CLIP, "123")
    assert [each.path for each in read_labelled([marks(tmp_path / place / "marks.csv", north=3)])] == [clip]


def test_a_namesake_on_another_card_is_not_the_clip(tmp_path, caplog):
    write(tmp_path / "out" / CLIP, "123")
    with pytest.raises(AruError, match=r"not there.*move the table"):
        read_labelled([marks(tmp_path / "marks.csv", south=4)])
    assert len(read_labelled([marks(tmp_path / "marks.csv", north=3, south=4)])) == 1
    assert "not there: 1, such as E:/gone/south" in caplog.text


WINDOWS = [f"w{number:014x}" for number in range(6)]


def test_answers_are_read_as_people_type_them(tmp_path):
    rows = [
        f"{key.upper()};{mark}" for key, mark in zip(WINDOWS, ["Yes", "0", "?", "", "NA", "1,0"], strict=True)
    ]
    table = write(tmp_path / "marks.csv", "\n".join(["May", "ID;Has bird", *rows, f"d{0:014};1", ";"]))
    assert {mark.id: mark.answer for mark in read_marks(table, True) if mark.detected == "drawn"} == {
        WINDOWS[0]: True,
        WINDOWS[1]: False,
        WINDOWS[2]: None,
        WINDOWS[5]: True,
    }


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (f"{WINDOWS[0]},1\n{WINDOWS[0]},0", "line 3: .* another mark in line 2"),
        (f"{WINDOWS[0]},wren", "line 2: hasbird is 'wren'"),
        ("7,1", "line 2: the id is '7'"),
    ],
)
def test_a_doubtful_answer_is_named(tmp_path, rows, message):
    with pytest.raises(AruError, match=message):
        read_marks(write(tmp_path / "marks.csv", f"id,hasbird\n{rows}"), only_ours=True)


@pytest.mark.parametrize("size", ['"1,200"', "1.200", "1\xa0200", "1200.0"])
def test_a_spreadsheet_may_respell_the_size(tmp_path, size):
    clip = write(tmp_path / "out" / CLIP, "x" * 1200)
    assert [each.path for each in read_labelled([marks(tmp_path / "marks.csv", north=size)])] == [clip]
