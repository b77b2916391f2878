import numpy as np
import pytest
from sklearn.metrics import f1_score, matthews_corrcoef

from causalbert.core.errors import InputError
from causalbert.finetune.critical_errors.data import Data, pair_in_name
from causalbert.finetune.critical_errors.metrics import best_threshold, score
from causalbert.finetune.critical_errors.predictions import require_plain_ids
from causalbert.finetune.critical_errors.scoring import score_predictions
from causalbert.finetune.critical_errors.segments import Part
from causalbert.finetune.critical_errors.settings import DataSettings, ScoreSettings

OFFICIAL = '7\t"He said ""no""."\tEr sagte ja .\t[1, 3, 1]\tERR\n3\tNA\tNA\t[2, 0, 1]\tNOT\n'


def written(path, text):
    path.write_bytes(text.encode())
    return path


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("official.tsv", OFFICIAL),
        ("windows.tsv", "\ufeff" + OFFICIAL.replace("\n", "\t\r\n\r\n")),
        ("titled.tsv", f"WMT21 en-de\t\t\t\t\n\nExported on 5 May\n{OFFICIAL}"),
        ("typed.tsv", OFFICIAL.replace("ERR", "ＥＲＲ").replace("NOT", " not")),
        ("headed.tsv", f"ID\tSource\tTranslation\tScores\tLabel\n{OFFICIAL}"),
        ("headed.txt", f"id\tsource\ttranslation\tscores\n{OFFICIAL}".replace("\tERR", "").replace("\tNOT", "")),
        ("unlabelled.csv", 'id;source;translation;scores\n7;"He said ""no"".";Er sagte ja .;1,3,1\n3;NA;NA;2,0,1\n'),
    ],
)
def test_the_same_segments_in_several_forms(name, text, tmp_path):
    part = Part.read(written(tmp_path / name, text), "en-de")
    assert list(part.rows) == ["7", "3"]
    assert part.texts("source") == ['He said "no".', "NA"]
    assert part.labels.tolist() == [True, False]
    assert part.soft_targets == pytest.approx([2 / 3, 1 / 3])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (OFFICIAL + "7\ta\tb\t[0]\tNOT\n", "line 3: the id '7' is also at .* line 1"),
        (OFFICIAL + "8\ta\tb\tNOT\n", "line 3: 4 tab-separated cells"),
        ("8 a b [0] NOT\n" + OFFICIAL, "line 1: there is no tab"),
        ("x,a,b\ny,a,b\n", "line 1: there is no tab"),
        (OFFICIAL + "A title\n" + OFFICIAL, "line 3: there is no tab"),
        (OFFICIAL + "8\ta\tb\t[0]\tBAD\n", "line 3: `label` is 'BAD'"),
        (OFFICIAL + "8\t\tb\t[0]\tNOT\n", "line 3: `source` must be some text"),
        ('1\t"open\tb\t[0]\tNOT\n2\tshut"\tb\t[1]\tERR\n', "line 1: a quote opens here"),
        ("1\ta\tb\n", "A blind file can only be predicted"),
        (OFFICIAL + "\ta\tb\t[0]\tNOT\n", "line 3: the id is empty"),
        ("\n", "has no rows"),
    ],
)
def test_a_fault_is_named_with_its_line(text, message, tmp_path):
    with pytest.raises(InputError, match=message):
        Part.read(written(tmp_path / "it.tsv", text), "en-de").labels.sum()


@pytest.mark.parametrize(
    ("kind", "cell", "message"),
    [("toxicity", "80", "from 0 to 1"), ("sentiment", "0,5", "decimal point"), ("entities", "[[0, 9, 1]]", "within")],
)
def test_a_users_own_column_is_checked(kind, cell, message, tmp_path):
    part = Part.read(written(tmp_path / "it.tsv", f"source\ttranslation\tSource {kind}\na\tb\t{cell}\n"), "en-de")
    with pytest.raises(InputError, match=f"line 2: .*{message}"):
        part.brought(kind, "source")


def test_a_files_name_gives_its_pair_and_part(tmp_path):
    names = {"enzh_majority_test_blind.tsv": "en-zh", "dev.de-fr.jsonl": "de-fr", "test.tsv": None, "my_mt.csv": None}
    names |= {"mt-en-de.dev.tsv": None, "ende.en-de.tsv": "en-de"}
    assert {name: pair_in_name(tmp_path / name) for name in names} == names
    written(tmp_path / "train.tsv", OFFICIAL)
    with pytest.raises(InputError, match="add --pairs"):
        Data.read(DataSettings(data=tmp_path), ["train"])
    assert Data.read(DataSettings(data=tmp_path, pairs="de-fr"), ["train"]).pairs == ["de-fr"]
    with pytest.raises(InputError, match="no dev file for de-fr"):
        Data.read(DataSettings(data=tmp_path, pairs="de-fr"), ["train", "dev"])


def test_scores_and_thresholds_are_scikit_learns():
    random = np.random.default_rng(0)
    gold = random.random(400) < 0.2
    logits = (gold + random.normal(size=400)).round(1)
    scores = score(gold, logits > 0.5)
    assert scores.mcc == pytest.approx(matthews_corrcoef(gold, logits > 0.5))
    assert [scores.f1_not, scores.f1_err] == pytest.approx(f1_score(gold, logits > 0.5, average=None))
    assert np.diff(scores.interval) / 2 == pytest.approx(1.96 / 400**0.5, rel=0.2)
    best = max(matthews_corrcoef(gold, logits > cut) for cut in set(logits))
    assert matthews_corrcoef(gold, logits > best_threshold(gold, logits)) == pytest.approx(best)
    assert score(gold, np.zeros(400, bool)).mcc == 0


def test_score_joins_on_ids_and_refuses_a_mismatch(tmp_path):
    def scored(name, text):
        gold = written(tmp_path / "ende_dev.tsv", OFFICIAL)
        return score_predictions(ScoreSettings(predictions=written(tmp_path / name, text), gold=gold))

    assert scored("reversed.tsv", "3\tNOT\n7\tERR\n").mcc == 1
    assert scored("predictions.txt", "100\n25\nen-de\tmine\t3\tERR\nen-de\tmine\t7\tNOT\n").mcc == -1
    assert scored("numbers.jsonl", '{"id": 7, "label": 1}\n{"id": 3, "label": 0}\n').mcc == 1
    for text, message in {
        "7\tERR\n": "1 have no prediction, such as '3'",
        "7\tERR\n3\tNOT\n4\tNOT\n": "1 have no true label, such as '4'",
        "7\tERR\n7\tNOT\n": "is also at",
        "ERR\nNOT\n": "line 1: there is no tab between cells. Without a header, give id, label",
        "1\n1\nen-ja\tmine\t3\tERR\nen-ja\tmine\t7\tNOT\n": "is for en-ja",
    }.items():
        with pytest.raises(InputError, match=message):
            scored("wrong.tsv", text)


def test_an_id_that_is_a_formula_is_not_written_to_a_table(tmp_path):
    part = Part.read(written(tmp_path / "it.tsv", "-1\ta\tb\n=1+1\ta\tb\n"), "en-de")
    with pytest.raises(InputError, match=r"line 2: .*formula"):
        require_plain_ids(part)
