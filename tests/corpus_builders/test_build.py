import json
import os
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest

from causalbert.core.errors import ArtifactError, InputError, SettingsError
from causalbert.corpus_builders.settings import BuildSettings


def test_four_kinds_from_one_reading(build, make_pages, write_source, rows_of, tmp_path):
    pages = make_pages(20)
    source = write_source([*pages, pages[0], ["Only one sentence is here."]])

    web = build("web", source)
    assert [(row["id"], row["sentences"]) for row in rows_of(web)] == [(f"p{n}", page) for n, page in enumerate(pages)]
    assert web.counts["dropped"] == {"duplicate_page": 1, "one_sentence_page": 1}
    assert rows_of(build("wiki", source)) == rows_of(web)
    assert not list((tmp_path / "workspace/cache").glob("relations-*")), "whole pages need no tagging"

    for passage, page in zip(rows_of(build("causal", source)), pages[::2], strict=True):
        start = page.index(passage["sentences"][0])
        assert passage["sentences"] == page[start : start + 7] and len(passage["sentences"]) == 7
        (relation,) = passage["relations"]
        assert "because" in passage["sentences"][relation["cause"]["sentence"]]

    pairs = [row["sentences"] for row in rows_of(build("pairs", source))]
    assert len(pairs) == 10
    assert all(
        ("flooded" in cause or "ill" in cause) and ("cancelled" in effect or "delayed" in effect)
        for cause, effect in pairs
    )

    stages = Counter(path.name.rpartition("-")[0] for path in (tmp_path / "workspace/cache").iterdir())
    assert stages["pages"] == stages["relations"] == 1
    assert all(str(tmp_path) not in path.read_text() for path in tmp_path.rglob("manifest.json"))


def test_a_causal_sentence_on_two_pages_is_used_once(build, make_pages, write_source):
    pages = make_pages(6)
    pages[1][3] = next(sentence for sentence in pages[0] if "because" in sentence)
    source = write_source(pages)
    assert build("causal", source).counts["dropped"]["duplicate_passage"] == 1
    assert build("pairs", source).counts["dropped"]["duplicate_pair"] == 1


@pytest.mark.usefixtures("small_chunks")
def test_matched_samples_are_equal_in_size_and_share_no_page(build, make_pages, write_source, rows_of):
    pages = make_pages(300)
    source = write_source(pages)
    causal = build("causal", source, max_sentences=1000)
    assert causal.counts["sentences"] == 994
    web = build("web", source, match="causal")
    second = build("second", source, kind="web", match="causal", exclude="web")
    for corpus in (web, second):
        rows = rows_of(corpus)
        assert sum(len(row["sentences"]) for row in rows) == corpus.counts["sentences"] == 994
        assert sum(row["sentences"] not in pages for row in rows) <= 1
        dropped = sum(count for reason, count in corpus.counts["dropped"].items() if reason.endswith("_page"))
        assert len(rows) + dropped == 300
    assert {row["id"] for row in rows_of(web)}.isdisjoint(row["id"] for row in rows_of(second))
    pairs = build("pairs", source, exclude="web")
    assert {row["id"] for row in rows_of(web)}.isdisjoint(row["id"].partition("#")[0] for row in rows_of(pairs))
    assert pairs.counts["documents"] + pairs.counts["dropped"]["excluded_pair"] == 150


def test_one_page_is_cut_where_whole_pages_cannot_fill_the_budget(build, make_pages, write_source, rows_of):
    source = write_source(make_pages(10, shortest=10, longest=10))
    for budget, lengths in {25: [5, 10, 10], 21: [1, 10, 10], 30: [10, 10, 10]}.items():
        rows = rows_of(build(f"web{budget}", source, kind="web", max_sentences=budget))
        assert sorted(len(row["sentences"]) for row in rows) == lengths


