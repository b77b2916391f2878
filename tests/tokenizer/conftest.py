import json
import random
import re
from functools import cache
from importlib.resources import files
from itertools import product

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from causalbert.core import hub
from causalbert.core.artifacts import Identity, fingerprint_of
from causalbert.core.errors import ArtifactError
from causalbert.core.shards import SCHEMA
from causalbert.core.workspace import Workspace
from causalbert.tokenizer.loading import Tokenizer
from causalbert.tokenizer.settings import TokenizerSettings
from causalbert.tokenizer.training import train_tokenizer

OURS = ["en-wordpiece", "en-unigram", "ja-wordpiece", "ja-unigram"]
FROM_HUB = [
    "google-bert/bert-base-uncased",
    "google-bert/bert-base-cased",
    "google-bert/bert-base-multilingual-cased",
    "FacebookAI/roberta-base",
    "FacebookAI/xlm-roberta-base",
    "sentence-transformers/all-MiniLM-L6-v2",
]
MECAB_VOCABULARY = "[PAD] [UNK] [CLS] [SEP] [MASK] 大 ##雨 が か ガス 降っ た 。 株式 会社 の 火 ##災 abc [ ]"


@pytest.fixture(scope="session")
def sentences():
    """By language."""
    pages = (files("causalbert.launch") / "sample" / "web.jsonl").read_text().splitlines()
    parts = (
        ["昨日、", "東京で", "株式会社の近くで", "ABC地区では"],
        ["大雨が降った", "ガスが漏れた", "風が強かった", "かぎが壊れた", "バスが遅れた"],
        ["ため、", "ので", "から"],
        ["火災が起きた。", "道路が閉鎖された。", "パンが売れなかった。"],
    )
    return {
        "en": [sentence for page in pages for sentence in re.split(r"(?<=\.) ", json.loads(page)["text"])],
        "ja": ["".join(choice) for choice in product(*parts)],
    }


@pytest.fixture(scope="session")
def awkward_texts(sentences):
    """Prose, and seeded mixtures of what tokenizers get wrong."""
    bits = [*" \t\n\0\u3000\xa0\u200b\u0301\ufffd▁.'-é㍿ﬁİΣ🌧雨が", "  ", " ", "ｶﾞｽ", "ＡＢＣ", "Rain", " flood", "##s"]
    rng = random.Random(0)
    mixtures = ["".join(rng.choices(bits, k=rng.randrange(12))) for _ in range(300)]
    return ["", " ", "x" * 150, " ".join(sentences["en"][:30]), *sentences["en"][:30], *sentences["ja"][::9], *mixtures]


@pytest.fixture(scope="session")
def write_corpus():
    def write(workspace, name, sentences, language="en"):
        rows = [{"id": str(at), "sentences": sentences[at : at + 3]} for at in range(0, len(sentences), 3)]

        def write_shards(folder):
            for number, shard in enumerate((rows[: len(rows) // 2], rows[len(rows) // 2 :])):
                pq.write_table(pa.Table.from_pylist(shard, SCHEMA), folder / f"{number}.parquet")
            return {"documents": len(rows), "sentences": len(sentences)}

        settings = {"kind": "web", "language": language, "text": fingerprint_of(sentences)}
        return workspace.produce(name, Identity("corpus", settings), write_shards)

    return write


@pytest.fixture(scope="session")
def tokenizer_folder(tmp_path_factory, sentences, write_corpus):
    """The folder of one of `OURS`, of a hub tokenizer, or of "mecab", which is a `BertJapaneseTokenizer`."""
    workspace = Workspace(tmp_path_factory.mktemp("tokenizers"))

    @cache
    def folder(name):
        if name in OURS:
            language, kind = name.split("-")
            write_corpus(workspace, language, sentences[language], language)
            settings = TokenizerSettings(workspace=workspace.root, name=name, corpus=[language], kind=kind)
            return train_tokenizer(settings).path
        if name == "mecab":
            path = tmp_path_factory.mktemp("mecab")
            (path / "vocab.txt").write_text(MECAB_VOCABULARY.replace(" ", "\n") + "\n", encoding="utf-8")
            config = {"tokenizer_class": "BertJapaneseTokenizer", "word_tokenizer_type": "mecab", "do_lower_case": True}
            (path / "tokenizer_config.json").write_text(json.dumps(config))
            return path
        try:
            return hub.download("tokenizer", name)
        except ArtifactError as error:
            pytest.skip(str(error))

    return folder


@pytest.fixture(scope="session")
def load(tokenizer_folder):
    return cache(lambda name: Tokenizer.load(tokenizer_folder(name)))


@pytest.fixture(params=[*OURS, "mecab", *FROM_HUB])
def any_name(request):
    return request.param
