"""From a page as it was read to sentences of prose. Case and characters are kept: only markup and spacing change."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from resiliparse.extract.html2text import extract_plain_text
from resiliparse.parse.lang import detect_fast

from causalbert.core.languages import LANGUAGES, full_stops
from causalbert.corpus_builders.readers.records import Markup, Page
from causalbert.corpus_builders.repairs import holds_markup, repaired
from causalbert.corpus_builders.sentences import split_sentences
from causalbert.corpus_builders.settings import LanguageFilter
from causalbert.corpus_builders.wikitext import strip_wikitext

LONGEST_SENTENCE = 2000
"""In characters. What runs on for longer is a list, a table or code."""

_SHORTEST_SURE_SENTENCE = 12  # A shorter one is checked for being only punctuation.
_MOST_UNCLOSED_TAGS = 10_000  # Parsing time grows with the square of the depth: 40,000 open <div>s took 10 s.
_SCRIPT_SAMPLE = 200
_CRAWLED = ("html", "crawl")

_TAG = re.compile(r"<(/?)([a-z][a-z0-9]*)")
_NEVER_NESTED = frozenset({"br", "hr", "img", "input", "link", "meta", "wbr", "p", "li", "td", "th", "tr", "option"})
_BROKEN_LINE = re.compile(r"\n(?<=[^\n]{40}[a-z,]\n)(?=[a-z])")
_WRAPPED_LINE = re.compile(rf"""\n(?<=[^\n]{{30}}[^\n.!?{full_stops()}…:"”」]\n)(?=[^\n])""")
_FOOTNOTE = re.compile(r"\[(?:\d{1,3}|[a-z]|citation needed|注釈? ?\d+|要出典)\]")
_HOLDS_SENTENCE = re.compile(rf"""[.!?]["'”’)]*(?:\s|$)|[{full_stops()}]""")
_BOILERPLATE = re.compile(
    r"enable javascript|javascript (?:is |must |を有効)|(?:site|we) uses? cookies|cookie policy"
    r"|(?:our|the) (?:privacy policy|terms of use)|all rights reserved|lorem ipsum|©|^[↑^]"
    r"|無断転載|クッキーを使用|cookieを使用"
)
_SHORTEST_CONTENT_BYTES = 25
_LONGEST_NOTICE = 400


@dataclass(frozen=True)
class Cleaner:
    language: str
    language_filter: LanguageFilter

    def sentences(self, page: Page, drops: Counter[str]) -> list[str]:
        """A page's sentences. There are none where the page is dropped, and `drops` then says why."""
        if page.markup == "html" and _nests_too_deeply(page.text):
            drops["unclosed_tags_page"] += 1
            return []
        text, signs_of_markup = repaired(_plain_text(page))
        text = self._prose(text, page.markup, drops)
        if text.strip() and not self.is_in_language(text, crawled=page.markup in _CRAWLED):
            drops["other_language_page"] += 1
            return []
        if page.markup == "sentences":
            sentences = [sentence for line in text.split("\n") if (sentence := line.strip())]
        else:
            sentences = split_sentences(text, self.language)
        suspects = [one for one in sentences if not _SHORTEST_SURE_SENTENCE <= len(one) <= LONGEST_SENTENCE]
        suspects += [one for sign in signs_of_markup for one in sentences if sign in one]
        if faults := {one: fault for one in suspects if (fault := _fault(one))}:
            drops.update(faults[one] for one in sentences if one in faults)
            sentences = [one for one in sentences if one not in faults]
        drops["empty_page"] += not sentences
        return sentences

    def _prose(self, text: str, markup: Markup, drops: Counter[str]) -> str:
        """Drops the lines that are no prose, and joins those that break inside a sentence."""
        if markup in _CRAWLED:
            return _lines_passing(_is_content, _FOOTNOTE.sub("", text), drops)
        if markup == "wikitext":
            return _lines_passing(_HOLDS_SENTENCE.search, text, drops)
        if markup == "wrapped":
            return _WRAPPED_LINE.sub(LANGUAGES[self.language].space, text)
        return _BROKEN_LINE.sub(" ", text) if markup == "text" else text

    def is_in_language(self, text: str, *, crawled: bool) -> bool:
        if self.language_filter == "none":
            return True
        writing = LANGUAGES[self.language]
        # A sample from the middle clears most pages. No page is dropped before all of it has been counted.
        start = max(0, (len(text) - _SCRIPT_SAMPLE) // 2)
        sample = text[start : start + _SCRIPT_SAMPLE]
        for part in (sample, text):
            if sum(map(len, re.findall(writing.letters, part))) >= writing.least_letter_share * len(part):
                identify = crawled or self.language_filter == "all"
                return not identify or detect_fast(text, cutoff=5000)[0] in writing.identified_as
        return False


def _nests_too_deeply(html: str) -> bool:
    if html.count("<") <= _MOST_UNCLOSED_TAGS:
        return False
    unclosed: Counter[str] = Counter()
    depth = 0
    for tag in _TAG.finditer(html.lower()):
        change = -bool(unclosed[tag[2]]) if tag[1] else tag[2] not in _NEVER_NESTED
        unclosed[tag[2]] += change
        if (depth := depth + change) > _MOST_UNCLOSED_TAGS:
            return True
    return False


def _plain_text(page: Page) -> str:
    if page.markup == "html":
        return extract_plain_text(page.text, main_content=True, list_bullets=False, alt_texts=False)
    return strip_wikitext(page.text) if page.markup == "wikitext" else page.text


def _fault(sentence: str) -> str | None:
    if len(sentence) > LONGEST_SENTENCE:
        return "too_long_sentence"
    if holds_markup(sentence):
        return "markup_sentence"
    return None if any(map(str.isalnum, sentence)) else "wordless_sentence"


def _is_content(line: str) -> bool:
    """Menus, buttons and captions are short or hold no full stop."""
    long_enough = len(line.encode()) >= _SHORTEST_CONTENT_BYTES
    is_notice = len(line) <= _LONGEST_NOTICE and _BOILERPLATE.search(line.lower())
    return long_enough and bool(_HOLDS_SENTENCE.search(line)) and not is_notice


def _lines_passing(test: Callable[[str], object], text: str, drops: Counter[str]) -> str:
    lines = [line for line in text.split("\n") if line.strip()]
    kept = list(filter(test, lines))
    drops["boilerplate_line"] += len(lines) - len(kept)
    return "\n".join(kept)
