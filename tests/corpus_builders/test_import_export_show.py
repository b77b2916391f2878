import csv
import json
import random

import pytest
from rich.console import Console

from causalbert.core.errors import InputError, SettingsError
from causalbert.corpus_builders.exporting import export_corpus
from causalbert.corpus_builders.importing import import_corpus
from causalbert.corpus_builders.settings import ExportSettings, ImportSettings, ShowSettings
from causalbert.corpus_builders.show import show_corpus

TAGGED = [
    {"text": "😀 Hi. We left. It rained.", "relations": [{"cause": [15, 24], "effect": [5, 13], "clue": "so"}]},
    {"text": "=1+1 is [bold]odd\x1b[2J, so we laughed.", "relations": [{"cause": [0, 21], "effect": [26, 36]}]},
    {"text": "Nothing is here.", "relations": []},
]
TAGGED_PAIRS = [["It rained", "We left"], ["=1+1 is [bold]odd\x1b[2J", "we laughed"]]


@pytest.fixture
def imported(tmp_path):
    def run(content, name="in.jsonl", **options):
        text = content if isinstance(content, str) else "".join(json.dumps(row) + "\n" for row in content)
        (tmp_path / name).write_text(text, encoding="utf-8")
        return import_corpus(ImportSettings(name="mine", source=tmp_path / name, workspace=tmp_path, **options))

    return run


def export(corpus, output, **options):
    return export_corpus(ExportSettings(name=str(corpus.path), output=output, **options))


def shown(corpus, **options):
    console = Console(width=200, color_system=None)
    with console.capture() as capture:
        console.print(show_corpus(ShowSettings(name=str(corpus.path), **options)))
    return " ".join(capture.get().split())


def test_pairs_from_a_spreadsheet(imported, rows_of):
    corpus = imported('Effect;Cause\nwe left;"it\nrained"\nWe left!;It rained\nice melts;heat\n', "in.csv")
    assert [row["sentences"] for row in rows_of(corpus)] == [["it rained", "we left"], ["heat", "ice melts"]]
    assert corpus.counts["dropped"] == {"duplicate_pair": 1}


def test_rows_labelled_negative_are_no_pairs(imported, rows_of):
    corpus = imported("cause,effect,label\nrain,floods,1\ntea,floods,no\nheat,thirst,\n", "in.csv")
    assert [row["sentences"][0] for row in rows_of(corpus)] == ["rain", "heat"]
    assert corpus.counts["dropped"] == {"labelled_negative_page": 1}


def test_pairs_in_another_script_are_refused(imported):
    with pytest.raises(InputError, match="Check --language"):
        imported("cause,effect\n大雨が降った,川があふれた\n風が吹いた,木が倒れた\n", "in.csv")


def test_exported_pairs_read_back(imported, build, rows_of, tmp_path):
    pairs = [["it rained", "we left"], ["heat", "ice melts"], ["the wind blew", "trees fell"]]
    output = export(imported([{"cause": cause, "effect": effect} for cause, effect in pairs]), tmp_path / "out.txt")
    assert [row["sentences"] for row in rows_of(build("web", output))] == pairs


def test_pairs_from_a_tagger(imported, rows_of):
    across = {"text": "It froze. It thawed. The road broke.", "cause": "It froze. It thawed", "effect": [21, 35]}
    corpus = imported([*TAGGED, across])
    assert [row["sentences"] for row in rows_of(corpus)] == [*TAGGED_PAIRS, ["It froze. It thawed", "The road broke"]]
    assert corpus.counts["dropped"] == {"no_causality_page": 1}


def test_offsets_past_a_windows_line_end_in_a_cell_are_not_guessed(imported):
    with pytest.raises(InputError, match="line 2: a line ends in CR LF"):
        imported('text,cause,effect\r\n"It rained.\r\nWe all left.","[0, 9]","[12, 18]"\r\n', "in.csv")


@pytest.mark.parametrize(("language", "word"), [("en", "Rain fell"), ("ja", "あめがふった")])
def test_random_spans_survive_import_and_export(imported, rows_of, tmp_path, language, word):
    draw = random.Random(0)
    bits = [word] * 20 + [". ", "。", "\n", "\r\n", " ", "\u3000", "😀", "ＡＢ", "e\u0301", "ｶﾞ", "「", "」", '"', ";"]
    rows, expected = [], []
    for number in range(150):
        before, cause, between, effect = ("".join(draw.choices(bits, k=draw.randrange(8))) for _ in range(4))
        before, between = f"{draw.choice('=+-@＝')}{before} ", f" {between} "
        cause, effect = f"{cause}c{number}".strip(), f"e{number}{effect}".strip()
        text, start = before + cause + between + effect, len(before)
        spans = {"cause": [start, start + len(cause)], "effect": [len(text) - len(effect), len(text)]}
        rows.append({"text": text, **spans})
        expected.append([one.replace("\r", " ").replace("\n", " ") for one in (cause, effect)])
    corpus = imported(rows, language=language)
    assert [row["sentences"] for row in rows_of(corpus)] == expected
    output = export(corpus, tmp_path / "out.csv", candidates=True)
    with output.open(encoding="utf-8-sig", newline="") as file:
        assert not [cell for row in csv.reader(file) for cell in row if cell[0] in "=+-@＝"]
    again = import_corpus(ImportSettings(name="again", source=output, workspace=tmp_path, language=language))
    assert [row["sentences"] for row in rows_of(again)] == expected


