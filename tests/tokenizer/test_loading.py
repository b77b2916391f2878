import json
import pickle
import shutil
import subprocess
import sys

import numpy as np
import pytest
import tokenizers
from transformers import AutoTokenizer, BertConfig

from causalbert.core.errors import ArtifactError
from causalbert.tokenizer.encoded import Encoded
from causalbert.tokenizer.loading import Tokenizer
from causalbert.tokenizer.word_cache import WordCache


def rows(encoded):
    return [row.tolist() for row in np.split(encoded.ids, encoded.starts[1:])]


def assert_same_as_stock(tokenizer, stock, texts):
    expected = stock(texts, add_special_tokens=False, return_offsets_mapping=stock.is_fast)
    assert rows(tokenizer.encode(texts)) == expected["input_ids"]
    tokenized = tokenizer.encode_with_offsets(texts)
    assert [one.ids.tolist() for one in tokenized] == expected["input_ids"]
    if stock.is_fast:
        assert [list(map(tuple, one.offsets.tolist())) for one in tokenized] == expected["offset_mapping"]
    first, second = rows(tokenizer.encode(["rain", "大雨"]))
    between = [tokenizer.sep_id] * tokenizer.separators_between
    assert stock("rain", "大雨")["input_ids"] == [tokenizer.cls_id, *first, *between, *second, tokenizer.sep_id]
    assert tokenizer.size == len(stock)
    assert tokenizer.special_ids == set(stock.all_special_ids)
    for role in ("mask", "pad", "unk"):
        assert getattr(tokenizer, f"{role}_id") == getattr(stock, f"{role}_token_id")


@pytest.fixture
def edited(tokenizer_folder, tmp_path):
    """A copy of a tokenizer's folder with other options in its config."""

    def edit(name, **options):
        shutil.copytree(tokenizer_folder(name), tmp_path, dirs_exist_ok=True)
        config = tmp_path / "tokenizer_config.json"
        config.write_text(json.dumps(json.loads(config.read_text()) | options))
        return tmp_path

    return edit


def test_ids_and_offsets_equal_stock_transformers(any_name, load, tokenizer_folder, awkward_texts):
    assert_same_as_stock(load(any_name), AutoTokenizer.from_pretrained(tokenizer_folder(any_name)), awkward_texts)


@pytest.mark.parametrize("name", ["en-wordpiece", "ja-wordpiece", "ja-unigram", "mecab", "google-bert/bert-base-cased"])
def test_saved_beside_a_bert_it_stays_the_same(name, load, tmp_path, awkward_texts):
    tokenizer = load(name)
    BertConfig().save_pretrained(tmp_path)
    tokenizer.save(tmp_path, max_length=128)

    stock, reloaded = AutoTokenizer.from_pretrained(tmp_path), Tokenizer.load(tmp_path)
    assert_same_as_stock(tokenizer, stock, awkward_texts)
    first, second = tokenizer.encode(["rain", "大雨"]).lengths
    assert stock("rain", "大雨")["token_type_ids"] == [0] * (first + 2) + [1] * (second + 1)
    assert stock.model_max_length == 128
    assert reloaded.fingerprint == tokenizer.fingerprint
    assert reloaded.extends(tokenizer)


@pytest.mark.parametrize("name", ["ja-wordpiece", "ja-unigram"])
def test_voicing_marks_survive_training_export_and_reload(name, load, tmp_path):
    BertConfig().save_pretrained(tmp_path)
    load(name).save(tmp_path, max_length=128)
    stock = AutoTokenizer.from_pretrained(tmp_path)
    for written, read in [("が", "が"), ("か", "か"), ("か\u3099", "が"), ("ﾊﾟﾝ", "パン"), ("バス", "バス")]:
        assert stock.decode(Tokenizer.load(tmp_path).encode([written]).ids) == read


def test_special_tokens_in_text_stay_text(any_name, load):
    tokenizer = load(any_name)
    texts = ["[SEP]", "a [MASK] b[CLS][PAD]", "<s>a</s> <mask> <pad>", "［ＳＥＰ］＜ｓ＞"]
    forbidden = tokenizer.special_ids - {tokenizer.unk_id}
    assert forbidden.isdisjoint(tokenizer.encode(texts).ids.tolist())
    assert all(forbidden.isdisjoint(one.ids.tolist()) for one in tokenizer.encode_with_offsets(texts))


@pytest.mark.parametrize("name", ["en-wordpiece", "ja-unigram", "mecab"])
def test_another_process_gets_the_same_tokenizer(name, load):
    texts = ["Rain [SEP] 大雨"]
    assert rows(pickle.loads(pickle.dumps(load(name))).encode(texts)) == rows(load(name).encode(texts))


@pytest.mark.parametrize("name", ["en-wordpiece", "ja-unigram", "mecab"])
@pytest.mark.parametrize("language", ["en", "ja"])
@pytest.mark.parametrize("texts", [[], ["", " "]])
def test_no_text_gives_no_tokens(name, language, texts, load):
    encoded = load(name).encode(texts)
    assert (encoded.ids.size, encoded.lengths.tolist()) == (0, [0] * len(texts))
    assert load(name).word_starts(texts, encoded, language).size == 0


