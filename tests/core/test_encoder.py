import numpy as np
import pytest
import torch
import torch.nn.functional as F
import transformers
from torch.testing import assert_close

from causalbert.core.encoder import model as encoder_module
from causalbert.core.encoder.config import EncoderConfig
from causalbert.core.encoder.dropout import dropout
from causalbert.core.encoder.model import Encoder
from causalbert.core.encoder.packing import pack
from causalbert.core.encoder.sequences import Sequences, offsets
from causalbert.core.encoder.weights import build, read_stock
from causalbert.core.errors import ArtifactError
from support import padded

SHAPE = {"vocab_size": 99, "hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4, "intermediate_size": 48}


def random_sequences(lengths, seed=0, read_share=0.3, segment_types=2):
    random, lengths = np.random.default_rng(seed), np.array(lengths)
    read = random.random(lengths.sum()) < read_share
    read[offsets(lengths)[:-1]] = True
    ids, segments = random.integers(5, 99, len(read)), random.integers(0, segment_types, len(read))
    return Sequences(lengths, {"ids": ids, "segments": segments, "read": read})


def load(folder):
    config = EncoderConfig.read(folder)
    weights = read_stock(folder, config)
    return build(lambda: Encoder(config), lambda name: weights.get(f"encoder.{name}"), 0.02, 0).eval()


def saved_stock(folder, model_type="bert", **options):
    torch.manual_seed(0)
    types = {} if model_type == "bert" else {"type_vocab_size": 1}
    config = transformers.AutoConfig.for_model(model_type, initializer_range=0.2, **SHAPE, **types)
    stock = transformers.AutoModel.from_config(config).eval()
    stock.save_pretrained(folder, **options)
    return stock


def test_packing_worked_by_hand():
    read = np.array([1, 0, 1, 1, 0], bool)
    packed = pack(Sequences(np.array([3, 2]), {"ids": np.array([7, 8, 9, 4, 5]), "read": read}))
    assert packed["ids"].tolist() == [7, 8, 9, 4, 5] + [0] * 27
    assert packed["positions"][:5].tolist() == [0, 1, 2, 0, 1]
    assert packed["starts"].tolist() == [0, 3, 5, 32]
    assert packed["reads"].tolist() == [0, 2, 3] + [5] * 29
    assert packed["read_starts"].tolist() == [0, 2, 3, 32]
    assert packed.first_reads.tolist() == [0, 2]


@pytest.mark.parametrize("seed", range(40))
def test_every_row_belongs_to_one_sequence_that_flash_attention_can_take(seed):
    random = np.random.default_rng(seed)
    lengths = random.integers(1, random.choice([3, 129, 513]), random.integers(1, 600))
    sequences = random_sequences(lengths, seed, random.choice([0, 0.15, 1]))
    packed = pack(sequences)
    starts, read_starts = packed["starts"].numpy(), packed["read_starts"].numpy()
    assert (starts[-1], read_starts[-1]) == (len(packed["ids"]), len(packed["reads"]))
    for sizes in (np.diff(starts), np.diff(read_starts)):
        assert 1 <= sizes.min() <= sizes.max() <= packed.longest
    owners = np.repeat(np.arange(len(starts) - 1), np.diff(read_starts))
    assert np.array_equal(starts.searchsorted(packed["reads"].numpy(), "right") - 1, owners)
    assert len(packed["ids"]) <= sequences.tokens * 1.032 + 33


@pytest.mark.parametrize("model_type", ["bert", "roberta", "xlm-roberta", "camembert"])
def test_packed_outputs_equal_padded_ones(model_type, tmp_path):
    stock = saved_stock(tmp_path, model_type)
    sequences = random_sequences([2, 70, 33, 32, 9, 130], segment_types=stock.config.type_vocab_size)
    inputs = padded(sequences, stock.config.pad_token_id)
    expected, encoder, packed = stock(**inputs), load(tmp_path), pack(sequences)
    hidden, read = encoder(packed), sequences.per_token["read"]
    assert_close(hidden[: read.sum()], expected.last_hidden_state[inputs["attention_mask"].bool()][read])
    assert_close(encoder.pool(hidden, packed), expected.pooler_output)


def test_the_flash_operator_is_called_as_its_contract_says(tmp_path, monkeypatch):
    """A plain stand-in for the GPU's kernel, behind PyTorch's own schema, which leaves unowned rows as NaN."""

    def kernel(queries, keys, values, query_starts, key_starts, most_queries, most_keys, probability, is_causal, debug):
        assert query_starts.dtype == key_starts.dtype == torch.int32
        assert (probability, is_causal, debug) == (0, False, False)
        out = torch.full_like(queries, torch.nan)
        for one in range(len(key_starts) - 1):
            rows, columns = (slice(*starts[one : one + 2]) for starts in (query_starts, key_starts))
            parts = (queries[rows][:most_queries], keys[columns][:most_keys], values[columns][:most_keys])
            out[rows] = F.scaled_dot_product_attention(*(part.transpose(0, 1) for part in parts)).transpose(0, 1)
        return out, *(torch.empty(0) for _ in range(4))

    saved_stock(tmp_path)
    encoder, packed = load(tmp_path), pack(random_sequences([5, 130, 40]))
    with torch.no_grad(), torch.library._scoped_library("aten", "IMPL") as library:
        expected = encoder(packed)
        library.impl("_flash_attention_forward", kernel, "CPU")
        monkeypatch.setattr(encoder_module, "has_flash_attention", lambda *_: True)
        monkeypatch.delattr(encoder_module, "GroupedAttention")
        assert_close(encoder(packed), expected)


def test_the_gpu_path_traces_as_one_graph_for_any_row_size(monkeypatch):
    """On the meta device, PyTorch checks the flash operator's shapes, forwards and backwards."""
    monkeypatch.setattr(encoder_module, "has_flash_attention", lambda *_: True)
    monkeypatch.setattr(torch, "is_autocast_enabled", lambda *_: False)  # it does not know the meta device
    with torch.device("meta"):
        encoder = Encoder(EncoderConfig(**SHAPE)).bfloat16()
    for layer in encoder.layers:
        layer.compile(backend="aot_eager", fullgraph=True)
    for lengths in ([5, 60], [100, 90, 7], [200, 3], [400] * 20, [9] * 7):
        packed = pack(random_sequences(lengths))
        packed.tensors.update({name: tensor.to("meta") for name, tensor in packed.tensors.items()})
        hidden = encoder(packed)
        hidden.sum().backward()
        assert hidden.shape == (len(packed["reads"]), 32)
    assert encoder.layers[0].qkv.weight.grad.shape == (96, 32)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16])
