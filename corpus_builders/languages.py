"""What differs between languages. To add one, add its code to `Language` and a row to `LANGUAGES`."""

from dataclasses import dataclass
from typing import Literal

Language = Literal["en", "ja"]


@dataclass(frozen=True, kw_only=True)
class Writing:
    space: str
    """What stands between words and between sentences."""
    sentence_pattern: str | None
    """Matches one sentence. Where it is None, sentencex finds the boundaries."""


# A full stop inside brackets ends no sentence. A bracket that stays open for long is taken to be a stray one.
_JAPANESE_SENTENCE = (
    r"(?=\S)(?:[^。！？!?「『（(\n]+|「[^「」\n]{0,300}」|『[^『』\n]{0,300}』|[（(][^（()）\n]{0,300}[）)]|[「『（(]"
    r"|[!?]+(?=[!-~])|[！？!?]+(?=と|って))*+[。！？!?]*[」』）)]*"
)

LANGUAGES: dict[str, Writing] = {
    "en": Writing(space=" ", sentence_pattern=None),
    "ja": Writing(space="", sentence_pattern=_JAPANESE_SENTENCE),
}
