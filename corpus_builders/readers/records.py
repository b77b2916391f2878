"""What a reader yields."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

LARGEST_RECORD = 2**24
"""In bytes, for one line, page or crawl record. The longest Wikipedia articles have under a tenth of it."""

Markup = Literal["text", "wrapped", "sentences", "crawl", "html", "wikitext"]
"""wrapped: lines may break inside sentences. sentences: one on each line. crawl: a web page's text, menus and all."""


class Page(NamedTuple):
    text: str
    position: int
    """Its line or record number, counted from 1."""
    markup: Markup = "text"
    id: str | None = None
    url: str | None = None
    source: str | None = None


class Skipped(NamedTuple):
    """A sound record that holds no prose, such as a redirect."""

    reason: str


class Damage(NamedTuple):
    """A record that cannot be read."""

    where: str
    cause: str

    def __str__(self) -> str:
        return f"{self.where}: {self.cause}"


Entry = Page | Skipped | Damage


class UnreadableError(Exception):
    """Nothing more can be read from a file. Its arguments are those of `Damage`."""


@dataclass(frozen=True)
class Reading:
    text_field: str = "text"
    format: str | None = None
    alone: bool = False
    """Whether the file is the whole source."""


def page_from_fields(fields: Mapping[str, Any], text_field: str, unit: str, position: int) -> Entry:
    """A JSON object or a table's row as a page. A list in the text field is taken for its sentences."""
    text: Any = fields
    for name in [text_field] if text_field in fields else text_field.split("."):
        if not isinstance(text, Mapping) or name not in text:
            cause = f"there is no field `{text_field}`, only: {', '.join(fields)[:300]}. Name one with --text-field."
            return Damage(f"{unit} {position}", cause)
        text = text[name]
    if text is None:
        return Skipped("empty")
    markup: Markup = "text"
    if isinstance(text, list) and all(isinstance(sentence, str) for sentence in text):
        text, markup = "\n".join(text), "sentences"
    if not isinstance(text, str):
        return Damage(f"{unit} {position}", f"`{text_field}` must be text, and is {str(text)[:60]}.")
    if len(text) > LARGEST_RECORD:
        return Skipped("too_large")
    metadata = fields.get("metadata")
    url = fields.get("url") or (metadata.get("url") if isinstance(metadata, Mapping) else None)
    labels = (None if value is None else str(value) for value in (fields.get("id"), url, fields.get("source")))
    return Page(without_title(text, fields.get("title")), position, markup, *labels)


def without_title(text: str, title: object) -> str:
    """wikiextractor repeats an article's title as its first line."""
    return text.removeprefix(f"{title}\n") if title else text
