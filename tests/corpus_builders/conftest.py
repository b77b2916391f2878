import json
import random

import pytest

from causalbert.core.shards import read_batches
from causalbert.corpus_builders.build import build_corpus
from causalbert.corpus_builders.settings import BuildSettings

_NOUNS = ["harbour", "orchard", "village", "library", "bridge", "market", "station", "garden", "museum", "valley"]
_CAUSAL = [
    "The match at field {0} was cancelled because pitch {0} was flooded.",
    "Flight {0} was delayed because the crew of plane {0} was ill.",
]


@pytest.fixture(scope="session")
def make_pages():
    """Pages as lists of sentences that all differ. Every other page has a causal sentence."""

    def make(count, shortest=8, longest=20):
        draw, pages = random.Random(0), []
        for page in range(count):
            sentences = [
                f"Walker {page} saw the {draw.choice(_NOUNS)} and the {draw.choice(_NOUNS)} on day {day} of the trip."
                for day in range(draw.randint(shortest, longest))
            ]
            if page % 2 == 0:
                sentences[draw.randrange(len(sentences))] = draw.choice(_CAUSAL).format(page)
            pages.append(sentences)
        return pages

    return make


@pytest.fixture
def write_source(tmp_path):
    def write(pages, name="pages.jsonl", space=" "):
        lines = (json.dumps({"id": f"p{n}", "text": space.join(page)}) + "\n" for n, page in enumerate(pages))
        (tmp_path / name).write_text("".join(lines))
        return tmp_path / name

    return write


@pytest.fixture
def build(tmp_path):
    def run(name, source, **options):
        defaults = {"workspace": tmp_path / "workspace", "workers": 1}
        return build_corpus(BuildSettings(name=name, source=source, **defaults | options))

    return run


@pytest.fixture(scope="session")
def rows_of():
    return lambda corpus: [row for batch in read_batches(corpus) for row in batch.to_pylist()]


@pytest.fixture
def small_chunks(monkeypatch):
    """A small source is handled as a crawl is: in many chunks, blocks of keys and shards."""
    monkeypatch.setattr("causalbert.corpus_builders.pages.SMALLEST_CHUNK", 1000)
    monkeypatch.setattr("causalbert.corpus_builders.chunks.BLOCK_ROWS", 100)
    monkeypatch.setattr("causalbert.corpus_builders.writing._SHARD_SENTENCES", 500)
