import csv

import pytest

from causalbert.corpus_builders.recognizer.model import Recognizer


@pytest.fixture(scope="session")
def recognizers():
    return {language: Recognizer.load(language) for language in ("en", "ja")}


@pytest.fixture
def write_table(tmp_path):
    """Writes the <ARG0> form. A row is its text and then its tagged copies."""

    def write(*rows, name="spans.csv"):
        with (tmp_path / name).open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([("text", "causal_text_w_pairs"), *((text, copies) for text, *copies in rows)])
        return tmp_path / name

    return write
