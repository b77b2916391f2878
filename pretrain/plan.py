"""Works out and checks everything about a run that can be known before a model is loaded."""

from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import Any, Self

from causalbert.core.artifacts import Artifact, Identity, Input
from causalbert.core.encoder.config import BERT_POSITIONS, EncoderConfig
from causalbert.core.errors import InputError, SettingsError
from causalbert.core.workspace import Workspace
from causalbert.pretrain.batches import Batches, Lengths
from causalbert.pretrain.masking import Masking
from causalbert.pretrain.recipes import MUON_MULTIPLIER, RECIPES
from causalbert.pretrain.settings import PretrainSettings
from causalbert.pretrain.streams import Corpus, require_documents
from causalbert.pretrain.token_cache import TokenCache
from causalbert.tokenizer.checkpoint import Checkpoint
from causalbert.tokenizer.loading import Tokenizer
from causalbert.tokenizer.training import default_tokenizer

SIZES = {"tiny": (2, 128), "small": (4, 512), "base": (12, 768), "large": (24, 1024)}
"""Layers and width, as in Google's released models."""

_MOST_EPOCHS_UNASKED = 100
_MOST_RANDOM_SHARE = 0.95


@dataclass(frozen=True, kw_only=True)
class Plan:
    name: str
    settings: PretrainSettings
    """With every default filled in. `steps` stays empty until `minutes` have been turned into it."""
    corpora: list[Artifact]
    parent: Checkpoint | None
    tokenizer: Tokenizer
    tokenizer_source: Input
    config: EncoderConfig
    batches: Batches

    @classmethod
    def of(cls, asked: PretrainSettings) -> Self:
        workspace = Workspace(asked.workspace)
        corpora = [workspace.open("corpus", reference) for reference in asked.corpus]
        for corpus in corpora:
            require_documents(corpus.name, corpus.counts["documents"])
            if corpus.counts["sentences"] == corpus.counts["documents"] and not asked.mlm_only:
                raise _too_few_next_sentences(corpus.name, 1.0)
        parent = Checkpoint.open(workspace, asked.parent) if asked.parent else None
        mixture = "-".join(corpus.name for corpus in corpora)
        name = asked.name or (f"{PurePath(parent.input.name).name}+{mixture}" if parent else mixture)
        workspace.folder("run", name)

        tokenizer_source, tokenizer = _choose_tokenizer(asked, workspace, corpora, parent)
        settings = with_defaults(asked, name, parent.config.max_length if parent else None)
        plan = cls(
            name=name,
            settings=settings,
            corpora=corpora,
            parent=parent,
            tokenizer=tokenizer,
            tokenizer_source=tokenizer_source,
            config=_architecture(settings, tokenizer, parent),
            batches=_batches(settings, workspace, corpora, tokenizer, parent),
        )
        plan._check_data(steps_were_asked_for=bool(asked.steps or asked.minutes))
        return plan

    def with_steps(self, steps: int) -> Self:
        return replace(self, settings=self.settings.model_copy(update={"steps": steps, "minutes": None}))

    @property
    def steps(self) -> int:
        assert self.settings.steps is not None, "minutes are turned into steps first"
        return self.settings.steps

    @property
    def identity(self) -> Identity:
        inputs = {f"corpus {number}": corpus.as_input() for number, corpus in enumerate(self.corpora, 1)}
        inputs["tokenizer"] = replace(self.tokenizer_source, fingerprint=self.tokenizer.fingerprint)
        if self.parent:
            inputs["from"] = self.parent.input
        steps = self.settings.steps or f"as many as {self.settings.minutes:g} minutes allow"
        return Identity("run", self.settings.recorded() | {"steps": steps}, inputs)

    def describe_corpora(self) -> list[dict[str, Any]]:
        """Each corpus's size, and how the run uses it."""
        rows = []
        for artifact, corpus, share in zip(self.corpora, self.batches.corpora, self.batches.shares, strict=True):
            phases = [(part, *corpus.survey(length)) for length, part in self.batches.lengths.shares.items()]
            drawn = (self.settings.steps or 0) * self.batches.size * share
            rows.append(
                {
                    "name": artifact.name,
                    "kind": artifact.settings["kind"],
                    "language": artifact.settings["language"],
                    "documents": artifact.counts["documents"],
                    "sentences": artifact.counts["sentences"],
                    "tokens": len(corpus.cache.ids),
                    "unigram_entropy": corpus.cache.unigram_entropy,
                    "share": share,
                    "epochs": sum(drawn * part / sequences for part, sequences, _ in phases),
                    "random_share": sum(part * random_share for part, _, random_share in phases),
                }
            )
        return rows

    def _check_data(self, *, steps_were_asked_for: bool) -> None:
        for corpus in self.describe_corpora():
            if corpus["random_share"] > _MOST_RANDOM_SHARE and corpus["kind"] != "pairs":
                raise _too_few_next_sentences(corpus["name"], corpus["random_share"])
            if corpus["epochs"] > _MOST_EPOCHS_UNASKED and not steps_were_asked_for:
                raise SettingsError(
                    f"The default {self.steps:,} steps would pass over the corpus {corpus['name']} "
                    f"{corpus['epochs']:,.0f} times. Set the run's length with --steps or --minutes. "
                    f"Ten passes are --steps {max(1, round(10 * self.steps / corpus['epochs']))}."
                )


