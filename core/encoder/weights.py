"""Where a model's weights come from and go to: BERT's random start, and stock Hugging Face checkpoints."""

import json
import re
from collections.abc import Callable, Mapping
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from causalbert.core.encoder.config import EncoderConfig
from causalbert.core.errors import ArtifactError
from causalbert.core.file_names import EXTRA_FILE, WEIGHTS_FILE

Weights = dict[str, Tensor]

WORDS = "encoder.embeddings.words.weight"

_ENCODER = {
    "embeddings.words": "embeddings.word_embeddings",
    "embeddings.positions": "embeddings.position_embeddings",
    "embeddings.segments": "embeddings.token_type_embeddings",
    "embeddings.norm": "embeddings.LayerNorm",
    "pooler": "pooler.dense",
}
_LAYER = {
    "qkv": ["attention.self.query", "attention.self.key", "attention.self.value"],
    "attention_out": ["attention.output.dense"],
    "attention_norm": ["attention.output.LayerNorm"],
    "up": ["intermediate.dense"],
    "down": ["output.dense"],
    "output_norm": ["output.LayerNorm"],
}
_HEADS = {
    "bert": {
        "masked_words": "cls.predictions",
        "masked_words.dense": "cls.predictions.transform.dense",
        "masked_words.norm": "cls.predictions.transform.LayerNorm",
        "next_sentence": "cls.seq_relationship",
    },
    "roberta": {
        "masked_words": "lm_head",
        "masked_words.dense": "lm_head.dense",
        "masked_words.norm": "lm_head.layer_norm",
        "next_sentence": "cls.seq_relationship",
    },
}


def build[M: nn.Module](make: Callable[[], M], known: Callable[[str], Tensor | None], scale: float, seed: int) -> M:
    """A model with the weights that are `known` by name. The others start from BERT's normal, cut at 2 deviations.

    Biases, and weights that are named `offsets`, start at zero.
    """
    with torch.device("meta"):
        model = make()
    for module in model.modules():
        # A buffer that was made on the CPU must keep its values.
        if any(parameter.is_meta for parameter in module.parameters(recurse=False)):
            module.to_empty(device="cpu", recurse=False)
    generator = torch.Generator().manual_seed(seed)
    with torch.no_grad():
        for name, parameter in model.named_parameters():
            if (weight := known(name)) is not None:
                if weight.shape != parameter.shape:
                    shapes = f"{list(weight.shape)}, and its config calls for {list(parameter.shape)}"
                    raise ArtifactError(f"The checkpoint's {name} has the shape {shapes}.")
                parameter.copy_(weight)
            elif parameter.ndim > 1 and ".offsets." not in name:
                nn.init.trunc_normal_(parameter, std=scale, a=-2 * scale, b=2 * scale, generator=generator)
            else:
                parameter.fill_(name.endswith("norm.weight"))
    return model


def read_stock(folder: Path, config: EncoderConfig) -> Weights:
    """A stock checkpoint under our names: `encoder.*`, and its pooler and pre-training heads where it has them."""
    prefix = config.family.prefix
    stock = {
        _current_name(name, prefix): tensor
        for path in weight_files(folder)
        for name, tensor in read_tensors(path).items()
    }
    weights = {}
    for module, parts in _stock_modules(config).items():
        for kind in ("weight", "bias"):
            names = [f"{part}.{kind}" for part in parts]
            if all(name in stock for name in names):
                weights[f"{module}.{kind}"] = (
                    torch.cat([stock[name] for name in names]) if names[1:] else stock[names[0]]
                )
            elif kind == "weight" and module.startswith(("encoder.embeddings", "encoder.layers")):
                raise ArtifactError(f"{folder} is incomplete: it has no {names[0]}.")
    return weights


def write_stock(weights: Mapping[str, Tensor], config: EncoderConfig, folder: Path) -> None:
    """The output matrix is left out, as transformers leaves it out: it is tied to the word embeddings."""
    modules, stock = _stock_modules(config), {}
    for name, tensor in weights.items():
        module, kind = name.rsplit(".", 1)
        for part, piece in zip(modules[module], tensor.chunk(len(modules[module])), strict=True):
            stock[f"{part}.{kind}"] = piece.clone() if modules[module][1:] else piece
    if config.family.prefix != "bert":
        write_tensors({name: stock.pop(name) for name in list(stock) if name.startswith("cls.")}, folder / EXTRA_FILE)
    write_tensors(stock, folder / WEIGHTS_FILE)
    config.write(folder)


def stock_names(name: str, config: EncoderConfig) -> list[str]:
    module, kind = name.rsplit(".", 1)
    return [f"{part}.{kind}" for part in _stock_modules(config)[module]]


def read_tensors(path: Path) -> Weights:
    try:
        return load_file(path)
    except (SafetensorError, FileNotFoundError) as error:
        raise ArtifactError(f"{path} is damaged or missing: {error}") from None


def write_tensors(tensors: Weights, path: Path) -> None:
    # safetensors makes its file private, whatever the umask, and then colleagues cannot read a shared workspace.
    path.touch()
    usual_mode = path.stat().st_mode
    try:
        save_file(tensors, path, metadata={"format": "pt"})
    except SafetensorError as error:
        raise OSError(f"Cannot write {path}: {error}") from None
    path.chmod(usual_mode)


def _stock_modules(config: EncoderConfig) -> dict[str, list[str]]:
    """Each of our modules, and the stock modules whose weights it stacks."""
    prefix = config.family.prefix
    modules = {f"encoder.{ours}": [f"{prefix}.{stock}"] for ours, stock in _ENCODER.items()}
    for number in range(config.num_hidden_layers):
        for ours, parts in _LAYER.items():
            modules[f"encoder.layers.{number}.{ours}"] = [f"{prefix}.encoder.layer.{number}.{part}" for part in parts]
    return modules | {ours: [stock] for ours, stock in _HEADS[prefix].items()}


def _current_name(name: str, prefix: str) -> str:
    """Bare encoders lack the prefix, and checkpoints converted from TensorFlow say gamma and beta."""
    name = re.sub(r"^(?=embeddings\.|encoder\.|pooler\.)", f"{prefix}.", name)
    return name.replace("LayerNorm.gamma", "LayerNorm.weight").replace("LayerNorm.beta", "LayerNorm.bias")


def weight_files(folder: Path) -> list[Path]:
    index = folder / f"{WEIGHTS_FILE}.index.json"
    if (folder / WEIGHTS_FILE).exists():
        return [path for path in (folder / WEIGHTS_FILE, folder / EXTRA_FILE) if path.exists()]
    if index.exists():
        return [folder / name for name in sorted(set(json.loads(index.read_bytes())["weight_map"].values()))]
    raise ArtifactError(
        f"{folder} has no {WEIGHTS_FILE}. Pickled weights (.bin) can run code, so they are never opened. "
        "If you trust them, convert them with transformers: from_pretrained, then save_pretrained."
    )
