"""BERT's encoder over a packed row: no padding, and a last layer that is computed only where it is read."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterator

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from causalbert.core.encoder.attention import Attention, FlashAttention, GroupedAttention, has_flash_attention
from causalbert.core.encoder.config import EncoderConfig
from causalbert.core.encoder.dropout import dropout
from causalbert.core.encoder.packing import Packed


class Region(nn.Module):
    """A part of a model that is compiled as one piece."""


class Embeddings(Region):
    def __init__(self, config: EncoderConfig) -> None:
        super().__init__()
        self.config = config
        self.words = nn.Embedding(config.vocab_size, config.hidden_size)
        self.positions = nn.Embedding(config.max_position_embeddings, config.hidden_size)
        self.segments = nn.Embedding(config.type_vocab_size, config.hidden_size)
        self.norm = nn.LayerNorm(config.hidden_size, config.layer_norm_eps)

    def forward(self, ids: Tensor, positions: Tensor, segments: Tensor, features: Tensor | None) -> Tensor:
        # RoBERTa has one segment type. And a lookup's gradient is slow when thousands of tokens share two rows.
        kinds = self.segments(torch.arange(min(2, self.config.type_vocab_size), device=ids.device))
        x = self.words(ids) + self.positions(positions + self.config.first_position)
        x = x + torch.where(segments[:, None] == 0, kinds[0], kinds[-1])
        x = self.norm(x if features is None else x + features)
        if torch.is_autocast_enabled(x.device.type):
            x = x.to(torch.get_autocast_dtype(x.device.type))
        return dropout(x, self.config.hidden_dropout_prob * self.training)


class Layer(Region):
    def __init__(self, config: EncoderConfig) -> None:
        super().__init__()
        self.config = config
        self.qkv = nn.Linear(config.hidden_size, 3 * config.hidden_size)
        self.attention_out = nn.Linear(config.hidden_size, config.hidden_size)
        self.attention_norm = nn.LayerNorm(config.hidden_size, config.layer_norm_eps)
        self.up = nn.Linear(config.hidden_size, config.intermediate_size)
        self.down = nn.Linear(config.intermediate_size, config.hidden_size)
        self.output_norm = nn.LayerNorm(config.hidden_size, config.layer_norm_eps)
        self.heads = (config.num_attention_heads, config.head_size)

    def forward(self, x: Tensor, attention: Attention) -> Tensor:
        """[tokens, hidden] to the same."""
        return self._transform(x, attention, *self.qkv(x).unflatten(1, (3, *self.heads)).unbind(1))

    def _transform(self, x: Tensor, attention: Attention, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        attended = attention(queries, keys, values, self.config.attention_probs_dropout_prob * self.training)
        x = self._add_and_norm(x, self.attention_out(attended.flatten(1)), self.attention_norm)
        return self._add_and_norm(x, self.down(F.gelu(self.up(x))), self.output_norm)

    def _add_and_norm(self, x: Tensor, update: Tensor, norm: nn.LayerNorm) -> Tensor:
        normed: Tensor = norm(x + dropout(update, self.config.hidden_dropout_prob * self.training))
        return normed.to(x.dtype)  # CUDA's autocast would go on in fp32


class LastLayer(Layer):
    def forward(self, x: Tensor, attention: Attention, reads: Tensor) -> Tensor:  # type: ignore[override]
        """[tokens, hidden] to [reads, hidden]. Every token gives a key and a value, and only these give a query."""
        sizes = [self.config.hidden_size, 2 * self.config.hidden_size]
        weights, biases = self.qkv.weight.split(sizes), self.qkv.bias.split(sizes)
        keys, values = F.linear(x, weights[1], biases[1]).unflatten(1, (2, *self.heads)).unbind(1)
        x = x.index_select(0, reads)
        return self._transform(x, attention, F.linear(x, weights[0], biases[0]).unflatten(1, self.heads), keys, values)


class BaseEncoder(nn.Module, ABC):
    pooler: nn.Linear

    def __init__(self, config: EncoderConfig) -> None:
        super().__init__()
        self.config = config
        self.recompute_activations = False

    @abstractmethod
    def states(self, batch: Packed, features: Tensor | None = None) -> Iterator[Tensor]:
        """Each layer's output, [tokens, hidden]. The last layer's is only at `batch["reads"]`."""

    def forward(self, batch: Packed, features: Tensor | None = None) -> Tensor:
        """The last hidden states at `batch["reads"]`. `features` [tokens, word size] are added to the embeddings."""
        return deque(self.states(batch, features), maxlen=1).pop()

    def pool(self, hidden: Tensor, batch: Packed) -> Tensor:
        """BERT's summary of each real sequence, [sequences, hidden], from the output of `forward`."""
        return torch.tanh(self.pooler(hidden.index_select(0, batch.first_reads)))


class Encoder(BaseEncoder):
    def __init__(self, config: EncoderConfig) -> None:
        super().__init__(config)
        self.embeddings = Embeddings(config)
        self.layers = nn.ModuleList([*(Layer(config) for _ in range(config.num_hidden_layers - 1)), LastLayer(config)])
        self.pooler = nn.Linear(config.hidden_size, config.hidden_size)

    def states(self, batch: Packed, features: Tensor | None = None) -> Iterator[Tensor]:
        x: Tensor = self.embeddings(batch["ids"], batch["positions"], batch["segments"], features)
        everywhere, at_reads = (self._attention(batch, queries, x) for queries in ("starts", "read_starts"))
        for layer in self.layers:
            arguments = (at_reads, batch["reads"]) if isinstance(layer, LastLayer) else (everywhere,)
            if self.recompute_activations and self.training:
                x = checkpoint(layer, x, *arguments, use_reentrant=False)
            else:
                x = layer(x, *arguments)
            yield x

    def _attention(self, batch: Packed, queries: str, x: Tensor) -> Attention:
        if has_flash_attention(x.device, x.dtype, self.config.head_size):
            return FlashAttention(batch[queries], batch["starts"], batch.longest)
        return GroupedAttention(batch[queries], batch["starts"], self.config.num_attention_heads)
