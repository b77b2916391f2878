import json
import random
import unicodedata

import pytest

from causalbert.core.errors import InputError, SettingsError
from causalbert.finetune.candidates import ROLES, read_candidates
from causalbert.finetune.encoding import CandidateEncoder
from causalbert.finetune.labels import read_labelled
from causalbert.finetune.splits import Splits, leaks_of
from causalbert.tokenizer.loading import Tokenizer

TEXT = "The rain stopped the train."
ROW = {"id": "7", "text": TEXT, "cause": [4, 8], "effect": [9, 16], "judgments": {"A": 1, "B": 0, "C": 1}}


def write(path, *rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def summary(path, columns=()):
    return [
        (one.candidate.id, one.candidate.content, one.judgments, one.label) for one in read_labelled([path], columns)
    ]


@pytest.mark.parametrize(
    ("table", "columns"),
    [
        (
            f"id,text,cause,effect,judgment:A,judgment:B,judgment:C,judgment:D\n"
            f'7,{TEXT},"[4, 8]",stopped,yes,FALSE,1.0,\n',
            [],
        ),
        (
            "id,text,cause,effect,annotator,judgment\n"
            + "".join(f"7,{TEXT},rain,stopped,{one}\n" for one in ("A,1", "B,0", "C,1")),
            [],
        ),
        (
            f"ID,Text,Cause predicate,Effect-predicate,Judgement:A,Judgement:B,Judgement:C,Judgement:D\n"
            f"7,{TEXT},rain,stopped,１,N,1.00,NA\n",
            [],
        ),
        (
            f"No,Sentence,cause,effect,R1,judgment:B,judgment:C\n7,{TEXT},rain,stopped,1,0,1\n",
            ["id=No", "text=Sentence", "judgment:A=R1"],
        ),
    ],
)
def test_tables_say_the_same_as_json_lines(table, columns, tmp_path):
    (tmp_path / "a.csv").write_text(table)
    assert summary(tmp_path / "a.csv", columns) == summary(write(tmp_path / "a.jsonl", ROW))


def test_the_label_is_the_strict_majority_unless_it_is_given(tmp_path):
    opinions = [
        {"votes": [2, 3]},
        {"votes": [3, 3]},
        {"judgments": {"A": 1, "B": 0, "C": None}},
        {"votes": [9, 1], "label": 1},
    ]
    found = read_labelled([write(tmp_path / "a.jsonl", *({"text": TEXT, **one} for one in opinions))], [])
    assert [one.label for one in found] == [1, 0, 0, 1]
    assert [one.is_tie for one in found] == [False, True, True, False]
    assert [one.label_overrules_majority for one in found] == [False, False, False, True]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"effect": [9, 28]}, r"`effect` is \[9, 28\], which lies outside its text of 27 characters"),
        ({"cause": [-1, 3]}, "outside its text"),
        ({"text": f" {TEXT}"}, "is ' rai'. Its text starts with a space"),
        ({"cause": [8, 4]}, "empty"),
        ({"cause": [4.5, 8]}, r"must be \[start, end\]"),
        ({"cause": "snow"}, "is not in its text"),
        ({"cause": "ain"}, "stands 2 times"),
        ({"cause": None}, "Both a cause and an effect"),
        ({"cause": [9, 16]}, "the same span"),
        ({"cause_argument": [0, 3]}, "either cause and effect"),
        ({"judgments": {"A": 2}}, "`judgment:A` is 2"),
        ({"judgments": None}, "no label, judgments or votes"),
        ({"id": "7"}, "id '7' is already used at .*line 1"),
        ({"id": 7.0}, "is already used"),
        ({"text": " "}, "must be some text"),
        ({"text": "a " * 50_001}, "100,002 characters, and the limit is 100,000"),
        ({"cause": "[" * 5000}, r"\[\.\.\., which is not in its text"),
        ({"text": "🌧 " + TEXT, "cause": [7, 11]}, "is 'ain ', and seems to count an emoji as two"),
        ({"text": "The\u0301 rain stopped it."}, "is ' rai', and seems to count a letter and its accent as one"),
        ({"judgments": None, "votes": [2**63, 1]}, "two counts up to"),
    ],
)
def test_a_bad_candidate_is_named_with_its_line(change, message, tmp_path):
    with pytest.raises(InputError, match=f"a.jsonl, line 2: .*{message}"):
        summary(write(tmp_path / "a.jsonl", ROW, ROW | {"id": "8"} | change))


