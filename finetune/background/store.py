"""A corpus's text on disk, by passage for quoting and by page for telling whose it is."""

import sqlite3
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

"""As in a `causal` corpus, whose rows thus stay whole."""

_FILE = "text.sqlite"


class Passage(NamedTuple):
    page: int
    sentences: list[str]


class Page(NamedTuple):
    """All the rows that come from one page."""

    names: list[str]
    folded: bytes
    """A sentence a line."""


class StoreWriter:
    def __init__(self, folder: Path) -> None:
        self._database = sqlite3.connect(folder / _FILE)
        # The folder is staged, so a journal would protect nothing.
        self._database.executescript(
            "PRAGMA page_size = 16384; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;"
            "CREATE TABLE passages (number INTEGER PRIMARY KEY, page INTEGER, sentences TEXT);"
            "CREATE TABLE documents (page INTEGER, names TEXT, folded BLOB);"
        )

    def add_document(self, page: int, names: Sequence[str], folded: bytes) -> None:
        self._database.execute("INSERT INTO documents VALUES (?, ?, ?)", (page, "\n".join(names), folded))

    def add_passage(self, number: int, passage: Passage) -> None:
        values = number, passage.page, "\n".join(passage.sentences)
        self._database.execute("INSERT INTO passages VALUES (?, ?, ?)", values)

    def finish(self) -> None:
        self._database.execute("CREATE INDEX pages ON documents (page)")
        self._database.commit()
        self._database.close()


class Store:
    def __init__(self, folder: Path) -> None:
        # An immutable file needs no locks, which network file systems often lack.
        address = f"{(folder / _FILE).resolve().as_uri()}?immutable=1"
        self._database = sqlite3.connect(address, uri=True, check_same_thread=False)
        self._database.execute(f"PRAGMA mmap_size = {2**40}")
        self._database.execute("SELECT 1 FROM passages LIMIT 0")  # A file that was cut short fails here, and not later.

    def passage(self, number: int) -> Passage:
        query = "SELECT page, sentences FROM passages WHERE number = ?"
        [(page, sentences)] = self._database.execute(query, (number,))
        return Passage(page, sentences.split("\n"))

    def page(self, key: int) -> Page:
        query = "SELECT names, folded FROM documents WHERE page = ? ORDER BY rowid"
        names, folded = zip(*self._database.execute(query, (key,)), strict=True)
        return Page("\n".join(names).split("\n"), b"\n".join(folded))
