"""Dates and numbers for spaCy's rule matcher, because its German pipelines know neither."""

from typing import Any


def _word(pattern: str, op: str | None = None) -> dict[str, Any]:
    return {"LOWER": {"REGEX": f"^(?:{pattern})$"}} | ({"OP": op} if op else {})


_ENDING = "(?:e[mnrs]?)?"
_SMALL = "zwei|drei|vier|fünf|sechs|sieben|acht|neun"
_TENS = "(?:zwan|vier|fünf|sech|sieb|acht|neun)zig|drei(?:ß|ss)ig"
_PIECE = f"{_SMALL}|zehn|elf|zwölf|(?:sech|sieb)zehn|{_TENS}|hundert|tausend"
# "ein" alone is nearly always the article.
_SPELLED = f"(?:ein(?:und)?)?(?:{_PIECE})(?:und|eins?|{_PIECE})*"
# "achte" and "achten" are more often the verb.
_ORDINAL_STEM = f"ers|zwei|drit|vier|fünf|sechs|sieb|neun|elf|zwölf|(?:{_SMALL}|sech|sieb)?zehn|{_SPELLED}s"
_NUMBER = _word(rf"\d+(?:[.,]\d+)*|null|eins|{_SPELLED}|hunderten?|tausenden?|dutzend(?:en?)?")
_LARGE = _word(r"million(?:en)?|milliarden?|mio\.?|mrd\.?", "?")
# Tokenized text has a space before the dot of "9. Januar", and ordinary text has none.
_DAY, _DOT = _word(r"[0-3]?\d\.?"), _word(r"\.", "?")
_MONTHS = "januar|jänner|februar|märz|april|mai|juni|juli|august|september|oktober|november|dezember"
_YEARS = r"(?:1\d|20)\d\d\.?"
_PERIOD = _word("(?:tag|monat|jahr|jahrzehnt|jahrhundert)(?:e[ns]?|s)?|woche(?:n|nende)?")
_WHICH = _word(f"(?:letzt|nächst|vergangen|kommend|vorig|dies|jed|halb|einig|mehrer|viel|wenig|ein){_ENDING}|paar", "+")

PATTERNS = {
    "DAT": [
        [_DAY, _DOT, _word(_MONTHS), _word(_YEARS, "?")],
        [_word(_MONTHS), _word(_YEARS, "?")],
        [_word(rf"{_YEARS}|(?:1\d|20)?\d0ern?|\d\d?\.\d\d?\.(?:\d\d){{1,2}}"), {**_PERIOD, "OP": "?"}],
        [_word("heute|gestern|vorgestern|übermorgen|(?:mon|diens|donners|frei|sams|sonn)tags?|mittwochs?")],
        [{"ORTH": "morgen"}],  # with a capital, it is the morning
        [_NUMBER, _PERIOD],
        [_DAY, _DOT, _word("jahrhunderts?")],
        [_WHICH, _PERIOD],
        [_word("(?:jahr|monat|jahrzehnt|jahrhundert)en?|wochen")],
    ],
    "ORD": [
        [_word(f"(?:{_ORDINAL_STEM})te(?:[mnrs]|ns)?")],
        [_word(r"\d{1,3}\.") | {"SPACY": True}],  # at the end of a text, the dot is a full stop
    ],
    "CRD": [[_NUMBER, _LARGE]],
}
"""Where matches overlap the longest wins, and then the type that comes first here."""

NATIONALITY = (
    rf"\w+(?:isch|deutsch){_ENDING}|deutsch{_ENDING}|jude[n]?|christ(?:en)?|muslim(?:en?)?|\w+(?:aner|länder)n?"
)
"""Among what the pipeline calls MISC, which also holds titles and events."""
