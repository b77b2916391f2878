"""From a page as it was read to sentences of prose. Case and characters are kept: only markup and spacing change."""

import html
import re
from collections import Counter
from dataclasses import dataclass

from resiliparse.extract.html2text import extract_plain_text
from resiliparse.parse.lang import detect_fast

from causalbert.corpus_builders.languages import LANGUAGES
from causalbert.corpus_builders.readers.records import Page
from causalbert.corpus_builders.sentences import split_sentences
from causalbert.corpus_builders.settings import LanguageFilter
from causalbert.corpus_builders.wikitext import GAP, strip_wikitext

LONGEST_SENTENCE = 2000
"""In characters. What runs on for longer is a list, a table or code."""

_LANGUAGE_SAMPLE = 600
_TAGS = "a|b|big|blockquote|center|code|div|em|font|i|li|math|noinclude|nowiki|ol|onlyinclude|p|poem|pre|ref|references"
_TAGS += "|section|small|span|strong|sub|sup|table|td|templatestyles|th|tr|u|ul"
_SENTENCE_END = r"""[.!?。！？…]["'”’」』)）]*"""

_BREAKS = "\r\x0b\x0c\x1c\x1d\x1e\x85\u2028\u2029"
_UNPRINTED = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\xad\u200b\u2028\u2029\ufeff]")

# A rule runs only on a page that holds one of its triggers, which is far quicker to find out than running the rule.
_REPAIRS = [
    (("<",), re.compile(r"<br ?/?>", re.IGNORECASE), "\n"),
    (("<",), re.compile(rf"</?(?:{_TAGS})(?: [^<>\n=]{{1,30}}=[^<>\n]{{0,200}})? ?/?>"), ""),
    # What is left of brackets whose pronunciation or translation was a template: "Paris ()", "Paris (; born 1900)".
    (("()", "( ", "(,", "(;"), re.compile(r" \([ ,;]*\)"), ""),
    (("( ", "(,", "(;"), re.compile(r"\( ?[,;][ ,;]*"), "("),
    (("（）", "（、", "（,"), re.compile(r"（[ 、,]*）|(?<=（)[、,][ 、,]*"), ""),
    (("  ",), re.compile(r"  +"), " "),
]
_ENTITY = re.compile(r"&(?:[a-zA-Z]{2,8}|#\d{1,7}|#x[0-9a-fA-F]{1,6});")
_MARKUP_TRIGGERS = ("[[", "]]", "{{", "}}", "|", '="', "formula_", "codice_", GAP, "\ufffd")
_MARKUP = re.compile(
    rf"""\[\[|\]\]|\{{\{{|\}}\}}|^\||\|\||(?:style|colspan|rowspan|align)="|(?:formula|codice)_\d|[{GAP}\ufffd]"""
)

_BROKEN_LINE = re.compile(r"\n(?<=[^\n]{40}[a-z,]\n)(?=[a-z])")
_WRAPPED_LINE = re.compile(r"""\n(?<=[^\n]{30}[^\n.!?。！？…:"”」]\n)(?=[^\n])""")
_FOOTNOTE = re.compile(r"\[(?:\d{1,3}|[a-z]|citation needed|注釈? ?\d+|要出典)\]")
_PROSE_LINE = re.compile(rf"{_SENTENCE_END}(?:\s|$)|。")
_BOILERPLATE = re.compile(
    r"enable javascript|javascript (?:is |must |を有効)|uses? cookies|cookie policy|privacy policy|terms of use"
    r"|all rights reserved|lorem ipsum|©|^[↑^]|無断転載|クッキーを使用|cookieを使用"
)
_SHORTEST_PROSE_LINE_BYTES = 25


@dataclass(frozen=True)
class Cleaner:
    language: str
    language_filter: LanguageFilter

    def sentences(self, page: Page, drops: Counter[str]) -> list[str]:
        """A page's sentences. There are none where the page is dropped, and `drops` then says why."""
        text = self._prose(page, drops)
        if text.strip() and not self._is_in_language(text, crawled=page.markup in ("html", "crawl")):
            drops["other_language_page"] += 1
            return []
        if page.markup == "sentences":
            sentences = [sentence for line in text.split("\n") if (sentence := line.strip())]
        else:
            sentences = split_sentences(text, self.language)
        if triggers := [trigger for trigger in _MARKUP_TRIGGERS if trigger in text]:
            marked = {one for trigger in triggers for one in sentences if trigger in one and _MARKUP.search(one)}
            sentences = _counting([one for one in sentences if one not in marked], sentences, "markup_sentence", drops)
        short = [one for one in sentences if len(one) <= LONGEST_SENTENCE]
        drops["empty_page"] += not short
        return _counting(short, sentences, "too_long_sentence", drops)

    def _prose(self, page: Page, drops: Counter[str]) -> str:
        text = page.text
        if page.markup == "html":
            text = extract_plain_text(text, main_content=True, list_bullets=False, alt_texts=False)
        elif page.markup == "wikitext":
            text = strip_wikitext(text)
        if "&" in text:
            text = _ENTITY.sub(lambda entity: html.unescape(entity.group()).replace("\xa0", " "), text)
        if _UNPRINTED.search(text):
            text = _UNPRINTED.sub(_printed, text.replace("\r\n", "\n"))
        for triggers, pattern, replacement in _REPAIRS:
            if any(trigger in text for trigger in triggers):
                text = pattern.sub(replacement, text)
        if page.markup in ("html", "crawl"):
            lines = [line for line in _FOOTNOTE.sub("", text).split("\n") if line.strip()]
            return "\n".join(_counting([line for line in lines if _is_prose(line)], lines, "boilerplate_line", drops))
        if page.markup == "wrapped":
            return _WRAPPED_LINE.sub(LANGUAGES[self.language].space, text)
        return _BROKEN_LINE.sub(" ", text) if page.markup == "text" else text

    def _is_in_language(self, text: str, *, crawled: bool) -> bool:
        if self.language_filter == "none":
            return True
        writing = LANGUAGES[self.language]
        # The middle of a page is more typical of it than its top.
        start = max(0, (len(text) - _LANGUAGE_SAMPLE) // 2)
        sample = text[start : start + _LANGUAGE_SAMPLE]
        for part in (sample, text):
            if sum(map(len, re.findall(writing.letters, part))) >= writing.least_letter_share * len(part):
                identify = crawled or self.language_filter == "all"
                return not identify or detect_fast(text, cutoff=5000)[0] in writing.identified_as
        return False


def _printed(character: re.Match[str]) -> str:
    return "\n" if character.group() in _BREAKS else " " if character.group() == "\t" else ""


def _is_prose(line: str) -> bool:
    """Menus, buttons and captions are short or hold no full stop."""
    long_enough = len(line.encode()) >= _SHORTEST_PROSE_LINE_BYTES
    return long_enough and bool(_PROSE_LINE.search(line)) and not _BOILERPLATE.search(line.lower())


def _counting(kept: list[str], before: list[str], reason: str, drops: Counter[str]) -> list[str]:
    drops[reason] += len(before) - len(kept)
    return kept