def _too_few_next_sentences(name: str, random_share: float) -> InputError:
    return InputError(
        f"In the corpus {name}, {random_share:.0%} of the next sentences would be random, because its documents have "
        "one sentence each or one sentence fills a sequence. Keep a text's sentences in one document, raise the "
        "length, or use --mlm-only."
    )


def _choose_tokenizer(
    settings: PretrainSettings, workspace: Workspace, corpora: list[Artifact], parent: Checkpoint | None
) -> tuple[Input, Tokenizer]:
    if parent and not settings.tokenizer:
        return parent.input, parent.tokenizer
    if settings.tokenizer:
        found = workspace.find("tokenizer", settings.tokenizer)
    else:
        found = default_tokenizer(workspace, corpora).as_input()
    tokenizer = Tokenizer.load(found.paths[0])
    if parent:
        parent.require_fit(tokenizer, found.name)
    return found, tokenizer


def with_defaults(asked: PretrainSettings, name: str, limit: int | None) -> PretrainSettings:
    """`limit` is the positions of the checkpoint that the run continues, if it does."""
    if limit and asked.max_length and asked.max_length > limit:
        raise SettingsError(
            f"--max-length {asked.max_length} exceeds the checkpoint's {limit} positions. Use {limit} or fewer."
        )
    size = None if limit else asked.size or "base"
    defaults = {
        "name": name,
        "size": size,
        "max_length": min(BERT_POSITIONS, limit or BERT_POSITIONS),
        **RECIPES[asked.recipe].defaults(size),
    }
    if (asked.optimizer or defaults["optimizer"]) == "muon":
        defaults["muon_multiplier"] = MUON_MULTIPLIER
    if asked.minutes:
        del defaults["steps"]
    return asked.model_copy(update={key: value for key, value in defaults.items() if getattr(asked, key) is None})


def lengths_of(settings: PretrainSettings) -> Lengths:
    assert settings.max_length, "defaults are filled in first"
    short = min(settings.short_length, settings.max_length)
    return Lengths(short=short, long=settings.max_length, short_fraction=settings.short_fraction)


def _architecture(settings: PretrainSettings, tokenizer: Tokenizer, parent: Checkpoint | None) -> EncoderConfig:
    if parent:
        return replace(parent.config, vocab_size=max(parent.config.vocab_size, tokenizer.size))
    assert settings.size and settings.max_length
    layers, width = SIZES[settings.size]
    return EncoderConfig(
        vocab_size=tokenizer.size,
        pad_token_id=tokenizer.pad_id,
        # RoBERTa's tokenizers mark the second segment by a doubled separator, and never by its type.
        type_vocab_size=2 if tokenizer.separators_between == 1 else 1,
        hidden_size=width,
        num_hidden_layers=layers,
        num_attention_heads=width // 64,
        intermediate_size=4 * width,
        max_position_embeddings=max(BERT_POSITIONS, settings.max_length),
    )


def _batches(
    settings: PretrainSettings,
    workspace: Workspace,
    corpora: list[Artifact],
    tokenizer: Tokenizer,
    parent: Checkpoint | None,
) -> Batches:
    assert settings.batch_size and settings.mask_rate
    caches = [TokenCache.of(corpus, tokenizer, workspace, words=settings.whole_word_masking) for corpus in corpora]
    split = [Corpus(cache, tokenizer, next_sentence=not settings.mlm_only) for cache in caches]
    lengths = lengths_of(settings)
    weights = settings.weights or [corpus.survey(lengths.short)[0] for corpus in split]
    return Batches(
        corpora=split,
        shares=[weight / sum(weights) for weight in weights],
        size=settings.batch_size,
        lengths=lengths,
        masking=Masking(tokenizer, settings.mask_rate),
        # A child run must not replay its parent's batches.
        seed=(settings.seed, len(parent.lineage) if parent else 0),
    )