def test_a_mapping_that_matches_nothing_is_refused(tmp_path):
    path = write(tmp_path / "a.jsonl", ROW)
    with pytest.raises(InputError, match="names `expert`, and no row"):
        summary(path, ["label=expert"])
    with pytest.raises(SettingsError, match="cannot map 'lable'"):
        summary(path, ["lable=id"])
    assert summary(
        write(tmp_path / "b.jsonl", {name.title(): value for name, value in ROW.items()}), ["text=Text"]
    ) == summary(path)


def test_labels_that_are_each_annotators_own_are_not_taken_for_the_final_one(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("id,text,annotator,label\n1,Rain.,A,0\n1,Rain.,B,1\n1,Rain.,C,1\n")
    with pytest.raises(InputError, match=r"line 3: .*--columns judgment=label"):
        summary(path)
    assert summary(path, ["judgment=label"])[0][2:] == ({"A": 0, "B": 1, "C": 1}, 1)


def test_offsets_in_a_table_are_never_shifted_unseen(tmp_path):
    path = tmp_path / "a.csv"
    path.write_bytes(b'text,cause,effect\r\n Rain fell,"[1, 5]","[6, 10]"\r\n"Rain\r\nfell.","[0, 4]",fell\r\n')
    assert [[one.text[slice(*span)] for span in one.spans.values()] for one in read_candidates(path)] == [
        ["Rain", "fell"]
    ] * 2
    path.write_bytes(b'text,cause,effect\r\n"Rain\r\nfell.","[0, 4]","[6, 10]"\r\n')
    with pytest.raises(InputError, match=r"line 2: .*CR LF"):
        list(read_candidates(path))


def test_na_in_an_optional_column_is_an_empty_cell(tmp_path):
    header = "text,cause_argument,cause_predicate,effect_predicate,group,votes,background,label\n"
    (tmp_path / "a.csv").write_text(header + "NASA failed and shut.,NA,failed,shut,NA,NA,NA,1\n")
    (candidate,) = read_candidates(tmp_path / "a.csv")
    assert candidate.spans == {"cause_predicate": (5, 11), "effect_predicate": (16, 20)}
    assert not candidate.row.values.keys() & {"group", "votes", "background"}


def test_two_spellings_of_one_column_are_refused(tmp_path):
    (tmp_path / "a.csv").write_text("text,judgment:A,judgement:A\nRain.,1,0\n")
    with pytest.raises(InputError, match=r"line 2: .* name the same field"):
        list(read_candidates(tmp_path / "a.csv"))


def test_a_missing_dev_is_split_off_by_group(tmp_path):
    write(tmp_path / "train.jsonl", *({"text": f"Text {n}.", "group": n // 4, "label": n % 2} for n in range(200)))
    splits = Splits.read(tmp_path, [])
    assert (len(splits.train), len(splits.scored["dev"]), splits.reported_part) == (180, 20, "dev")
    assert not {one.group for one in splits.train} & {one.group for one in splits.scored["dev"]}


def test_leaks_and_a_single_class_are_reported(tmp_path):
    write(tmp_path / "dev.jsonl", ROW)
    write(tmp_path / "train.jsonl", ROW)
    with pytest.raises(InputError, match="has the label 1"):
        Splits.read(tmp_path, [])
    write(tmp_path / "train.jsonl", ROW, {"text": "Other.", "label": 0})
    assert "1 of 1 dev candidates are also in train" in "".join(Splits.read(tmp_path, []).notes)
    (leak,) = leaks_of([Splits.read(tmp_path, [])])
    assert leak == "1 of 1 scored candidates are also in train, which flatters the scores."
    write(tmp_path / "test.json", ROW)
    assert "not read: test.json" in Splits.read(tmp_path, []).notes[0]


def roles_by_word(tokenizer, max_length, path, row):
    sequences, _ = CandidateEncoder(tokenizer, max_length).encode(
        list(read_candidates(write(path / "a.jsonl", row))), [[]]
    )
    ids, roles = sequences.per_token["ids"], sequences.per_token["roles"]
    assert (ids[0], ids[-1], roles[0], roles[-1]) == (tokenizer.cls_id, tokenizer.sep_id, 0, 0)
    return len(ids), {ROLES[role]: ids[roles == role].tolist() for role in set(roles) - {0}}


def test_the_four_roles_fall_on_their_tokens_after_an_emoji(checkpoint, tmp_path):
    tokenizer = Tokenizer.load(checkpoint)
    words = dict(zip(ROLES[1:], ["snow", "fell", "northern roads", "closed"], strict=True))
    _, found = roles_by_word(tokenizer, 64, tmp_path, {"text": "🌨 When snow fell, the northern roads closed.", **words})
    assert found == {role: tokenizer.encode([word]).ids.tolist() for role, word in words.items()}


@pytest.mark.parametrize(("before", "after"), [(0, 99), (99, 0), (50, 50)])
def test_a_long_text_keeps_a_window_with_both_spans(before, after, checkpoint, tmp_path):
    tokenizer = Tokenizer.load(checkpoint)
    row = {"text": "the " * before + "rain and the wind" + " the" * after, "cause": "rain", "effect": "wind"}
    length, found = roles_by_word(tokenizer, 16, tmp_path, row)
    assert length == 16
    assert found["cause_predicate"] + found["effect_predicate"] == tokenizer.encode(["rain wind"]).ids.tolist()


@pytest.mark.parametrize("ids", [("7", "7", "7"), ("1", "2", "3")], ids=["the candidate's", "each row's own"])
def test_judgments_in_a_file_for_each_annotator_become_one_candidate(ids, tmp_path):
    rows = [
        {"id": id_, "text": "Rain.", "annotator": name, "judgment": int(name < "C")}
        for id_, name in zip(ids, "ABC", strict=True)
    ]
    (example,) = read_labelled([write(tmp_path / f"{row['annotator']}.jsonl", row) for row in rows], [])
    assert (example.judgments, example.label) == ({"A": 1, "B": 1, "C": 0}, 1)


def test_a_shared_text_and_a_dev_that_is_also_test_are_reported(tmp_path):
    first = {"text": "Rain, wind, snow.", "cause": "Rain", "effect": "wind", "label": 1}
    write(tmp_path / "train.jsonl", first, first | {"effect": "snow", "label": 0})
    for part in ("dev", "test"):
        write(tmp_path / f"{part}.jsonl", first | {"cause": "snow"})
    notes = "".join(Splits.read(tmp_path, []).notes)
    assert "dev candidates have a text that is also in train" in notes
    assert "test candidates are also in dev" in notes
    assert "dev has one label only" in notes


def test_a_leak_is_seen_through_spelling_and_a_copied_file_is_reported(tmp_path):
    rows = [{"text": "Café shut.", "group": 3, "label": 1}, {"text": "Rain.", "group": "", "label": 0}]
    write(tmp_path / "train.jsonl", *rows)
    write(tmp_path / "train (copy).jsonl", *rows)
    write(tmp_path / "dev.jsonl", {"text": "Wind.", "group": "", "label": 0})
    (tmp_path / "test.csv").write_text("text,group,label\nCAFE\u0301  shut. ,3.0,1\n", encoding="utf-8")
    notes = "".join(Splits.read(tmp_path, []).notes)
    assert "test candidates have a text that is also in train" in notes
    assert "test candidates have a group that is also in train" in notes
    assert "dev candidates have a group" not in notes
    assert "2 of 4 train candidates repeat" in notes
    assert "test has one label only" in notes


def test_offsets_and_typed_phrases_find_the_words_that_a_text_was_built_from(tmp_path):
    draw, rows, expected = random.Random(0), [], []
    fillers = ["🌧", "👩\u200d🎨", "ＡＢＣ", "㎡", "İ", "e\u0301", "é", "雨", "train", "(.*", "\n"]
    for _ in range(200):
        cause = draw.choice(["rain", "大雨", "cafe\u0301 fire", "1.5\xa0m (est.)"])
        before, between, after = (" ".join(["So", *draw.choices(fillers, k=draw.randrange(5)), ""]) for _ in range(3))
        text, start = f"{before}{cause} {between}floods {after}", len(f"{before}{cause} {between}")
        spans = {"cause": (len(before), len(before + cause)), "effect": (start, start + len("floods"))}
        typed = {"cause": unicodedata.normalize("NFKC", cause), "effect": "floods"}
        rows += [{"text": text, **spans}, {"text": text, **typed}]
        expected += [list(spans.values())] * 2
    assert [list(one.spans.values()) for one in read_candidates(write(tmp_path / "a.jsonl", *rows))] == expected
