"""Reduces text to its letters and digits, for comparing. The corpus itself is never folded."""

import re
import unicodedata

_ASCII_OTHERS = bytes(code for code in range(128) if not chr(code).isalnum() and chr(code) != "\n")
_WIDE_OTHERS = re.compile(r"[^\x00-\x7f\w]+")


def fold(text: str) -> bytes:
    """The same for texts that differ only in case, width, spacing or punctuation. Line breaks are kept."""
    if not text.isascii():
        text = _WIDE_OTHERS.sub("", unicodedata.normalize("NFKC", text))
    return text.casefold().encode().translate(None, _ASCII_OTHERS)
