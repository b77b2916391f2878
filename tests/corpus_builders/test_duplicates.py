import random

import numpy as np
import pytest

from causalbert.corpus_builders.chunks import Chunk, Mask
from causalbert.corpus_builders.engine import Job
from causalbert.corpus_builders.minhash import band_keys
from causalbert.corpus_builders.repeats import flag_repeats
from causalbert.corpus_builders.settings import EngineSettings

KANA = [chr(code) for code in range(ord("ぁ"), ord("ん"))]


@pytest.mark.parametrize("keys_per_row", [1, 3])
@pytest.mark.usefixtures("small_chunks")
def test_repeats_across_blocks_equal_those_of_a_set(tmp_path, keys_per_row):
    draw = np.random.default_rng(0)
    pool = np.append(draw.integers(2**64, size=400, dtype=np.uint64), np.array([0, 2**63, 2**64 - 1] * 9, np.uint64))
    chunks = [Chunk(tmp_path / f"{number}.parquet", int(draw.integers(1, 40)), 0) for number in range(25)]
    keys = {
        chunk: np.stack([draw.choice(pool, keys_per_row, replace=False) for _ in range(chunk.rows)]) for chunk in chunks
    }
    flag_repeats(Job(EngineSettings(), 1, tmp_path), chunks, keys.get, keys_per_row)
    seen = set()
    for chunk in chunks:
        expected = []
        for row in keys[chunk].tolist():
            expected.append(not seen.isdisjoint(row) or len(set(row)) < len(row))
            seen.update(row)
        assert Mask("repeat", tmp_path).of(chunk).tolist() == expected


def test_bands_agree_as_often_as_theory_says():
    draw, shared = random.Random(0), []
    for _ in range(200):
        common, first, second = ("".join(draw.choices("abcdefgh", k=length)) for length in (1623, 200, 200))
        shared.append(np.mean(band_keys(common + first) == band_keys(common + second)))
    assert np.mean(shared) == pytest.approx((1600 / 2000) ** 8, abs=0.025)


@pytest.mark.parametrize(
    ("language", "letters", "space", "stop"), [("en", "abcdefg", " ", "?"), ("ja", KANA, "", "。")]
)
def test_near_duplicates_go_and_other_pages_stay(build, write_source, rows_of, language, letters, space, stop):
    draw = random.Random(0)

    def sentence():
        return space.join("".join(draw.choices(letters, k=4)) for _ in range(8)).capitalize() + stop

    originals = [[sentence() for _ in range(40)] for _ in range(10)]
    edited = [[*page[:20], sentence(), *page[21:]] for page in originals]
    related = [[*page[:8], *(sentence() for _ in range(32))] for page in originals]
    source = write_source([*originals, *edited, *related, originals[0]], space=space)
    corpus = build("web", source, language=language, dedup="near")
    assert [row["sentences"] for row in rows_of(corpus)] == originals + related
    assert corpus.counts["dropped"] == {"duplicate_page": 1, "near_duplicate_page": 10}
    assert build("all", source, kind="web", language=language, dedup="none").counts["documents"] == 31
