"""Whatever is done to a folder's files, its results stay whole and a recorder records."""

import codecs
import random
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

from aru.config import Config, StorageConfig
from aru.errors import AruError
from tests.batch.test_batch import PATHS, card, run  # noqa: F401
from tests.field.test_recorder import at
from tests.testbed.outputs import clips_in, query, rows
from tests.testbed.simulated import SimulatedClock, SimulatedMicrophone, forest, record

OUT = Path("out")
TABLE = OUT / "detections.csv"


def set_aside():
    return [path.read_bytes() for path in sorted(OUT.glob("set-aside/*/*"))]


def tables():
    return {path.name: path.read_bytes() for path in OUT.glob("*.csv")}


def listen(duration_s, sound_at=None):
    microphone = SimulatedMicrophone(SimulatedClock(), sound_at or forest([2]))
    record(Config(site="Étang", storage=StorageConfig("out")), microphone, duration_s)
    assert sorted(row["clip"] for row in rows(OUT)) == clips_in(OUT)


@pytest.mark.parametrize(
    ("harm", "is_an_edit"),
    [
        (lambda content: None, False),
        (lambda content: content.rstrip(), False),
        (lambda content: content[:100], False),
        (lambda content: content + bytes(2**18), False),
        (lambda content: content.decode("utf-8-sig").encode("cp1252"), True),
        (lambda content: content.replace(b",", b";").replace(b"\n", b"\r\n"), True),
        (lambda content: content.replace(b"=wren", b"robin"), True),
        (lambda content: content + b"my own row\n", True),
    ],
    ids=["deleted", "last line break", "cut short", "zeros", "ansi", "semicolons", "same size", "added"],
)
def test_a_harmed_table_is_written_afresh_and_only_an_edit_is_set_aside(caplog, harm, is_an_edit):
    run("fresh", site="Étang")
    run(paths=PATHS[:1], site="Étang")
    harmed = harm(TABLE.read_bytes())
    TABLE.unlink() if harmed is None else TABLE.write_bytes(harmed)
    assert [staged.job.path for staged in run(site="Étang")] == PATHS[1:]
    assert [row | {"run": "1"} for row in rows(OUT)] == rows(Path("fresh"))
    assert set_aside() == [harmed] * is_an_edit and ("Yours is" in caplog.text) == is_an_edit


def test_a_table_gains_the_mark_that_excel_needs_with_its_first_accent():
    run(paths=PATHS[:1])
    assert TABLE.read_bytes().startswith(b"file,")
    run(site="Białowieża")
    assert TABLE.read_bytes().startswith(codecs.BOM_UTF8 + b"file,") and not set_aside()
    table = pd.read_csv(TABLE)
    assert table.columns[0] == "file" and list(table.site.dropna()) == ["Białowieża"] * 2
    joined = "SELECT d.id, start_s, score, site FROM detections d JOIN recordings USING (recording)"
    assert list(table[["id", "start_s", "score", "site"]].fillna("").itertuples(index=False)) == query(
        OUT, joined
    )


def test_a_table_that_excel_has_locked_holds_up_nothing(monkeypatch, caplog):
    def refuse(path, *arguments, **options):
        if path == TABLE:
            raise PermissionError
        return real_open(path, *arguments, **options)

    run(paths=PATHS[:1])
    real_open = Path.open
    with monkeypatch.context() as locked:
        locked.setattr(Path, "open", refuse)
        run()
    assert caplog.text.count("is locked") == 1 and len(rows(OUT)) == 2
    assert not run() and len(rows(OUT)) == 4 and not set_aside()


def test_a_ledger_that_another_program_holds_is_not_taken_for_damaged(monkeypatch):
    run()
    connect = sqlite3.connect
    monkeypatch.setattr(sqlite3, "connect", lambda path: connect(path, timeout=0))
    with closing(connect(OUT / "ledger.sqlite")) as other:
        other.execute("BEGIN EXCLUSIVE")
        with pytest.raises(AruError, match="Close the program"):
            run()
    assert not run() and not set_aside()


