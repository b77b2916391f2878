"""An encoder's architecture, as a stock `config.json` states it."""

import json
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Self

from causalbert.core.artifacts import write_json
from causalbert.core.errors import ArtifactError
from causalbert.core.file_names import CONFIG_FILE

BERT_POSITIONS = 512


@dataclass(frozen=True)
class Family:
    """What sets apart the model types that share BERT's layers."""

    prefix: str
    """Of the encoder's weights in a stock checkpoint."""
    pretraining_class: str
    positions_follow_padding_id: bool


FAMILIES = {
    "bert": Family("bert", "BertForPreTraining", positions_follow_padding_id=False),
    "roberta": Family("roberta", "RobertaForMaskedLM", positions_follow_padding_id=True),
    "xlm-roberta": Family("roberta", "XLMRobertaForMaskedLM", positions_follow_padding_id=True),
    "camembert": Family("roberta", "CamembertForMaskedLM", positions_follow_padding_id=True),
}

# The only values that the packed encoder computes. A checkpoint with another would load, and give wrong results.
_FIXED = {
    "hidden_act": "gelu",
    "position_embedding_type": "absolute",
    "is_decoder": False,
    "tie_word_embeddings": True,
}


@dataclass(frozen=True, kw_only=True)
class EncoderConfig:
    """Names and defaults are those of transformers' `BertConfig`, which are BERT-base's."""

    model_type: str = "bert"
    vocab_size: int = 30522
    hidden_size: int = 768
    num_hidden_layers: int = 12
    num_attention_heads: int = 12
    intermediate_size: int = 3072
    max_position_embeddings: int = BERT_POSITIONS
    type_vocab_size: int = 2
    hidden_dropout_prob: float = 0.1
    attention_probs_dropout_prob: float = 0.1
    layer_norm_eps: float = 1e-12
    initializer_range: float = 0.02
    pad_token_id: int = 0
    other: dict[str, Any] = field(default_factory=dict)
    """Further token ids of a stock config, which are written back unchanged."""
    stock: dict[str, Any] | None = None
    """The whole config of a model that the packed encoder cannot compute, so that stock transformers must."""

    @classmethod
    def read(cls, folder: Path, *, packed_only: bool = True) -> Self:
        path = folder / CONFIG_FILE
        try:
            stock = json.loads(path.read_bytes())
        except (FileNotFoundError, ValueError) as error:
            raise ArtifactError(f"{folder} is not a model, because its {CONFIG_FILE} is unreadable: {error}") from None
        model_type = stock.get("model_type", "bert")
        if problem := _why_not_packed(stock, model_type):
            if packed_only:
                raise ArtifactError(f"{path} {problem}")
            return cls(**_described_by_transformers(folder, stock, model_type))
        known = {one.name: stock[one.name] for one in fields(cls) if stock.get(one.name) is not None}
        if FAMILIES[model_type].positions_follow_padding_id:
            known.setdefault("pad_token_id", 1)
        return cls(**known, other={key: stock[key] for key in ("bos_token_id", "eos_token_id") if key in stock})

    def write(self, folder: Path) -> None:
        values = asdict(self)
        other = values.pop("other")
        del values["stock"]
        write_json(
            folder / CONFIG_FILE, {"architectures": [self.family.pretraining_class], **values, **_FIXED, **other}
        )

    def with_dropout(self, probability: float | None) -> Self:
        if probability is None:
            return self
        stock = self.stock and {
            key: probability if "dropout" in key and isinstance(value, float) else value
            for key, value in self.stock.items()
        }
        return replace(self, hidden_dropout_prob=probability, attention_probs_dropout_prob=probability, stock=stock)

    @property
    def family(self) -> Family:
        return FAMILIES[self.model_type]

    @property
    def first_position(self) -> int:
        return self.pad_token_id + 1 if not self.stock and self.family.positions_follow_padding_id else 0

    @property
    def max_length(self) -> int:
        return self.max_position_embeddings - self.first_position

    @property
    def word_size(self) -> int:
        """ALBERT's and ELECTRA's embeddings are narrower than their layers."""
        return (self.stock or {}).get("embedding_size") or self.hidden_size

    @property
    def head_size(self) -> int:
        return self.hidden_size // self.num_attention_heads


def _why_not_packed(stock: dict[str, Any], model_type: str) -> str | None:
    if model_type not in FAMILIES:
        return f"is a {model_type} model. These types can be used: {', '.join(FAMILIES)}."
    for key, supported in _FIXED.items():
        if stock.get(key, supported) != supported:
            return f"sets {key} to {stock[key]!r}, and only {supported!r} can be used."
    return None


def _described_by_transformers(folder: Path, stock: dict[str, Any], model_type: str) -> dict[str, Any]:
    # Imported here, because it takes seconds.
    from transformers import AutoConfig
    from transformers.models.auto.modeling_auto import MODEL_FOR_MASKED_LM_MAPPING_NAMES

    if model_type not in MODEL_FOR_MASKED_LM_MAPPING_NAMES or stock.get("is_decoder"):
        raise ArtifactError(f"{folder} is a {model_type} model, which transformers does not know as a text encoder.")
    config = AutoConfig.for_model(**stock | {"model_type": model_type})
    if config.is_encoder_decoder:
        raise ArtifactError(f"{folder} is a {model_type} model, which has a decoder. Use an encoder, such as BERT.")
    positions = getattr(config, "max_position_embeddings", BERT_POSITIONS)
    return {
        "model_type": model_type,
        "vocab_size": config.vocab_size,
        "hidden_size": config.hidden_size,
        "num_hidden_layers": config.num_hidden_layers,
        # A table such as RoBERTa's 514 rows has two that no token can use.
        "max_position_embeddings": positions - 2 * (positions % 8 == 2),
        "type_vocab_size": getattr(config, "type_vocab_size", 0),
        "pad_token_id": config.pad_token_id or 0,
        "stock": {key: value for key, value in config.to_dict().items() if key != "_name_or_path"},
    }
