"""The table of formats. A row here gives a reader its `--format`, its help and its detection."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Literal

from causalbert.corpus_builders.readers.records import Entry, Reading


@dataclass(frozen=True)
class Format:
    reader: str
    """`module:function` in this package. It is named, not imported, so that `--help` loads no parser."""
    suffixes: tuple[str, ...] = ()
    start: str | None = None
    """Matches the beginning of a file whose suffix says nothing."""
    guessed_page: str | None = None
    """What a page is, in a format that a file's first lines can only suggest. The user is told which was taken."""

    def read(self, path: Path, reading: Reading) -> Iterator[Entry]:
        reader: Callable[[Path, Reading], Iterator[Entry]] = resolve_name(f"{__package__}.{self.reader}")
        return reader(path, reading)


FORMATS = {
    "jsonl": Format("structured:read_json_lines", (".jsonl", ".ndjson", ".json"), r'\{\s*"'),
    "parquet": Format("structured:read_parquet", (".parquet",), "PAR1"),
    "table": Format("structured:read_table", (".csv", ".tsv")),
    "warc": Format("crawls:read_warc", (".warc", ".wet"), r"WARC/\d"),
    "mediawiki": Format("wikipedia:read_mediawiki", start=r"(<\?xml[^>]*>\s*)?<mediawiki"),
    "wikiextractor": Format("wikipedia:read_wikiextractor", start="<doc "),
    "html": Format("crawls:read_html", (".html", ".htm"), r"(?i)<!doctype html|<html"),
    "text": Format("plain:read_text", guessed_page="a file"),
    "paragraphs": Format("plain:read_paragraphs", guessed_page="the text up to a blank line"),
    "lines": Format("plain:read_lines", guessed_page="a line"),
    "bert": Format("plain:read_bert", guessed_page="sentences on their own lines, up to a blank one"),
}

if TYPE_CHECKING:
    FormatName = str
else:
    FormatName = Literal[*FORMATS]