def test_every_page_is_as_likely_to_be_drawn(build, make_pages, write_source, rows_of):
    pages = make_pages(400, shortest=2, longest=30)
    source = write_source(pages)
    samples = [rows_of(build(f"s{seed}", source, kind="web", max_sentences=1500, seed=seed)) for seed in range(12)]
    drawn = [int(row["id"][1:]) for rows in samples for row in rows]
    assert len(set(drawn)) > 350
    assert np.histogram(drawn, bins=4, range=(0, 400))[0] / len(drawn) == pytest.approx([0.25] * 4, abs=0.04)
    assert np.mean([len(pages[n]) for n in drawn]) == pytest.approx(np.mean([len(page) for page in pages]), abs=0.8)


def test_dev_and_test_sentences_are_kept_out(build, make_pages, write_source, rows_of, tmp_path):
    pages = make_pages(8)
    pages[5].append("Go now.")
    pages[6].append("We must go now, they said.")
    source = write_source(pages)
    (task := tmp_path / "task").mkdir()
    retokenized = pages[0][1].upper().replace(".", " .")
    (task / "dev.jsonl").write_text(json.dumps({"text": f"Another sentence. {retokenized}"}))
    (task / "test.csv").write_text(f"text\n{pages[3][2].removeprefix('Walker').rstrip('.')}\nGo now!\n")
    (task / "train.jsonl").write_text(json.dumps({"text": pages[4][0]}))
    web = build("web", source, decontaminate=task)
    assert [row["id"] for row in rows_of(web)] == ["p1", "p2", "p4", "p6", "p7"]
    assert web.counts["dropped"] == {"contaminated_page": 3}
    assert [row["id"] for row in rows_of(build("pairs", source, decontaminate=task))] == ["p2#0", "p4#0", "p6#0"]
    (task / "dev.jsonl").unlink()
    split_from_train = build("web", source, decontaminate=task, overwrite=True)
    assert [row["id"] for row in rows_of(split_from_train)] == ["p0", "p1", "p2", "p6", "p7"]


def test_the_same_command_reuses_and_another_is_refused(build, make_pages, write_source):
    source = write_source(make_pages(6))
    shard = build("web", source).path / "shard-000000.parquet"
    written = shard.stat().st_mtime_ns
    build("web", source, kind="web", workers=2)
    assert shard.stat().st_mtime_ns == written
    write_source(make_pages(7))
    with pytest.raises(ArtifactError, match=r"source: was pages\.jsonl"):
        build("web", source)
    assert build("web", source, overwrite=True).counts["documents"] == 7
    with pytest.raises(ArtifactError, match="own input"):
        build("web", source, exclude="web", overwrite=True)


def test_own_clues_replace_the_built_in_ones(build, make_pages, write_source, tmp_path):
    source = write_source(make_pages(6))
    assert build("pairs", source).counts["documents"] == 3
    (clues := tmp_path / "clues.yaml").write_text("groups: {because-of: {order: effect-cause, terms: [due to]}}")
    with pytest.raises(InputError, match="found 0 relations"):
        build("own", source, kind="pairs", clues=clues)


@pytest.mark.parametrize(
    ("kind", "pick", "options", "message"),
    [
        ("web", lambda pages: [], {}, "has no usable text"),
        ("web", lambda pages: pages, {"language": "ja"}, r"Check --language \(now ja\)"),
        ("web", lambda pages: pages[:1], {}, "would have 1 page, and next-sentence prediction needs at least 2"),
        ("causal", lambda pages: pages[1::2], {}, "yields no causal passage"),
        ("causal", lambda pages: [[one for one in pages[0] if "because" in one]], {}, "needs a page of seven"),
        ("causal", lambda pages: pages, {"max_sentences": 10}, "Raise the number of sentences"),
        ("web", lambda pages: pages, {"decontaminate": "nowhere"}, "there is no folder or file nowhere"),
    ],
)
def test_a_useless_corpus_is_refused(build, make_pages, write_source, tmp_path, kind, pick, options, message):
    with pytest.raises(InputError, match=message):
        build(kind, write_source(pick(make_pages(6))), **options)
    assert not list(tmp_path.glob("workspace/corpora/*"))


