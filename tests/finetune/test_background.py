import json
import math
import random
import shutil
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from causalbert.core.artifacts import Identity
from causalbert.core.errors import ArtifactError
from causalbert.core.rows import Row
from causalbert.core.workspace import Workspace
from causalbert.corpus_builders.exporting import export_corpus
from causalbert.corpus_builders.importing import import_corpus
from causalbert.corpus_builders.settings import ExportSettings, ImportSettings
from causalbert.finetune.background import index as index_module
from causalbert.finetune.background.excerpts import excerpt
from causalbert.finetune.background.index import Fragment, Index
from causalbert.finetune.background.language import Language
from causalbert.finetune.background.search import Search, SearchWriter
from causalbert.finetune.background.topics import topic_of
from causalbert.finetune.background.words import WORDS
from causalbert.finetune.candidates import Candidate, read_candidates

TEXT = "After three days of heavy rain, the old town's lower streets saw a flood."


def candidate(text=TEXT, number=1, **fields):
    spans = {"cause": "rain", "effect": "flood"} if text == TEXT else {}
    return Candidate.of(Row({"text": text, **spans, **fields}, "dev.jsonl"), number)


@pytest.fixture
def index_of(tmp_path):
    """Indexes documents, each a list of sentences or the fields of a row."""

    def build(*documents, kind="web", language="en"):
        rows = [
            {"id": f"doc{number}", "source": "test", "url": None}
            | (one if isinstance(one, dict) else {"sentences": one})
            for number, one in enumerate(documents)
        ]

        def write(folder):
            pq.write_table(pa.Table.from_pylist(rows), folder / "00000.parquet")
            return {"documents": len(rows)}

        identity, workspace = (
            Identity("corpus", {"kind": kind, "language": language, "rows": rows}),
            Workspace(tmp_path),
        )
        return Index.of(workspace, workspace.produce(identity.fingerprint, identity, write))

    return build


def texts(index, one, kind=None):
    return [fragment.text for fragment in index.fragments([one])[0] if kind in (None, fragment.kind)]


def test_the_best_of_each_kind_comes_first(index_of):
    index = index_of(
        ["Rain brings floods."],
        ["Cold rains brings flooding."],
        ["Floods after rain are common.", "Floods after rain are common.", "Floods after rain are common."],
        ["The flood came because it had rained."],
        ["It rained all week.", "Nobody went out.", "As a result, floods came.", "Floods, floods."],
        ["Rain is wet."],
    )
    assert index.fragments([candidate()]) == [
        [
            Fragment("pattern", "A brings B"),
            Fragment("clue", "The flood came because it had rained."),
            Fragment("answer", "It rained all week. As a result, floods came."),
            Fragment("pattern", "B after A"),
            Fragment("pattern", "B came because it had A"),
        ]
    ]


def test_japanese(index_of):
    index = index_of(
        ["大雨による洪水が起きた。"],
        ["大雨が続いたため、町は洪水になった。"],
        ["大雨が降った。", "その結果、洪水が起きた。"],
        ["ダムは大きく、雨は少ない。"],
        language="ja",
    )
    found = index.fragments(
        [candidate("昨日は大雨で、川が洪水を起こした。", cause="昨日は大雨で", effect="川が洪水を")]
    )
    assert [(one.kind, one.text) for one in found[0]] == [
        ("pattern", "AによるB"),
        ("clue", "大雨が続いたため、町は洪水になった。"),
        ("answer", "大雨が降った。その結果、洪水が起きた。"),
        ("pattern", "Aが続いたため、町はB"),
    ]


def test_japanese_words_in_kana_and_of_one_kanji(index_of):
    documents = ["たばこはがんの原因になる。"], ["雪でバスが止まった。"], ["雪国ではバスケットが盛んだ。"]
    index = index_of(*documents, language="ja")
    assert texts(index, candidate("たばこを吸えばがんになる", cause="たばこを", effect="がんに"), "pattern") == ["AはB"]
    assert texts(index, candidate("雪が積もるとﾊﾞｽが遅れる", cause="雪", effect="ﾊﾞｽ"), "pattern") == ["AでB"]


@pytest.mark.parametrize(
    ("language", "text", "spans", "heads"),
    [
        ("en", "A heavy storm in May ruined the crop", {"cause": [0, 20], "effect": [28, 36]}, ("storm", "crop")),
        ("en", "A forest fire lit a fire", {"cause": [0, 13], "effect": [18, 24]}, ("forest", "fire")),
        (
            "en",
            "drink beer, get gout",
            {
                "cause_argument": "beer",
                "cause_predicate": "drink",
                "effect_argument": "gout",
                "effect_predicate": "get",
            },
            ("beer", "gout"),
        ),
        ("en", "The crop is gone, because of a storm in May.", {}, ("storm", "gone")),
        ("en", "The storm led to a poor crop.", {}, ("storm", "crop")),
        ("en", "One big storm, no more crop", {}, ("storm", "crop")),
        ("en", "It did that to them", {"cause": "It", "effect": "that"}, None),
        ("ja", "道路が工事中のため、バスが遅延します。", {}, ("工事", "遅延")),
        ("ja", "工事中なので、遅延する場合があります。", {"cause": [0, 7], "effect": [7, 19]}, ("工事", "遅延")),
    ],
)
def test_head_words(language, text, spans, heads):
    topic = topic_of(candidate(text, **spans), Language(language))
    assert (topic and topic.heads) == heads


