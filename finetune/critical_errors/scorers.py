"""Toxicity and sentiment scores from any sequence classifier on the hub, computed on this machine."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import torch
from scipy.special import expit, softmax
from torch import Tensor, nn

from causalbert.core.encoder.config import EncoderConfig
from causalbert.core.encoder.packing import Packed
from causalbert.core.encoder.weights import read_stock, read_tensors, weight_files
from causalbert.core.errors import ArtifactError
from causalbert.core.file_names import CONFIG_FILE
from causalbert.core.training.settings import Precision
from causalbert.finetune.critical_errors.encoding import framed
from causalbert.finetune.critical_errors.model import classifier_of
from causalbert.finetune.inference import Inference
from causalbert.finetune.significance import Floats
from causalbert.tokenizer.loading import Tokenizer

_NEUTRAL_EDGE = 0.2
_TOXIC_LABELS = ("toxic", "toxicity", "offensive")
# RoBERTa's head has a dense layer of its own, where BERT's uses the pooler.
_HEAD = {"classifier": "head", "classifier.out_proj": "head", "classifier.dense": "encoder.pooler"}


@dataclass(frozen=True)
class Classes:
    """What a classifier's logits mean."""

    model: str
    names: list[str]
    exclusive: bool = True

    @classmethod
    def read(cls, model: str, folder: Path) -> Self:
        config = json.loads((folder / CONFIG_FILE).read_bytes())
        if not any(name.endswith("ForSequenceClassification") for name in config.get("architectures") or []):
            raise ArtifactError(f"{model} is not a sequence classifier, so it gives no scores.")
        labels = config.get("id2label") or {"0": "label_0", "1": "label_1"}
        names = [labels[number].lower() for number in sorted(labels, key=int)]
        return cls(model, names, len(names) > 1 and config.get("problem_type") != "multi_label_classification")

    def toxicity(self, logits: Floats) -> Floats:
        """From 0 to 1."""
        toxic = [number for number, name in enumerate(self.names) if name in _TOXIC_LABELS]
        if not toxic and self.names not in (["label_0"], ["label_0", "label_1"]):
            raise self._unfit("toxic")
        probabilities = softmax(logits, axis=1) if self.exclusive else expit(logits)
        return np.asarray(probabilities[:, toxic[0] if toxic else -1])

    def sentiment(self, logits: Floats, neutral_log_odds: Sequence[float]) -> Floats:
        """From -1 to 1."""
        signs = np.array([("pos" in name) - ("neg" in name) for name in self.names])
        if not {-1, 1} <= set(signs):
            raise self._unfit("positive and negative")
        if len(signs) > 2:
            return np.asarray(softmax(logits, axis=1) @ signs)
        # A model of two classes is sure of nearly everything, so its probabilities would leave nothing neutral.
        low, high = neutral_log_odds
        return np.asarray(np.clip(_NEUTRAL_EDGE * (2 * (logits @ signs) - low - high) / (high - low), -1, 1))

    def _unfit(self, wanted: str) -> ArtifactError:
        return ArtifactError(f"{self.model} has the classes {', '.join(self.names)}, and is needed for {wanted}.")


def class_logits(folder: Path, texts: Sequence[str], precision: Precision | None = None) -> Floats:
    """[texts, classes]"""
    config, tokenizer = EncoderConfig.read(folder, packed_only=False), Tokenizer.load(folder)
    encoded = tokenizer.encode(texts)
    rows = [[ids] for ids in np.split(encoded.ids.astype(np.int64), encoded.starts[1:])]
    model, logits = _through_transformers(folder, config) if config.stock else _packed(folder, config)
    return Inference(model, precision).logits(logits, framed(rows, tokenizer, config.max_length))


def _packed(folder: Path, config: EncoderConfig) -> tuple[nn.Module, Callable[[Packed], Tensor]]:
    weights = read_stock(folder, config)
    for name, tensor in (item for path in weight_files(folder) for item in read_tensors(path).items()):
        module, _, kind = name.rpartition(".")
        if module in _HEAD:
            weights[f"{_HEAD[module]}.{kind}"] = tensor
    if not {"head.weight", "encoder.pooler.weight"} <= weights.keys():
        raise ArtifactError(f"{folder} is incomplete: it has no classification head.")
    model = classifier_of(config, weights, classes=len(weights["head.weight"]))
    return model, model.logits


def _through_transformers(folder: Path, config: EncoderConfig) -> tuple[nn.Module, Callable[[Packed], Tensor]]:
    """Other types have heads of their own kinds. A batch's lengths are alike, so there is little padding."""
    from transformers import AutoModelForSequenceClassification

    weight_files(folder)
    model, loading = AutoModelForSequenceClassification.from_pretrained(
        folder, dtype=torch.float32, use_safetensors=True, trust_remote_code=False, output_loading_info=True
    )
    if loading["missing_keys"]:
        raise ArtifactError(f"{folder} is incomplete: it has no {min(loading['missing_keys'])}.")

    def logits(batch: Packed) -> Tensor:
        rows = list(batch["ids"].split(batch["starts"].diff().tolist())[: batch.size])
        ids = nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=config.pad_token_id)
        mask = nn.utils.rnn.pad_sequence([torch.ones_like(row) for row in rows], batch_first=True)
        result: Tensor = model(input_ids=ids, attention_mask=mask).logits
        return result

    return model, logits
