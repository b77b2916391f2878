"""The files that describe a tokenizer in a Hugging Face folder."""

import json
from pathlib import Path
from typing import Any

from causalbert.core.errors import ArtifactError
from causalbert.core.file_names import CONFIG_FILE

DEFINITION = "tokenizer.json"
CONFIG = "tokenizer_config.json"
MODEL_INPUTS = ["input_ids", "token_type_ids", "attention_mask"]

BERT_TOKENS = {
    "pad_token": "[PAD]",
    "unk_token": "[UNK]",
    "cls_token": "[CLS]",
    "sep_token": "[SEP]",
    "mask_token": "[MASK]",
}
"""The special tokens that we need, by role. The tokenizers that we train give them the first ids, in this order."""

_ROBERTA_TOKENS = dict(zip(BERT_TOKENS, ("<pad>", "<unk>", "<s>", "</s>", "<mask>"), strict=True))


def holds_tokenizer(folder: Path) -> bool:
    return any(any(folder.glob(pattern)) for pattern in (DEFINITION, "vocab.*", "*.model"))


def needs_transformers(folder: Path, config: dict[str, Any]) -> bool:
    # A tokenizer.json cannot describe MeCab, so one that lies beside such a tokenizer is not the whole truth.
    return not (folder / DEFINITION).exists() or config["tokenizer_class"] == "BertJapaneseTokenizer"


def separators_between(special_tokens_in_pair: int) -> int:
    """2 in "<s> A </s> </s> B </s>", and 1 in "[CLS] A [SEP] B [SEP]"."""
    return 2 if special_tokens_in_pair == 4 else 1


def read_config(folder: Path) -> dict[str, Any]:
    """A tokenizer's options, from all the places where transformers looks for them."""
    tokenizer_class = read_json(folder / CONFIG_FILE).get("tokenizer_class")
    config = read_json(folder / "special_tokens_map.json") | read_json(folder / CONFIG)
    return config | {"tokenizer_class": config.get("tokenizer_class") or tokenizer_class or ""}


def read_json(path: Path) -> dict[str, Any]:
    """An optional file's content."""
    try:
        content = json.loads(path.read_bytes()) if path.exists() else {}
    except ValueError as error:
        raise ArtifactError(f"{path} is damaged: {error}") from None
    if not isinstance(content, dict):
        raise ArtifactError(f"{path} is damaged: it must hold a JSON object.")
    return content


def special_tokens(folder: Path, config: dict[str, Any], vocabulary: dict[str, int]) -> dict[str, str]:
    """The token for each role. Older folders name none, and rely on the names that their class has built in."""
    tokens = {}
    for role in BERT_TOKENS:
        named = config.get(role)
        named = named.get("content") if isinstance(named, dict) else named
        wanted = [named] if named else [BERT_TOKENS[role], _ROBERTA_TOKENS[role]]
        if not (found := [token for token in wanted if token in vocabulary]):
            raise ArtifactError(
                f"The tokenizer in {folder} has no {role} ({' or '.join(map(str, wanted))}). "
                f"Use a tokenizer made for BERT or RoBERTa, or name one of its tokens as {role} in {CONFIG}."
            )
        tokens[role] = found[0]
    return tokens