def test_dropout_has_the_right_rate_and_scale_and_follows_the_seed(dtype):
    x = torch.ones(999, 1001, dtype=dtype)
    torch.manual_seed(0)
    first, second = dropout(x, 0.1), dropout(x, 0.1)
    assert set(first.unique().tolist()) == set(F.dropout(x, 0.1).unique().tolist())
    assert (first == 0).float().mean() == pytest.approx(0.1, abs=1e-3)
    assert ((first == 0) & (second == 0)).float().mean() == pytest.approx(0.01, abs=5e-4)
    torch.manual_seed(0)
    assert torch.equal(dropout(x, 0.1), first)


def test_fresh_weights_are_berts():
    encoder = build(lambda: Encoder(EncoderConfig(**SHAPE | {"vocab_size": 9999})), {}.get, 0.02, 0)
    words = encoder.embeddings.words.weight.detach()
    assert words.abs().max() <= 0.04
    assert words.std() == pytest.approx(0.02 * 0.8796, rel=0.01)  # a normal cut at two deviations
    assert encoder.layers[0].output_norm.weight.eq(1).all()
    assert encoder.layers[0].qkv.bias.eq(0).all()


def test_sharded_checkpoints_load(tmp_path):
    stock = saved_stock(tmp_path, max_shard_size="20KB")
    assert len(list(tmp_path.glob("*.safetensors"))) > 1
    assert torch.equal(load(tmp_path).layers[1].down.weight, stock.encoder.layer[1].output.dense.weight)


def test_pickled_weights_are_never_opened(tmp_path):
    torch.save(saved_stock(tmp_path).state_dict(), tmp_path / "pytorch_model.bin")
    (tmp_path / "model.safetensors").unlink()
    with pytest.raises(ArtifactError, match="never opened"):
        load(tmp_path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"hidden_act": "relu"}, "hidden_act"),
        ({"num_hidden_layers": 3}, "incomplete"),
        ({"intermediate_size": 64}, "shape"),
    ],
)
def test_a_checkpoint_that_would_compute_something_else_is_refused(change, message, tmp_path):
    saved_stock(tmp_path)
    transformers.BertConfig(**SHAPE | change).save_pretrained(tmp_path)
    with pytest.raises(ArtifactError, match=message):
        load(tmp_path)
