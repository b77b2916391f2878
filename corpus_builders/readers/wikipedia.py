"""Readers for MediaWiki's XML dumps and for wikiextractor's <doc> output. Its JSON output is plain JSON Lines."""

import html
import re
from collections.abc import Iterator
from pathlib import Path
from typing import cast
from xml.etree.ElementTree import Element, ParseError, XMLPullParser
from xml.parsers.expat import ErrorString

from causalbert.corpus_builders.readers.records import (
    LARGEST_RECORD,
    Damage,
    Entry,
    Page,
    Reading,
    Skipped,
    UnreadableError,
    without_title,
)
from causalbert.corpus_builders.readers.streams import numbered_lines, open_bytes

_DOC_ATTRIBUTE = re.compile(r'(id|url|title)="(.*?)"(?= \w+="|>\s*$)')
_LONGEST_DOC_TAG = 4096
_MOST_ELEMENTS = 100_000  # in one page. A revision has about 15, and each takes far more memory than its tags do.
_TOO_LARGE = f"the page is larger than the limit of {LARGEST_RECORD >> 20} MiB"


def read_mediawiki(path: Path, reading: Reading) -> Iterator[Entry]:
    site, number = "", 0
    for element in _finished_elements(path):
        tag = element.tag.rpartition("}")[2]
        if tag == "base":
            site = (element.text or "").rpartition("/")[0]
        elif tag == "page":
            yield _article(element, site, number := number + 1)


def _finished_elements(path: Path) -> Iterator[Element]:
    """Each element as it closes. The tree is emptied after each page, so that memory stays flat."""
    parser: XMLPullParser[Element] = XMLPullParser(events=("start", "end"))
    root, page_start, elements = None, 0, 0
    try:
        with open_bytes(path) as file:
            while data := file.read1(2**16):  # type: ignore[attr-defined]
                parser.feed(data)
                for event, element in cast("Iterator[tuple[str, Element]]", parser.read_events()):
                    root = element if root is None else root
                    if event == "start":
                        elements += 1
                    else:
                        yield element
                        if element.tag.endswith("page"):
                            root.clear()
                            page_start, elements = file.tell(), 0
                if file.tell() - page_start > LARGEST_RECORD or elements > _MOST_ELEMENTS:
                    cause = f"{_TOO_LARGE} or {_MOST_ELEMENTS:,} elements. Use a dump without page histories."
                    raise UnreadableError(f"byte {page_start:,}", cause)
    except ParseError as error:
        raise UnreadableError(f"line {error.position[0]}", f"the XML is broken ({ErrorString(error.code)}).") from None
    try:
        parser.close()
    except ParseError as error:
        cause = "the dump ends before its closing tag, as a cut-off download does."
        raise UnreadableError(f"line {error.position[0]}", cause) from None


def _article(page: Element, site: str, number: int) -> Entry:
    revisions = page.findall("{*}revision")
    text = revisions[-1].findtext("{*}text", "") if revisions else ""
    if page.findtext("{*}ns", "0") != "0":
        return Skipped("not_article")
    if page.find("{*}redirect") is not None or text[:9].upper().startswith(("#REDIRECT", "#転送")):
        return Skipped("redirect")
    url = f"{site}/{page.findtext('{*}title', '').replace(' ', '_')}" if site else None
    return Page(text, number, "wikitext", page.findtext("{*}id"), url)


def read_wikiextractor(path: Path, reading: Reading) -> Iterator[Entry]:
    opened, size = 0, 0
    attributes: dict[str, str] = {}
    lines: list[str] = []
    for number, line in numbered_lines(path):
        if isinstance(line, Damage):
            yield line
        elif line.startswith("<doc "):
            if opened:
                yield Damage(f"line {opened}", "this <doc> is never closed.")
            found = _DOC_ATTRIBUTE.findall(line[:_LONGEST_DOC_TAG])
            attributes = {name: html.unescape(value) for name, value in found}
            opened, size, lines = number, 0, []
        elif not opened:
            if line.strip():
                yield Damage(f"line {number}", "there is text outside <doc> and </doc>.")
        elif line.strip() == "</doc>":
            text = without_title("\n".join([*lines, ""]), attributes.get("title"))
            yield Page(text, opened, "text", attributes.get("id"), attributes.get("url"))
            opened = 0
        else:
            lines.append(line.strip())
            if (size := size + len(line)) > LARGEST_RECORD:
                raise UnreadableError(f"line {opened}", f"{_TOO_LARGE}.")
    if opened:
        yield Damage(f"line {opened}", "the file ends inside this <doc>, as a cut-off one does.")
