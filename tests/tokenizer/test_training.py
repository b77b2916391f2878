import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from transformers import AutoTokenizer

from causalbert.core.artifacts import Artifact
from causalbert.core.errors import ArtifactError, InputError, SettingsError
from causalbert.core.workspace import Workspace
from causalbert.tokenizer.loading import Tokenizer
from causalbert.tokenizer.sampling import MAX_SENTENCE_CHARACTERS, sample_sentences
from causalbert.tokenizer.settings import TokenizerSettings
from causalbert.tokenizer.training import default_tokenizer, train_tokenizer

both_kinds = pytest.mark.parametrize("kind", ["wordpiece", "unigram"])


@pytest.fixture
def workspace(tmp_path):
    return Workspace(tmp_path)


def train(workspace, *corpora, name="new", **settings):
    return train_tokenizer(TokenizerSettings(workspace=workspace.root, name=name, corpus=list(corpora), **settings))


def model_of(artifact):
    return json.loads((artifact.path / "tokenizer.json").read_bytes())["model"]


@pytest.mark.parametrize("name", ["en-wordpiece", "ja-unigram"])
def test_another_process_with_other_threads_learns_the_same_vocabulary(name, tokenizer_folder, tmp_path):
    first = tokenizer_folder(name)
    corpus = Workspace(first.parents[1]).folder("corpus", name[:2])
    command = ["tokenizer", "train", "again", "--corpus", corpus, "--workspace", tmp_path]
    code = "from causalbert.launch.cli import main; main()"
    subprocess.run([sys.executable, "-c", code, *command], env=os.environ | {"RAYON_NUM_THREADS": "3"}, check=True)
    assert (tmp_path / "tokenizers/again/tokenizer.json").read_bytes() == (first / "tokenizer.json").read_bytes()


@both_kinds
def test_size_and_casing_are_as_asked(kind, workspace, write_corpus, sentences):
    write_corpus(workspace, "web", sentences["en"][:300])
    for cased in (False, True):
        tokenizer = Tokenizer.load(train(workspace, "web", kind=kind, vocab_size=300, cased=cased, overwrite=True).path)
        capital, small = tokenizer.encode_with_offsets(["The", "the"])
        assert tokenizer.size == 300
        assert np.array_equal(capital.ids, small.ids) != cased


@both_kinds
@pytest.mark.parametrize("language", ["en", "ja"])
def test_a_vocabulary_smaller_than_the_alphabet_keeps_the_commonest(kind, language, workspace, write_corpus, sentences):
    write_corpus(workspace, "web", sentences[language][:100], language)
    tokenizer = Tokenizer.load(train(workspace, "web", kind=kind, vocab_size=16).path)
    assert tokenizer.size == 16
    assert tokenizer.unk_id not in tokenizer.encode(["e" if language == "en" else "が"]).ids


@both_kinds
def test_a_tiny_corpus_yields_a_smaller_vocabulary(kind, workspace, write_corpus, capsys):
    write_corpus(workspace, "web", ["Rain."])
    tokenizer = Tokenizer.load(train(workspace, "web", kind=kind).path)
    assert tokenizer.size < 20
    assert tokenizer.unk_id not in tokenizer.encode(["rain."]).ids
    assert "too small for 32,000" in capsys.readouterr().err


@both_kinds
def test_rare_characters_are_known(kind, workspace, write_corpus, sentences):
    write_corpus(workspace, "web", [*sentences["ja"], "雷"], "ja")
    tokenizer = Tokenizer.load(train(workspace, "web", kind=kind).path)
    assert tokenizer.unk_id not in tokenizer.encode(["雷 雷"]).ids


@both_kinds
def test_a_blank_corpus_is_refused_and_leaves_nothing(kind, workspace, write_corpus):
    write_corpus(workspace, "web", [" ", "\0"])
    with pytest.raises(InputError, match="nothing to learn"):
        train(workspace, "web", kind=kind)
    assert not any((workspace.root / "tokenizers").iterdir())


