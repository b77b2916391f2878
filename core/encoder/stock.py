"""Any other encoder that transformers knows, behind the packed encoder's interface. It pads, and so is slower."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from causalbert.core.encoder.config import EncoderConfig
from causalbert.core.encoder.model import BaseEncoder, Encoder
from causalbert.core.encoder.packing import Packed
from causalbert.core.encoder.weights import WORDS, Weights, read_stock, weight_files
from causalbert.core.errors import ArtifactError


def encoder_for(config: EncoderConfig) -> BaseEncoder:
    return StockEncoder(config) if config.stock else Encoder(config)


def read_encoder(folder: Path, config: EncoderConfig) -> Weights:
    """A checkpoint's weights for `encoder_for(config)`, named `encoder.*`."""
    if not config.stock:
        return read_stock(folder, config)
    weight_files(folder)
    model, loading = _auto_model().from_pretrained(
        folder, dtype=torch.float32, use_safetensors=True, trust_remote_code=False, output_loading_info=True
    )
    if missing := [name for name in loading["missing_keys"] if not name.startswith("pooler")]:
        raise ArtifactError(f"{folder} is incomplete: it has no {min(missing)}.")
    weights = {f"encoder.model.{name}": weight for name, weight in model.state_dict().items()}
    return weights | {WORDS: model.get_input_embeddings().weight.detach()}


def _auto_model() -> Any:
    # Imported here, because it takes seconds.
    from transformers import AutoModel
    from transformers.integrations.deepspeed import unset_hf_deepspeed_config

    # Once ZeRO-3 has run, transformers would shard each new model, and wait for every process to make one.
    unset_hf_deepspeed_config()
    return AutoModel


class StockEncoder(BaseEncoder):
    def __init__(self, config: EncoderConfig) -> None:
        from transformers import AutoConfig

        super().__init__(config)
        assert config.stock
        with torch.device("cpu"):  # for its buffers, which no checkpoint holds
            self.model = _auto_model().from_config(
                AutoConfig.for_model(**config.stock), dtype=torch.float32, trust_remote_code=False
            )
        # Types differ in whether they have a pooler, so all get a fresh one of BERT's kind.
        self.model.pooler = None
        self.pooler = nn.Linear(config.hidden_size, config.hidden_size)

    def states(self, batch: Packed, features: Tensor | None = None) -> Iterator[Tensor]:
        if self.recompute_activations:
            self.model.activation_checkpointing_enable()
            self.recompute_activations = False
        lengths = batch["starts"].diff()
        is_real = torch.arange(int(lengths.max()), device=lengths.device) < lengths[:, None]

        def padded(tokens: Tensor) -> Tensor:
            return tokens.new_zeros(*is_real.shape, *tokens.shape[1:]).index_put((is_real,), tokens)

        words = self.model.get_input_embeddings()(batch["ids"])
        inputs = {"inputs_embeds": padded(words if features is None else words + features)}
        if self.config.type_vocab_size > 1:
            inputs["token_type_ids"] = padded(batch["segments"])
        output = self.model(**inputs, attention_mask=is_real.long(), output_hidden_states=True)
        yield from (hidden[is_real] for hidden in output.hidden_states[-self.config.num_hidden_layers : -1])
        yield output.last_hidden_state[is_real].index_select(0, batch["reads"])
