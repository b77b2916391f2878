"""Downloads from the Hugging Face hub. Only data formats are fetched: no pickle and no code."""

import re
from pathlib import Path

from causalbert.core.errors import ArtifactError

_HUB_ID = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*", re.ASCII)
_SMALL_FILES = ["*.json", "*.txt", "*.model"]
_FILES = {
    "corpus": ["*.json", "*.parquet"],
    "tokenizer": _SMALL_FILES,
    "model": [*_SMALL_FILES, "*.safetensors"],
    "classifier": [*_SMALL_FILES, "*.safetensors"],
}


def could_be_hub_id(kind: str, reference: str) -> bool:
    """Only a few old models, such as bert-base-uncased, go by a name without an owner."""
    has_owner_or_needs_none = "/" in reference or kind in ("model", "tokenizer")
    return kind in _FILES and has_owner_or_needs_none and bool(_HUB_ID.fullmatch(reference))


def repo_type(kind: str) -> str:
    return "dataset" if kind == "corpus" else "model"


def download(kind: str, hub_id: str) -> Path:
    """The cached snapshot of a repository's top level. The folder is named after the commit."""
    from huggingface_hub import snapshot_download
    from huggingface_hub.errors import HFValidationError

    try:
        folder = snapshot_download(
            hub_id, repo_type=repo_type(kind), allow_patterns=_FILES[kind], ignore_patterns="*/*"
        )
    except (OSError, HFValidationError) as error:
        raise ArtifactError(f"The hub did not give it: {str(error).strip().splitlines()[0]}") from None
    return Path(folder)