def test_passages_from_a_tagger(imported, make_pages, rows_of):
    pages = make_pages(4, shortest=12)[1::2]
    corpus = imported([{"text": " ".join(page), "cause": page[5], "effect": page[6]} for page in pages], kind="causal")
    assert [row["sentences"] for row in rows_of(corpus)] == [page[2:9] for page in pages]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"text": "Short.", "cause": [0, 2], "effect": [3, 99]}, r"the span `effect` is \[3, 99\], which lies outside"),
        ({"text": "a b a", "cause": "a", "effect": "b"}, "`cause` is 'a', which stands 2 times"),
        ({"text": "Short.", "relations": "none"}, "`text` must be a string, and `relations` a list"),
        ({"reason": "a", "effect": "b"}, "a row needs `cause` and `effect`"),
        ({"cause": "a", "effect": "b", "score": "high"}, "`score` must be a number"),
    ],
)
def test_a_bad_row_is_named(imported, tmp_path, row, message):
    with pytest.raises(InputError, match=rf"in\.jsonl, line 4: {message}"):
        imported([*TAGGED, row])
    assert not list(tmp_path.glob("corpora/*"))


def test_bert_text_reads_back(build, make_pages, write_source, rows_of, tmp_path):
    pages = make_pages(3)
    output = export(build("web", write_source(pages)), tmp_path / "out.txt")
    assert output.read_text() == "\n\n".join("\n".join(page) for page in pages) + "\n"
    assert [row["sentences"] for row in rows_of(build("wiki", output))] == pages


def test_candidates_point_at_their_phrases(build, make_pages, write_source, rows_of, tmp_path):
    source = write_source(make_pages(6))
    expected = [row["sentences"] for row in rows_of(build("pairs", source))]
    for kind in ("causal", "pairs"):
        output = export(build(kind, source), tmp_path / f"{kind}.jsonl", candidates=True)
        rows = [json.loads(line) for line in output.read_text().splitlines()]
        assert [[row["text"][slice(*row[role])] for role in ("cause", "effect")] for row in rows] == expected
        assert len({row["id"] for row in rows}) == len({row["group"] for row in rows}) == 3


def test_no_cell_of_a_table_is_a_formula(imported, rows_of, tmp_path):
    output = export(imported(TAGGED), tmp_path / "out.csv", candidates=True)
    with output.open(encoding="utf-8-sig", newline="") as file:
        plain, guarded = csv.DictReader(file)
    assert (plain["text"], plain["cause"], plain["effect"]) == ("We left. It rained.", "It rained", "We left")
    assert (guarded["text"], guarded["cause"]) == ("'" + TAGGED[1]["text"], "[1, 22]")
    again = import_corpus(ImportSettings(name="again", source=output, workspace=tmp_path))
    assert [row["sentences"] for row in rows_of(again)] == TAGGED_PAIRS


def test_export_replaces_nothing_unasked(build, make_pages, write_source, tmp_path):
    source = write_source(make_pages(3))
    corpus = build("web", source)
    with pytest.raises(SettingsError, match="exists"):
        export(corpus, source)
    with pytest.raises(SettingsError, match="inside the corpus"):
        export(corpus, corpus.path / "manifest.json", overwrite=True)
    with pytest.raises(SettingsError, match="Only causal and pairs"):
        export(corpus, tmp_path / "out.jsonl", candidates=True)
    with pytest.raises(SettingsError, match="would hold plain text"):
        export(corpus, tmp_path / "out.CSV")


def test_show_marks_spans_and_keeps_text_as_text(imported):
    text = shown(imported(TAGGED))
    assert "Documents 2 Sentences 4" in text
    assert "Characters per sentence min 7, median 9, 90% 21, max 21" in text
    assert "Commonest clues 1 so Dropped 1 no_causality_page" in text
    assert "[effect: We left]. [cause: It rained]." in text
    assert r"[cause: =1+1 is [bold]odd\x1b[2J]" in text


def test_show_counts_the_clues_of_passages(build, make_pages, write_source):
    text = shown(build("causal", write_source(make_pages(6))), examples=2)
    assert "Commonest clues 3 because" in text
    assert text.count("[cause: ") == text.count("[effect: ") == 2