def test_a_finished_ledger_is_one_plain_file():
    run()
    assert [path.name for path in OUT.glob("ledger*")] == ["ledger.sqlite"]
    assert query(OUT, "PRAGMA journal_mode") == [("delete",)]


@pytest.mark.parametrize("content", [None, b"", b"garbage" * 1_000])
def test_a_lost_ledger_is_built_again_to_the_letter(content):
    Path("places.csv").write_text(
        "folder,site,latitude,longitude,timezone,clock_offset_s\ncard,=Ö,1,2,UTC+2,7\n"
    )
    run(paths=PATHS[:1], deployments=Path("places.csv"))
    listen(65)
    before, ledger = tables(), OUT / "ledger.sqlite"
    ledger.unlink() if content is None else ledger.write_bytes(content)
    assert all(staged.is_known for staged in run(paths=PATHS[:1]))
    assert tables() == before and set_aside() == [content] * bool(content)
    run()
    assert rows(OUT)[-1]["site"] == "'=Ö"


def test_with_no_ledger_and_no_tables_the_clips_give_their_rows_back():
    run()
    listen(5)
    before = rows(OUT)
    for path in OUT / "ledger.sqlite", *OUT.glob("*.csv"):
        path.unlink()
    run(paths=[])
    assert sorted(map(str, rows(OUT))) == sorted(map(str, before))
    shutil.move("card", "moved")
    run(paths=sorted(Path("moved").iterdir()))
    assert sorted(row["clip"] for row in rows(OUT)) == clips_in(OUT)
    assert sorted(row["id"] for row in rows(OUT)) == sorted(row["id"] for row in before)


def test_an_older_ledger_that_is_put_back_loses_no_clips_row():
    listen(5)
    older = (OUT / "ledger.sqlite").read_bytes()
    listen(5)
    before = rows(OUT)
    (OUT / "ledger.sqlite").write_bytes(older)
    listen(5)
    assert rows(OUT)[:2] == before and rows(OUT)[2]["run"] == "3"


@pytest.mark.parametrize("name", ["effort.csv", "detections.csv", "ledger.sqlite"])
@pytest.mark.parametrize("is_copied", [True, False], ids=["replaced by a copy", "deleted"])
def test_logging_goes_on_when_a_file_is_taken_from_under_a_recorder(name, is_copied):
    def harm():
        (OUT / name).rename("taken")
        if is_copied:
            shutil.copyfile("taken", OUT / name)

    listen(130, at(70, harm, forest([5, 50, 100])))
    assert len(rows(OUT)) == 3
    # The ledger takes with it the minute that was still open, and the wait before the next try is lost.
    assert sum(float(row["heard_s"]) for row in rows(OUT / "effort.csv")) >= (
        115 if "ledger" in name else 130
    )


@pytest.mark.parametrize(
    "name",
    [
        "events.csv",
        "aru.json",
        "status.json",
        "runs/00001.json",
        "runs",
        "clips",
        "clips/Étang",
        ".aru-staging",
    ],
)
@pytest.mark.parametrize("loses_ledger", [False, True])
def test_a_recorder_records_with_garbage_in_place_of_anything(name, loses_ledger):
    listen(1)
    shutil.rmtree(OUT / name, ignore_errors=True)
    (OUT / name).parent.mkdir(exist_ok=True)
    (OUT / name).write_bytes(random.Random(0).randbytes(5_000))
    if loses_ledger:
        (OUT / "ledger.sqlite").unlink()
    listen(5)
    assert len(rows(OUT)) == 1 and "Listening" in str(rows(OUT / "events.csv")[1:])


def test_a_recorder_records_whichever_sector_of_its_ledger_is_lost():
    listen(65, forest(range(2, 60, 5)))
    shutil.move(OUT, "whole")
    content, chance = Path("whole/ledger.sqlite").read_bytes(), random.Random(0)
    for start in range(0, len(content), 512):
        shutil.rmtree(OUT, ignore_errors=True)
        shutil.copytree("whole", OUT)
        lost = chance.choice([bytes(512), chance.randbytes(512)])
        (OUT / "ledger.sqlite").write_bytes(content[:start] + lost + content[start + 512 :])
        listen(4)
        assert rows(OUT)[:-1] == rows(Path("whole")), start