def test_pairs_are_read_in_their_context_if_they_have_one(index_of):
    mined = {"sentences": ["rain", "floods"], "context": "Floods are due to rain."}
    imported = {"sentences": ["it rained", "fields flooded"], "context": "it rained fields flooded"}
    found = texts(index_of(mined, imported, kind="pairs"), candidate())
    assert found == ["B are due to A", "Floods are due to rain.", "it rained fields flooded"]


OWN, OTHER = "Rain causes floods.", {"id": "other", "source": "web", "url": None, "sentences": ["Rain led to floods."]}
ONLY_OTHER = ["A led to B", "Rain led to floods."]


@pytest.mark.parametrize(
    ("row", "fields"),
    [
        ({"id": "story"}, {"group": "story"}),
        ({"id": "story#14"}, {"group": "story"}),
        ({"id": "story#14"}, {"id": "story#7"}),
        ({"id": "12"}, {"id": 12}),
        ({"source": "news/story.txt"}, {"group": "story.txt"}),
        ({"source": "story"}, {"id": "story"}),
        ({"url": "https://example.org/story"}, {"group": "https://example.org/story"}),
        ({"url": "https://example.org/story"}, {"url": "https://example.org/story"}),
    ],
)
def test_a_document_that_the_candidate_names_is_left_out(index_of, row, fields):
    index = index_of({"sentences": [OWN], **row}, OTHER)
    assert texts(index, candidate(**fields)) == ONLY_OTHER
    assert OWN in texts(index, candidate())


def test_a_place_in_the_file_names_no_document(index_of):
    assert OWN in texts(index_of({"id": "12", "sentences": [OWN]}), candidate(number=12))


@pytest.mark.parametrize(
    "sentences",
    [
        [TEXT],
        ["AFTER three days of heavy rain , the old town 's  lower streets saw a ｆｌｏｏｄ ."],
        ["After three days of heavy", "rain, the old town’s lower streets saw a flood."],
        [f"He said: “{TEXT}”, and left."],
        ["After three days of heavy rain, the old town's lower streets had water in them."],
        ["The old town's lower streets saw a flood."],
    ],
)
def test_a_page_with_the_candidates_sentence_is_left_out_whole(index_of, sentences):
    rows = [{"id": "page#0", "sentences": sentences}, OTHER, {"id": "page#7", "sentences": [OWN]}]
    assert texts(index_of(*rows, kind="causal"), candidate()) == ONLY_OTHER


@pytest.mark.parametrize(
    ("text", "in_corpus"),
    [
        ("rain , flood", "And so: rain, flood, ruin."),
        ("Rain -LRB- snow &amp; hail -RRB- , flood", "Rain (snow & hail), flood."),
        ("We had rain. Then came the biggest flood of our lives.", "Then came the biggest flood of our lives, I say."),
    ],
)
def test_short_escaped_and_several_sentences_are_recognized(index_of, text, in_corpus):
    one = candidate(text, cause="Rain" if "Rain" in text else "rain", effect="flood")
    assert texts(index_of([in_corpus, OWN], OTHER), one) == ONLY_OTHER


def test_a_japanese_page_is_recognized_through_spaces_and_widths(index_of):
    index = index_of(["３日の大雨で、川が洪水になった。", "大雨による洪水だ。"], ["大雨と洪水。"], language="ja")
    assert texts(index, candidate("3 日 の 大雨 で , 川 が 洪水 に なった", cause="大雨", effect="洪水")) == ["AとB"]


def test_patterns_are_counted_without_the_own_document(index_of):
    wordings = ["or", "or", "and", "and", "then", "with", "plus"]
    index = index_of(*({"id": f"{word}{n}", "sentences": [f"Rain {word} flood."]} for n, word in enumerate(wordings)))
    assert texts(index, candidate()) == ["A or B", "A and B", "A plus B"]
    assert texts(index, candidate(group="or0", id="plus6")) == ["A and B", "A or B", "A then B"]


def test_exported_candidates_know_their_page(tmp_path):
    pairs = [("rain", "floods"), ("much rain", "a flood"), ("cold rain", "big floods")]
    source, output = tmp_path / "pairs.jsonl", tmp_path / "candidates.jsonl"
    rows = [
        {"cause": cause, "effect": effect, "id": name}
        for (cause, effect), name in zip(pairs, ["first", "second", "first"], strict=True)
    ]
    source.write_text("".join(json.dumps(row) + "\n" for row in rows))
    corpus = import_corpus(ImportSettings(name="pairs", source=source, workspace=tmp_path))
    export_corpus(ExportSettings(name="pairs", output=output, candidates=True, workspace=tmp_path))
    index = Index.of(Workspace(tmp_path), corpus)
    for one in read_candidates(output):
        # Reworded, so that only the group can tell.
        reworded = candidate(group=one.row.values["group"])
        others = {"rain floods", "cold rain big floods"} if "much" in one.text else {"much rain a flood"}
        assert set(texts(index, one, "answer")) == set(texts(index, reworded, "answer")) == others


