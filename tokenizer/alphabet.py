"""What both kinds of tokenizer do with characters: how they normalize them, and which they keep."""

from collections import Counter
from collections.abc import Iterable

from tokenizers import normalizers

from causalbert.core.errors import InputError

_COVERAGE = 0.99999


def normalizing_steps(*, cased: bool, isolate_kanji: bool = False) -> list[normalizers.Normalizer]:
    # BERT strips accents when it lowercases, which would also turn が into か.
    cleaning = normalizers.BertNormalizer(handle_chinese_chars=isolate_kanji, strip_accents=False, lowercase=not cased)
    return [normalizers.NFKC(), cleaning]


def choose_alphabet(normalized_texts: Iterable[str], limit: int) -> list[str]:
    """The commonest characters, up to `limit` of them, that together make up 99.999% of the text."""
    counts: Counter[str] = Counter()
    for text in normalized_texts:
        counts.update(text)
    del counts[" "]
    if not counts:
        raise InputError("The corpus holds nothing but spaces and control characters, so there is nothing to learn.")
    alphabet, uncovered = [], _COVERAGE * counts.total()
    for character in sorted(counts, key=lambda character: (-counts[character], character))[:limit]:
        if uncovered > 0:
            alphabet.append(character)
            uncovered -= counts[character]
    return alphabet
