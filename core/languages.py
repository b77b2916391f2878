"""What differs between languages. A new one is a row of `LANGUAGES`."""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from causalbert.core.errors import SettingsError


@dataclass(frozen=True, kw_only=True)
class Writing:
    space: str
    """What stands between words and between sentences."""
    full_stops: str = ""
    """The marks that end a sentence, besides . ! and ?."""
    sentence_pattern: str | None = None
    """Matches one sentence. Where it is None, sentencex finds the boundaries."""
    missed_boundary: str | None = None
    """Matches the full stop and space of a sentence end that sentencex passes over."""
    letters: str
    """Matches a run of the letters that mark the language's script."""
    least_letter_share: float
    """A page with a smaller share of those letters is in another script."""
    identified_as: tuple[str, ...]
    """What the language identifier may call a page that has passed the script test."""


# A full stop inside brackets ends no sentence. A bracket that stays open for long is taken to be a stray one.
_JAPANESE_SENTENCE = (
    r"(?=\S)(?:[^。．｡！？!?「『（(\n]+|「[^「」\n]{0,300}」|『[^『』\n]{0,300}』|[（(][^（()）\n]{0,300}[）)]|[「『（(]"
    r"|(?<=[0-9A-Za-z０-９Ａ-Ｚａ-ｚ])．|[!?]+(?=[!-~])|[！？!?]+(?=と|って))*+[。．｡！？!?]*[」』）)]*"
)

# sentencex ignores case, and so takes these words for Me., Ill., Miss. and the like.
_ENGLISH_WORD_NOT_ABBREVIATION = (
    r"\.(?:(?<= (?:me|no|ok|mm|hr)\.)|(?<= (?:ill|art|fed|may|arc|min|sec|etc)\.)|(?<= miss\.)) (?=[A-Z][a-z ])"
)

LANGUAGES: dict[str, Writing] = {
    "en": Writing(
        space=" ",
        missed_boundary=_ENGLISH_WORD_NOT_ABBREVIATION,
        letters="[A-Za-z]+",
        least_letter_share=0.3,
        identified_as=("en",),
    ),
    # The identifier takes Japanese that is rich in kanji for Chinese, which the test for kana has ruled out.
    "ja": Writing(
        space="",
        full_stops="。．｡！？",
        sentence_pattern=_JAPANESE_SENTENCE,
        letters="[ぁ-ヿｦ-ﾟ]+",
        least_letter_share=0.05,
        identified_as=("ja", "zh"),
    ),
}

if TYPE_CHECKING:
    Language = str
else:
    Language = Literal[*LANGUAGES]


def full_stops() -> str:
    """Those of all the languages, to stand in a pattern's brackets."""
    return re.escape("".join(writing.full_stops for writing in LANGUAGES.values()))


def writing_of(language: str) -> Writing:
    """For a code that no setting has checked, such as that of a corpus from the hub."""
    if language not in LANGUAGES:
        raise SettingsError(f"There is no language {language!r}. This causalbert knows {', '.join(LANGUAGES)}.")
    return LANGUAGES[language]
