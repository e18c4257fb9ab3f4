import pytest
import soundfile

from aru.errors import AruError
from tests.testbed.figures import (
    NOISE_CLASSES,
    all_figures,
    figures_at,
    figures_table,
    score_test_sets,
    trade_off_table,
)
from tests.testbed.loudness import Loudness, tones
from tests.testbed.worldwide import score_world_sets


@pytest.fixture
def miniature(tmp_path):
    def folder(name, tables, sounds):
        (tmp_path / name).mkdir()
        for file, text in tables.items():
            (tmp_path / name / file).write_text(text)
        for file, sound in sounds.items():
            soundfile.write(tmp_path / name / f"{file}.wav", sound, 16_000)

    loud, quiet, header = tones(3, [(0, 3)]), tones(1, []), "path,hasbird,label,split\n"
    nips4b = {
        "nips4b_birdchallenge_espece_list.csv": "class name,type\nwren,bird",
        "annotation_train001.csv": "1.1,0.2,wren\n6.1,0.2,wren",
    }
    folder("nips4b", nips4b, {"nips4b_birds_trainfile001": tones(8, [(1.1, 1.3)])})
    folder("dcase_bad", {"labels.csv": "itemid,hasbird\na,1\nb,0"}, {"a": loud, "b": quiet})
    rows = "".join(f"{label}.wav,0,{label},test\n" for label in NOISE_CLASSES)
    folder("esc50", {"clips.csv": header + rows}, dict.fromkeys(NOISE_CLASSES, quiet))
    rows = "a.wav,0,rain,test\nb.wav,0,wind,train\nc.wav,0,boat,test"
    folder("other", {"clips.csv": header + rows}, dict.fromkeys("abc", loud))
    rows = "a.wav,0,0.5,owl,0\na.wav,2.5,5.5,owl,0\na.wav,0,3,wren,1\na.wav,1,4,wren,1"
    marked = {"a": tones(8, [(1.1, 1.3)])}
    folder("world", {"calls.csv": "path,start_s,end_s,label,songbird\n" + rows}, marked)
    folder("soundscapes", {"calls.csv": "path,start_s,end_s,label\na.wav,7,8,owl"}, marked)
    rows = "a.wav,0,cicadas,test\nb.wav,0,water,test"
    folder("wild", {"clips.csv": header + rows}, {"a": tones(50.5, [(1.1, 1.3)]), "b": loud})
    rows = "".join(f"anas_platyrhynchos.wav,{start},{start + 0.2},POS\n" for start in (1, 2, 4, 5, 6, 7))
    tasks = {"anas_platyrhynchos.csv": "Audiofilename,Starttime,Endtime,Q\n" + rows}
    folder("fewshot", tasks, {"anas_platyrhynchos": marked["a"]})
    rows = "a.wav,0,frog,test\nb.wav,0,frog,test\nc.wav,0,mammal,test"
    folder("animals", {"clips.csv": header + rows}, {"a": loud, "b": quiet, "c": loud})
    rows = "a.wav,1,call,test\nb.wav,1,call,test\nc.wav,0,noise,test"
    call, hush = tones(0.25, [(0.1, 0.15)]), tones(0.25, [])
    folder("night", {"clips.csv": header + rows}, {"a": call, "b": hush, "c": hush})
    return tmp_path


def test_the_figures_follow_their_definitions(miniature):
    sets = score_test_sets(Loudness(), miniature)
    figures = figures_at(sets, 0.25)
    assert (figures.nips4b_recall, figures.nips4b_calls_kept, figures.dcase_auc) == (0.5, 0.5, 1)
    assert figures.noise_flagged_by_class == dict.fromkeys(NOISE_CLASSES, 0) | {"rain": 5 / 6}
    assert figures.noise_flagged == pytest.approx(5 / 6 / 19)
    world = score_world_sets(Loudness(), miniature)
    named = all_figures(sets, world, 0.25)
    # The one call keeps the first 3 s. Water has too few windows to count.
    assert (named["Soundscape calls kept"], named["Soundscape audio kept"]) == (0, 3 / 8)
    assert named["Mallard calls kept"] == 2 / 6
    assert (named["Night calls kept"], named["Night noises kept"], named["Frogs flagged"]) == (0.5, 0, 0.5)
    assert "| Flagged: rain | 0.833 |" in figures_table({"loudness": named})
    assert "| 0.25 | 0.750 | 0.500 | 0.500 | 0.500 | 0.044 | 0.020 |" in trade_off_table(sets, world, 0.25)


def test_a_missing_noise_class_is_not_averaged_away(miniature):
    table = miniature / "esc50/clips.csv"
    table.write_text(table.read_text().replace("frog,test", "frog,train"))
    with pytest.raises(AruError, match="no test clips of frog"):
        score_test_sets(Loudness(), miniature)
