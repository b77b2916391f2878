"""Trains a tokenizer on corpora, and keeps each workspace's default one."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from tokenizers import processors

from causalbert.core.artifacts import Artifact, Identity
from causalbert.core.encoder.config import BERT_POSITIONS
from causalbert.core.errors import SettingsError
from causalbert.core.file_names import MANIFEST
from causalbert.core.languages import writing_of
from causalbert.core.progress import say
from causalbert.core.workspace import Workspace
from causalbert.tokenizer import report
from causalbert.tokenizer.files import BERT_TOKENS
from causalbert.tokenizer.loading import Tokenizer
from causalbert.tokenizer.rust_backend import RustBackend
from causalbert.tokenizer.sampling import sample_sentences
from causalbert.tokenizer.settings import TokenizerSettings
from causalbert.tokenizer.unigram import learn_unigram
from causalbert.tokenizer.wordpiece import learn_wordpiece

_LEARNERS = {"wordpiece": learn_wordpiece, "unigram": learn_unigram}
_REPORT_SENTENCES = 10_000


def train_tokenizer(settings: TokenizerSettings) -> Artifact:
    """Makes `tokenizers/NAME`, which `AutoTokenizer.from_pretrained` opens, and says how well it fits each corpus."""
    workspace = Workspace(settings.workspace)
    return _train(workspace, [workspace.open("corpus", reference) for reference in settings.corpus], settings)


def default_tokenizer(workspace: Workspace, corpora: Sequence[Artifact]) -> Artifact:
    """The tokenizer that all runs in the language of `corpora` share, so that they can be compared.

    It is trained on first use, on equal shares of every corpus of that language, and later corpora never change it.
    """
    languages = sorted({_language(corpus) for corpus in corpora})
    if len(languages) > 1:
        raise SettingsError(
            f"The corpora are in {' and '.join(languages)}, and a default tokenizer serves one language. "
            "Train one on all of them with `causalbert tokenizer train`, and give it as --tokenizer."
        )
    name = f"default-{languages[0]}"
    folder = workspace.folder("tokenizer", name)
    if not (folder / MANIFEST).exists():
        # A lock of its own, since two processes that saw different corpora would each refuse the other's result.
        with workspace.lock(folder.with_name(f".{name}"), wait=True):
            if not (folder / MANIFEST).exists():
                present = [workspace.open("corpus", corpus) for corpus in workspace.names("corpus")]
                alike = [corpus for corpus in (*present, *corpora) if _language(corpus) in languages]
                return _train(workspace, alike, TokenizerSettings(name=name, corpus=[one.name for one in alike]))
    default = Artifact.read(folder, "tokenizer")
    learned_from = default.counts["sentences"]
    at_hand = min(sum(corpus.counts["sentences"] for corpus in corpora), default.settings["sample_sentences"])
    if at_hand > 10 * learned_from:
        say(
            f"Warning: {name} was learned from only {learned_from:,} sentences, and will cut this text into many "
            f"more tokens than need be. Delete {folder} to have it trained again, or give --tokenizer."
        )
    return default


def tokenizer_identity(corpora: Sequence[Artifact], settings: TokenizerSettings) -> Identity:
    kind = settings.kind or ("unigram" if _any_unspaced(corpora) else "wordpiece")
    inputs = {f"corpus {number}": corpus.as_input() for number, corpus in enumerate(_distinct(corpora), 1)}
    return Identity("tokenizer", settings.recorded() | {"kind": kind}, inputs)


def _distinct(corpora: Sequence[Artifact]) -> list[Artifact]:
    """Neither the order in which corpora are named nor naming one twice changes the result."""
    distinct = {(corpus.name, corpus.fingerprint): corpus for corpus in corpora}
    return [distinct[key] for key in sorted(distinct)]


def _train(workspace: Workspace, corpora: Sequence[Artifact], settings: TokenizerSettings) -> Artifact:
    corpora, identity = _distinct(corpora), tokenizer_identity(corpora, settings)
    kind, unspaced = identity.settings["kind"], _any_unspaced(corpora)

    def write(folder: Path) -> dict[str, Any]:
        say(f"Training the {kind} tokenizer {settings.name} on {', '.join(corpus.name for corpus in corpora)}.")
        share = max(settings.sample_sentences // len(corpora), 1)
        sentences = list(chain.from_iterable(sample_sentences(corpus, share, settings.seed) for corpus in corpora))
        learned = _LEARNERS[kind](sentences, settings.vocab_size, cased=settings.cased, unspaced=unspaced)
        with_id = {role: (token, token_id) for token_id, (role, token) in enumerate(BERT_TOKENS.items())}
        learned.post_processor = processors.BertProcessing(with_id["sep_token"], with_id["cls_token"])
        Tokenizer(RustBackend(learned, BERT_TOKENS)).save(folder, BERT_POSITIONS)
        tokenizer = Tokenizer.load(folder)
        return {
            "vocab_size": tokenizer.size,
            "sentences": len(sentences),
            "corpora": [_fit(tokenizer, corpus, settings.seed) for corpus in corpora],
        }

    artifact = workspace.produce(settings.name, identity, write, overwrite=settings.overwrite)
    say(report.describe(artifact.counts, settings.vocab_size))
    return artifact


def _fit(tokenizer: Tokenizer, corpus: Artifact, seed: int) -> dict[str, Any]:
    # A draw of its own, so that a corpus larger than the sample is measured on unseen sentences too.
    sentences = sample_sentences(corpus, _REPORT_SENTENCES, seed + 1)
    return {"name": corpus.name, **report.measure(tokenizer, sentences, _language(corpus))}


def _any_unspaced(corpora: Sequence[Artifact]) -> bool:
    return not all(writing_of(_language(corpus)).space for corpus in corpora)


def _language(corpus: Artifact) -> str:
    return str(corpus.settings["language"])
