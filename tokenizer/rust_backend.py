"""Tokenizers that have a `tokenizer.json`. These run on the `tokenizers` library alone, without transformers."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import tokenizers
from tokenizers import normalizers, pre_tokenizers, processors

from causalbert.core.artifacts import fingerprint_of, write_json
from causalbert.core.errors import ArtifactError
from causalbert.tokenizer import files
from causalbert.tokenizer.encoded import Encoded, Tokenized
from causalbert.tokenizer.word_cache import WordCache

# An `Encoding` is far larger than its ids, so a long list of texts is encoded in parts.
_TEXTS_AT_ONCE = 4096
# Normalizers that never look across a space, and pre-tokenizers that cut at every space and drop it.
_WORD_BY_WORD = {"BertNormalizer", "Lowercase", "NFC", "NFD", "NFKC", "NFKD", "Precompiled", "StripAccents"}
_CUTS_AT_SPACES = {"BertPreTokenizer", "Whitespace", "WhitespaceSplit"}
# Options in tokenizer_config.json that transformers lets win over tokenizer.json, and their names in the latter.
_BERT_OPTIONS = {
    "do_lower_case": "lowercase",
    "strip_accents": "strip_accents",
    "tokenize_chinese_chars": "handle_chinese_chars",
}
_BYTE_LEVEL_STAGES = (pre_tokenizers.ByteLevel, processors.RobertaProcessing)
# The classes of transformers that take tokenizer.json as it stands.
_LITERAL_CLASSES = ("PreTrainedTokenizerFast", "TokenizersBackend")


class RustBackend:
    def __init__(self, tokenizer: tokenizers.Tokenizer, special_tokens: dict[str, str]) -> None:
        """Takes `tokenizer` over, and changes it."""
        tokenizer.no_padding()
        tokenizer.no_truncation()
        marked = _marked_special(tokenizer)
        tokenizer.add_special_tokens([token for token in special_tokens.values() if token not in marked.values()])
        self.special_tokens = special_tokens
        self.special_ids = frozenset(_marked_special(tokenizer))
        self.vocabulary: dict[str, int] = tokenizer.get_vocab()
        self.separators_between = files.separators_between(tokenizer.num_special_tokens_to_add(is_pair=True))

        self._json: str = tokenizer.to_str()
        definition = json.loads(self._json)
        self.fingerprint = fingerprint_of(
            [special_tokens, *(definition[part] for part in ("added_tokens", "normalizer", "pre_tokenizer", "model"))]
        )
        self._cache = WordCache(self._encode_plainly) if _works_word_by_word(definition) else None
        self._tokenizer = tokenizer
        self._keep_special_tokens_out()

    def __reduce__(self) -> tuple[Any, ...]:
        # The library's own pickle forgets `encode_special_tokens`.
        return RustBackend, (tokenizers.Tokenizer.from_str(self._json), self.special_tokens)

    def encode(self, texts: Sequence[str]) -> Encoded:
        return self._cache.encode(texts) if self._cache else self._encode_plainly(texts)

    def encode_with_offsets(self, texts: Sequence[str]) -> list[Tokenized]:
        parts = (self._tokenizer.encode_batch(part, add_special_tokens=False) for part in _in_parts(texts))
        return [Tokenized.of_lists(one.ids, one.offsets) for one in chain.from_iterable(parts)]

    def save(self, folder: Path, max_length: int) -> None:
        (folder / files.DEFINITION).write_text(self._json, encoding="utf-8")
        config = {
            # Beside a BERT's config.json, any other class would keep the vocabulary and rebuild the rest its own way.
            "tokenizer_class": _LITERAL_CLASSES[0],
            "model_input_names": files.MODEL_INPUTS,
            "model_max_length": max_length,
        }
        write_json(folder / files.CONFIG, config | self.special_tokens)

    def _encode_plainly(self, texts: Sequence[str]) -> Encoded:
        parts = (self._tokenizer.encode_batch_fast(part, add_special_tokens=False) for part in _in_parts(texts))
        return Encoded.of_rows([one.ids for one in chain.from_iterable(parts)])

    def _keep_special_tokens_out(self) -> None:
        """Makes a "[SEP]" in the text stay text."""
        tokenizer = self._tokenizer
        tokenizer.encode_special_tokens = True
        # A unigram model still finds them among its own pieces, unless they are cut after their first character.
        reachable = [
            f"{re.escape(token[0])}(?={re.escape(token[1:])})"
            for token_id, token in _marked_special(tokenizer).items()
            if token_id in tokenizer.encode(token, add_special_tokens=False).ids
        ]
        if reachable:
            cut = pre_tokenizers.Split(tokenizers.Regex("|".join(reachable)), "merged_with_previous")
            before = [tokenizer.pre_tokenizer] if tokenizer.pre_tokenizer is not None else []
            tokenizer.pre_tokenizer = pre_tokenizers.Sequence([*before, cut])


def open_definition(folder: Path, config: dict[str, Any]) -> RustBackend:
    """A folder's tokenizer.json, amended by its config as transformers would amend it."""
    path = folder / files.DEFINITION
    try:
        tokenizer = tokenizers.Tokenizer.from_file(str(path))
    except Exception as error:  # The library raises nothing more specific.
        raise ArtifactError(f"{path} is damaged: {error}") from None
    if config["tokenizer_class"] not in _LITERAL_CLASSES:
        if isinstance(tokenizer.normalizer, normalizers.BertNormalizer):
            for option in _BERT_OPTIONS.keys() & config.keys():
                setattr(tokenizer.normalizer, _BERT_OPTIONS[option], config[option])
        for stage in (tokenizer.pre_tokenizer, tokenizer.post_processor):
            if isinstance(stage, _BYTE_LEVEL_STAGES) and "add_prefix_space" in config:
                stage.add_prefix_space = bool(config["add_prefix_space"])
    return RustBackend(tokenizer, files.special_tokens(folder, config, tokenizer.get_vocab()))


def _marked_special(tokenizer: tokenizers.Tokenizer) -> dict[int, str]:
    added = sorted(tokenizer.get_added_tokens_decoder().items())
    return {token_id: token.content for token_id, token in added if token.special}


def _works_word_by_word(definition: dict[str, Any]) -> bool:
    changes = _steps(definition["normalizer"], "normalizers")
    cuts = _steps(definition["pre_tokenizer"], "pretokenizers")
    return (
        all(step["type"] in _WORD_BY_WORD for step in changes)
        and any(step["type"] in _CUTS_AT_SPACES for step in cuts[:1])
        and not any(step.get("prepend_scheme") == "first" for step in cuts)
        and not any(" " in token["content"] for token in definition["added_tokens"])
    )


def _steps(stage: dict[str, Any] | None, key: str) -> list[dict[str, Any]]:
    return stage.get(key, [stage]) if stage else []


def _in_parts(texts: Sequence[str]) -> Iterator[list[str]]:
    return (list(texts[start : start + _TEXTS_AT_ONCE]) for start in range(0, len(texts), _TEXTS_AT_ONCE))