def test_the_report_equals_a_count_with_stock_transformers(workspace, write_corpus, sentences, capsys):
    texts = sentences["en"][:200]
    write_corpus(workspace, "web", texts)
    artifact = train(workspace, "web", vocab_size=45)
    tokens = AutoTokenizer.from_pretrained(artifact.path).tokenize(" ".join(texts))
    [fit] = artifact.counts["corpora"]
    assert fit["tokens_per_word"] == round(len(tokens) / len(" ".join(texts).split()), 3)
    assert fit["unknown_rate"] == round(tokens.count("[UNK]") / len(tokens), 6) > 0
    assert f"web: {fit['tokens_per_word']:.2f} tokens a word" in capsys.readouterr().err


def test_japanese_is_reported_in_real_words(workspace, write_corpus):
    write_corpus(workspace, "web", ["大雨の火災。"], "ja")
    artifact = train(workspace, "web")
    tokens = Tokenizer.load(artifact.path).encode(["大雨の火災。"]).ids.size
    assert artifact.counts["corpora"][0]["tokens_per_word"] == tokens / 4


def test_the_sample_is_uniform_and_seeded(workspace, write_corpus):
    corpus = write_corpus(workspace, "web", [str(number) for number in range(10_000)])
    drawn = sample_sentences(corpus, 2000, seed=0)
    per_tenth = np.bincount([int(sentence) // 1000 for sentence in drawn])
    assert len(set(drawn)) == 2000
    assert np.abs(per_tenth - 200).max() < 48  # Four standard deviations.
    assert drawn == sample_sentences(corpus, 2000, seed=0) != sample_sentences(corpus, 2000, seed=1)


def test_a_huge_sentence_is_cut(workspace, write_corpus):
    corpus = write_corpus(workspace, "web", ["雨" * 100_000], "ja")
    assert sample_sentences(corpus, 5, seed=0) == ["雨" * MAX_SENTENCE_CHARACTERS]


def test_a_large_corpus_does_not_crowd_out_a_small_one(workspace, write_corpus):
    write_corpus(workspace, "large", ["rain"] * 5000)
    write_corpus(workspace, "small", ["snow"] * 10)
    artifact = train(workspace, "large", "small", sample_sentences=20)
    assert artifact.counts["sentences"] == 20
    assert {"rain", "snow"} <= model_of(artifact)["vocab"].keys()


def test_the_same_request_is_reused_and_another_refused(workspace, write_corpus):
    write_corpus(workspace, "a", ["rain"])
    write_corpus(workspace, "b", ["snow"])
    assert train(workspace, "a", "b") == train(workspace, "b", "a", "b", kind="wordpiece")
    with pytest.raises(ArtifactError, match="cased: was False, now True"):
        train(workspace, "a", "b", cased=True)


def test_the_default_learns_from_all_corpora_of_its_language_once(workspace, write_corpus, sentences):
    wiki = write_corpus(workspace, "wiki", ["rain"] * 5)
    write_corpus(workspace, "web", ["snow"] * 5)
    japanese = write_corpus(workspace, "news", sentences["ja"], "ja")

    default = default_tokenizer(workspace, [wiki])
    assert (default.name, model_of(default)["type"]) == ("default-en", "WordPiece")
    assert [fit["name"] for fit in default.counts["corpora"]] == ["web", "wiki"]
    assert "snow" in model_of(default)["vocab"]
    assert default_tokenizer(workspace, [write_corpus(workspace, "later", ["hail"] * 5)]) == default

    default = default_tokenizer(workspace, [japanese])
    assert (default.name, model_of(default)["type"]) == ("default-ja", "Unigram")
    with pytest.raises(SettingsError, match="en and ja"):
        default_tokenizer(workspace, [wiki, japanese])


def test_jobs_that_start_together_with_different_corpora_share_one_default(workspace, write_corpus, sentences):
    elsewhere = Workspace(workspace.root / "elsewhere")
    corpora = [write_corpus(elsewhere, f"part{part}", sentences["en"][part::4]) for part in range(4)]
    # File locks hold between threads just as between processes.
    with ThreadPoolExecutor(4) as jobs:
        defaults = list(jobs.map(lambda corpus: default_tokenizer(workspace, [corpus]), corpora))
    assert defaults == [Artifact.read(workspace.folder("tokenizer", "default-en"))] * 4