def test_half_a_surrogate_pair_counts_as_one_unreadable_character(load):
    tokenizer = load("en-wordpiece")
    assert rows(tokenizer.encode(["rain \ud83c snow"])) == rows(tokenizer.encode(["rain snow"]))
    assert tokenizer.encode_with_offsets(["rain \ud83c snow"])[0].offsets.tolist() == [[0, 4], [7, 11]]


def test_word_cache_encodes_a_word_once_until_it_is_full():
    asked = []

    def code_points(words):
        asked.append(words)
        return Encoded.of_rows([list(map(ord, word)) for word in words])

    cache = WordCache(code_points, max_characters=4)
    assert rows(cache.encode(["ab c ab", "c"])) == [[97, 98, 99, 97, 98], [99]]
    assert rows(cache.encode(["c de"])) == [[99, 100, 101]]
    assert rows(cache.encode(["c"])) == [[99]]
    assert asked == [["ab", "c"], ["de"], ["c"]]


def test_stored_padding_and_truncation_are_ignored(edited, load):
    folder = edited("en-wordpiece")
    stored = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
    stored.enable_padding(length=4)
    stored.enable_truncation(4)
    stored.save(str(folder / "tokenizer.json"))
    tokenizer = Tokenizer.load(folder)
    assert [len(one.ids) for one in tokenizer.encode_with_offsets(["rain", "rain " * 9])] == [1, 9]
    assert tokenizer.fingerprint == load("en-wordpiece").fingerprint


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("google-bert/bert-base-cased", {"do_lower_case": True, "strip_accents": False}),
        ("FacebookAI/roberta-base", {"add_prefix_space": True}),
        ("mecab", {"do_lower_case": False}),
        ("mecab", {"subword_tokenizer_type": "character"}),
        ("mecab", {"do_word_tokenize": False}),
    ],
)
def test_options_in_the_config_change_ids_and_fingerprint(name, options, edited, load, awkward_texts):
    folder = edited(name, **options)
    tokenizer = Tokenizer.load(folder)
    assert_same_as_stock(tokenizer, AutoTokenizer.from_pretrained(folder), awkward_texts)
    assert tokenizer.extends(load(name))
    assert tokenizer.fingerprint != load(name).fingerprint


@pytest.mark.parametrize("name", ["en-wordpiece", "mecab"])
def test_added_tokens_are_kept_whole(name, tokenizer_folder, load, tmp_path):
    stock = AutoTokenizer.from_pretrained(tokenizer_folder(name))
    stock.add_tokens(["acid rain", "雨雲"])
    stock.save_pretrained(tmp_path)
    tokenizer = Tokenizer.load(tmp_path)
    assert_same_as_stock(tokenizer, stock, ["the acid rain fell", "大雨雲が"])
    assert tokenizer.extends(load(name))
    assert not load(name).extends(tokenizer)


def test_a_bare_vocabulary_beside_a_bert_will_do(tmp_path):
    BertConfig().save_pretrained(tmp_path)
    (tmp_path / "vocab.txt").write_text("[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\nrain\n##s\n")
    [tokenized] = Tokenizer.load(tmp_path).encode_with_offsets(["Rains fell"])
    assert (tokenized.ids.tolist(), tokenized.offsets.tolist()) == ([5, 6, 1], [[0, 4], [4, 5], [6, 10]])


def test_loading_and_encoding_import_neither_transformers_nor_torch(tokenizer_folder):
    code = (
        "import pathlib, sys; from causalbert.tokenizer.training import Tokenizer;"
        "Tokenizer.load(pathlib.Path(sys.argv[1])).encode(['rain']);"
        "print(sorted({'torch', 'transformers'} & sys.modules.keys()))"
    )
    assert subprocess.check_output([sys.executable, "-c", code, tokenizer_folder("en-wordpiece")]).strip() == b"[]"


def test_a_folder_without_a_tokenizer_is_refused(tmp_path):
    BertConfig().save_pretrained(tmp_path)
    with pytest.raises(ArtifactError, match="holds no tokenizer"):
        Tokenizer.load(tmp_path)


@pytest.mark.parametrize("file", ["tokenizer.json", "tokenizer_config.json"])
def test_a_damaged_file_is_named(file, edited):
    folder = edited("en-wordpiece")
    (folder / file).write_text('{"cut": ')
    with pytest.raises(ArtifactError, match=f"{file} is damaged"):
        Tokenizer.load(folder)


def test_a_missing_special_token_is_named(edited):
    with pytest.raises(ArtifactError, match=r"has no mask_token \(<hide>\)"):
        Tokenizer.load(edited("en-wordpiece", mask_token="<hide>"))


def test_code_in_the_folder_is_never_run(edited):
    folder = edited("mecab", tokenizer_class="Own", auto_map={"AutoTokenizer": ["own.Own", None]})
    (folder / "own.py").write_text(f"open({str(folder / 'ran')!r}, 'w').close()")
    with pytest.raises(ArtifactError, match="never run"):
        Tokenizer.load(folder)
    assert not (folder / "ran").exists()


def test_a_missing_word_splitter_names_the_extra(tokenizer_folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "fugashi", None)
    with pytest.raises(ArtifactError, match="pip install fugashi unidic-lite"):
        Tokenizer.load(tokenizer_folder("mecab"))
