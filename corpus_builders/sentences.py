"""Sentence boundaries, as character offsets."""

import re

import sentencex

from causalbert.core.languages import LANGUAGES

_LONGEST_LINE = 200_000
"""In characters. sentencex's time grows with the square of a line's quotation marks, so a longer one is cut."""
_PIECE_OF_LINE = re.compile(rf".{{1,{_LONGEST_LINE}}}(?:$|[.!?](?= [A-Z]))|.{{{_LONGEST_LINE}}}", re.MULTILINE)


def sentence_spans(text: str, language: str) -> list[tuple[int, int]]:
    """Each sentence's start and end, without the space around it. A line break always ends a sentence."""
    spans, end = [], 0
    for sentence in split_sentences(text, language):
        start = text.index(sentence, end)
        end = start + len(sentence)
        spans.append((start, end))
    return spans


def split_sentences(text: str, language: str) -> list[str]:
    writing = LANGUAGES[language]
    if writing.missed_boundary:
        text = re.sub(writing.missed_boundary, ".\n", text)
    if writing.sentence_pattern:
        pieces = re.findall(writing.sentence_pattern, text)
    else:
        if len(text) > _LONGEST_LINE:
            text = "\n".join(_PIECE_OF_LINE.findall(text))
        # Only a blank line is sure to end a sentence for sentencex.
        pieces = sentencex.segment(language, text.replace("\n", "\n\n"))
    return [sentence for piece in pieces if (sentence := piece.strip())]