def test_a_source_too_small_to_match_says_so(build, make_pages, write_source):
    pages = make_pages(6, shortest=10, longest=10)
    build("web", write_source(pages))
    with pytest.raises(InputError, match="it has 30 usable sentences, and 60 are needed"):
        build("wiki", write_source(pages[:3], "small.jsonl"), match="web")


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"name": "mine"}, "Say what kind of corpus 'mine' is"),
        ({"match": "causal", "max-sentences": 100}, "both set the size"),
        ({"clues": "clues.txt"}, "no effect on a web corpus"),
        ({"source": []}, "--source cannot be"),
        ({"executor": "slurm", "slurm": ["partition=a\nb"]}, "--slurm cannot be"),
        ({"executor": "slurm", "slurm": ["array=1-2"]}, "sets that option itself"),
    ],
)
def test_settings_that_conflict(values, message):
    with pytest.raises(SettingsError, match=message):
        BuildSettings.parse({"name": "web", "source": "pages.jsonl"}, values)


def test_imports_stay_light():
    script = """import sys, causalbert.corpus_builders.settings
assert not {"numpy", "pyarrow"} & set(sys.modules)
from causalbert.corpus_builders import build, executors, exporting, importing, show
assert not {"torch", "transformers"} & set(sys.modules)"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_japanese_corpora_open_in_datasets(build, shared_data, tmp_path):
    from datasets import Dataset

    source = shared_data / "text/ja-web.jsonl.zst"
    for kind in ("causal", "pairs", "web", "wiki"):
        corpus = build(kind, source, language="ja", max_sentences=700)
        dataset = Dataset.from_parquet(str(corpus.path / "*.parquet"), cache_dir=str(tmp_path / "datasets"))
        assert sum(map(len, dataset["sentences"])) == 700


def test_files_of_one_name_size_and_date_are_told_apart(build, write_source, rows_of, tmp_path):
    for name in ("rain", "snow"):
        (tmp_path / name).mkdir()
        source = write_source([[f"The {name} fell.", f"It was day {day}."] for day in (1, 2)], f"{name}/pages.jsonl")
        os.utime(source, (0, 0))
        assert rows_of(build(name, source, kind="web"))[0]["sentences"][0] == f"The {name} fell."


def test_a_corpus_names_no_folder_and_reads_no_script(build, rows_of, tmp_path, capsys):
    for owner in ("secret-b", "secret-a"):
        (tmp_path / "in" / owner).mkdir(parents=True)
        (tmp_path / "in" / owner / "wiki_00").write_text(
            f"It rained for {len(list(tmp_path.rglob('wiki_00')))} days. We left."
        )
    (tmp_path / "in" / "get.sh").write_text("Fetch the text first. Then unpack it.")
    corpus = build("web", str(tmp_path / "in" / "*"))
    assert [row["source"] for row in rows_of(corpus)] == ["folder-1/wiki_00", "folder-2/wiki_00"]
    assert "secret" not in (corpus.path / "manifest.json").read_text()
    assert "Read plain text as 2 pages, each a file. If not, give --format paragraphs" in capsys.readouterr().err
    assert build("web", [tmp_path / "in" / "secret-b", tmp_path / "in" / "secret-a"]) == corpus


def test_held_out_text_is_found_through_entities_and_inside_sentences(build, write_source, rows_of, tmp_path):
    (tmp_path / "dev.csv").write_text("text\nSalt &amp; water rust iron.\nSmoking causes cancer.\n6.\n")
    firsts = ["Salt &amp; water rust iron.", "Smoking causes cancer, they say.", "Step one\n6.", "It rained."]
    corpus = build(
        "web", write_source([[first, "That is all."] for first in firsts]), decontaminate=tmp_path / "dev.csv"
    )
    assert [row["id"] for row in rows_of(corpus)] == ["p2", "p3"]
