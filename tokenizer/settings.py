"""The settings of `causalbert tokenizer train`."""

from typing import Annotated, Literal

from pydantic import Field

from causalbert.core.settings import UNRECORDED, ArtifactSettings, Name, Seed

Kind = Literal["wordpiece", "unigram"]


class TokenizerSettings(ArtifactSettings):
    name: Name
    """The tokenizer's name in the workspace."""

    corpus: Annotated[list[str], UNRECORDED, Field(min_length=1)]
    """The corpora to learn from. Each gets an equal share of the sample."""

    kind: Kind | None = None
    """Default: unigram where a corpus is Japanese, and wordpiece otherwise."""

    vocab_size: Annotated[int, Field(ge=16, le=1_000_000)] = 32_000
    """The most tokens, special ones included. A small corpus yields fewer."""

    cased: bool = False
    """Keep capital letters. Accents and voicing marks are always kept."""

    sample_sentences: Annotated[int, Field(ge=1)] = 500_000
    """The most sentences to learn from, which bounds time and memory."""

    seed: Seed = 0
    """Decides which sentences are drawn."""
