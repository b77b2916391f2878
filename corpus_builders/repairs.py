"""Removes the markup that extractors leave in text, and finds the sentences that are beyond repair."""

import html
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ahocorasick_rs import AhoCorasick, Implementation

from causalbert.corpus_builders.wikitext import GAP

_TAGS = "a|b|big|blockquote|center|code|div|em|font|i|li|math|noinclude|nowiki|ol|onlyinclude|p|poem|pre|ref|references"
_TAGS += "|section|small|span|strong|sub|sup|table|td|templatestyles|th|tr|u|ul"
_LINE_BREAKS = "\r\x0b\x0c\x1c\x1d\x1e\x85\u2028\u2029"
_CONTROLS = map(chr, [*range(0x09), *range(0x0E, 0x1C), 0x1F, *range(0x7F, 0x85), *range(0x86, 0xA0)])
_INVISIBLE = "".join(_CONTROLS) + "\xad\u200b\u200e\u200f\ufeff"


class _Repair(NamedTuple):
    triggers: Sequence[str]
    """The pattern cannot match without one of these. One scan for all triggers costs less than any one pattern."""
    pattern: re.Pattern[str]
    replacement: str | Callable[[re.Match[str]], str]


def _character(entity: re.Match[str]) -> str:
    return html.unescape(entity.group()).replace("\xa0", " ")


_REPAIRS = [
    _Repair("&", re.compile(r"&(?:[a-zA-Z][a-zA-Z0-9]{1,7}|#\d{1,7}|#x[0-9a-fA-F]{1,6});"), _character),
    _Repair(_LINE_BREAKS, re.compile(f"\r\n|[{_LINE_BREAKS}]"), "\n"),
    _Repair("\x1b", re.compile(r"\x1b\[[0-9;]*m"), ""),  # terminal colours
    _Repair(_INVISIBLE, re.compile(f"[{_INVISIBLE}]"), ""),
    _Repair("<", re.compile(r"<(?i:br) ?/?>"), "\n"),
    _Repair("<", re.compile(rf"</?(?:{_TAGS})(?: [^<>\n=]{{1,30}}=[^<>\n]{{0,200}})? ?/?>"), ""),
    # What is left of brackets whose pronunciation or translation was a template: "Paris ()", "Paris (; born 1900)".
    _Repair(("()", "( )", "(,", "(;", "( ,", "( ;"), re.compile(r" \([ ,;]*\)"), ""),
    _Repair(("(,", "(;", "( ,", "( ;"), re.compile(r"\( ?[,;][ ,;]*"), "("),
    _Repair(("（）", "（、", "（,"), re.compile(r"（[ 、,]*）|(?<=（)[、,][ 、,]*"), ""),
    _Repair("\t", re.compile(r"\t"), " "),
    _Repair(("  ",), re.compile(r"  +"), " "),
]

# wikiextractor leaves a hole where a template gave a number or a date: "Its area is ."
_HOLES = [f" {word} {mark}" for word in ("is", "was", "of", "about", "approximately") for mark in ".,"]
_MARKUP_TRIGGERS = {"[[", "]]", "{{", "}}", "|", '="', "formula_", "codice_", GAP, "\ufffd", *_HOLES}
_MARKUP = re.compile(
    rf"""\[\[|\]\]|\{{\{{|\}}\}}|^\||\|\||(?:style|colspan|rowspan|align)="|(?:formula|codice)_\d|[{GAP}\ufffd]"""
    rf"""|(?:{"|".join(map(re.escape, _HOLES))})(?!\S)"""
)
_TRIGGERS = AhoCorasick(
    sorted(_MARKUP_TRIGGERS.union(*(repair.triggers for repair in _REPAIRS))), implementation=Implementation.DFA
)


def repaired(text: str) -> tuple[str, set[str]]:
    """The text, and the signs of markup that remain in it."""
    found = _triggers_in(text)
    for triggers, pattern, replacement in _REPAIRS:
        if not found.isdisjoint(triggers):
            text, changes = pattern.subn(replacement, text)
            found = _triggers_in(text) if changes else found
    return text, found & _MARKUP_TRIGGERS


def holds_markup(sentence: str) -> bool:
    return bool(_MARKUP.search(sentence))


def _triggers_in(text: str) -> set[str]:
    return set(_TRIGGERS.find_matches_as_strings(text))
