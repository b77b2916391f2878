"""How well a tokenizer fits a corpus."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from causalbert.core.errors import SettingsError
from causalbert.core.languages import writing_of
from causalbert.tokenizer.loading import Tokenizer
from causalbert.tokenizer.words import japanese_word_offsets


def measure(tokenizer: Tokenizer, sentences: Sequence[str], language: str) -> dict[str, float | None]:
    ids = tokenizer.encode(sentences).ids
    tokens, words = max(ids.size, 1), _count_words(sentences, language)
    return {
        "tokens_per_word": round(ids.size / words, 3) if words else None,
        "characters_per_token": round(sum(map(len, sentences)) / tokens, 3),
        "unknown_rate": round(int((ids == tokenizer.unk_id).sum()) / tokens, 6),
    }


def describe(counts: dict[str, Any], asked_size: int) -> str:
    """A tokenizer's counts, for the screen."""
    size = counts["vocab_size"]
    shortfall = f" (the text is too small for {asked_size:,})" if size < asked_size else ""
    lines = [f"{size:,} tokens{shortfall}, learned from {counts['sentences']:,} sentences."]
    for fit in counts["corpora"]:
        per_word = f"{fit['tokens_per_word']:.2f} tokens a word, " if fit["tokens_per_word"] else ""
        lines.append(
            f"  {fit['name']}: {per_word}{fit['characters_per_token']:.2f} characters a token, "
            f"{fit['unknown_rate']:.3%} of tokens unknown"
        )
    return "\n".join(lines)


def _count_words(sentences: Sequence[str], language: str) -> int | None:
    if writing_of(language).space:
        return sum(len(sentence.split()) for sentence in sentences)
    if language == "ja":
        # Training needs no dictionary, so a missing one only costs this figure.
        with suppress(SettingsError):
            return sum(len(japanese_word_offsets(sentence)) for sentence in sentences)
    return None