@pytest.mark.parametrize("language", WORDS)
@pytest.mark.parametrize(
    "cause",
    ['rain" OR *', "terms:rain^2 -(", "NOT [a TO z]", "<clue>", "İ\x00\ud800ß", pytest.param("x" * 70_000, id="long")],
)
def test_any_text_can_be_looked_up(index_of, language, cause):
    index = index_of([], [""], ["Snow causes floods.", "x" * 70_000], language=language)
    assert texts(index, candidate(f"{cause} flood", cause=[0, len(cause)], effect="flood")) == []


def test_results_do_not_depend_on_batches_threads_or_rebuilding(index_of, tmp_path):
    draw, words = random.Random(0), ["rain", "flood", "wind", "snow", "fire", "smoke", "because", "and", "the"]
    documents = [[" ".join(draw.choices(words, k=6)) + "." for _ in range(9)] for _ in range(100)]
    candidates = [candidate(draw.choice(document)) for document in documents]
    expected = index_of(*documents).fragments(candidates)
    assert {one.kind for found in expected for one in found} == {"pattern", "answer", "clue"}
    shutil.rmtree(tmp_path / "cache")
    index = index_of(*documents)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda one: index.fragments([one])[0], candidates[::-1])) == expected[::-1]


def test_search_agrees_with_plain_bm25_in_any_layout(tmp_path):
    draw = random.Random(0)
    documents = [draw.choices("abcdef", k=draw.randint(2, 5)) for _ in range(3000)]
    searches = []
    for segments in (1, 5):
        writer = SearchWriter(tmp_path / str(segments), positions=True)
        for done, number in enumerate(draw.sample(range(3000), 3000), 1):
            writer.add(number, documents[number])
            if done % (3000 // segments) == 0:
                writer._writer.commit()
        writer.finish()
        searches.append(Search(tmp_path / str(segments)))
    for query in (
        lambda search: search.best("ab", "b", 5),
        lambda search: search.best("ab", "bcde", 30),
        lambda search: search.sample("ab", 20),
        lambda search: search.sample_near("a", "b", 1, 20),
    ):
        assert query(searches[0]) == query(searches[1]) != []

    holding, mean = Counter(term for one in documents for term in set(one)), sum(map(len, documents)) / 3000

    def bm25(document):
        damping = 1.2 * (0.25 + 0.75 * len(document) / mean)
        rarities = {term: math.log(1 + (3000 - holding[term] + 0.5) / (holding[term] + 0.5)) for term in "bcde"}
        return sum(rarities[term] * document.count(term) / (document.count(term) + damping) for term in "bcde")

    expected = sorted((bm25(one) for one in documents if {"a", "b"} <= set(one)), reverse=True)[:30]
    assert [bm25(documents[number]) for number in searches[1].best("ab", "bcde", 30)] == pytest.approx(expected)


def test_a_long_sentence_is_cut_to_whole_words_around_heads_and_clue(index_of):
    filler = " and nothing else happened" * 10
    [found] = texts(index_of([f"Well{filler} floods came{filler} because{filler} it rained{filler}."]), candidate())
    assert len(found) <= 150
    assert {"floods", "because", "rained"} <= set(found.split())
    assert set(found.split()) <= {*filler.split(), "floods", "came", "because", "it", "rained", "..."}


@pytest.mark.parametrize(("language", "letters"), [("en", "abcd "), ("ja", "雨風雪のが、")])
def test_excerpts_keep_their_spans_and_their_length(language, letters):
    draw, words = random.Random(0), WORDS[language]
    for _ in range(300):
        text = draw.choices(letters, k=draw.randint(30, 400))
        places = draw.sample(range(len(text)), 3)
        for at, mark in zip(places, "XYZ", strict=True):
            text[at] = mark
        short = excerpt("".join(text), [(at, at + 1) for at in places], words)
        assert [short.count(mark) for mark in "XYZ"] == [1, 1, 1]
        assert len(short) <= words.excerpt_characters + 2 * len(" ... ")


def test_the_fingerprint_follows_the_corpus_and_the_rules(index_of, monkeypatch, capsys):
    first = index_of([OWN]).fingerprint
    assert index_of([OWN]).fingerprint == first
    assert capsys.readouterr().err.count("Indexing") == 1
    assert index_of([TEXT]).fingerprint != first
    monkeypatch.setattr(index_module, "RULES_VERSION", -1)
    assert index_of([OWN]).fingerprint != first


@pytest.mark.parametrize("name", ["text.sqlite", "passages/meta.json"])
def test_a_damaged_index_is_reported(index_of, tmp_path, name):
    index_of([OWN])
    [file] = (tmp_path / "cache").glob(f"*/{name}")
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    with pytest.raises(ArtifactError, match="Delete it"):
        index_of([OWN])


def test_retrieval_needs_neither_torch_nor_a_japanese_dictionary():
    code = "import sys, causalbert.finetune.background.index; assert not {'torch', 'fugashi'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
