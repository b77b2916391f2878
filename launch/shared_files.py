"""Which of an artifact's files leave this machine. What is not listed here stays."""

import json
import re
from fnmatch import fnmatchcase
from pathlib import Path

from causalbert.core.artifacts import Artifact, write_json
from causalbert.core.cards import LOCATION
from causalbert.core.errors import ArtifactError
from causalbert.core.file_names import (
    CARD_FILE,
    CONFIG_FILE,
    DESIGN_FILE,
    EXTRA_FILE,
    MANIFEST,
    SCORES_FILE,
    WEIGHTS_FILE,
)
from causalbert.core.progress import say
from causalbert.core.shards import shard_paths
from causalbert.launch.cards import corpus_card, tokenizer_card
from causalbert.launch.local_paths import FolderAliases, without_paths

_VOCABULARIES = ["tokenizer.json", "vocab.txt", "vocab.json", "merges.txt", "added_tokens.json", "*.model", "*.codes"]
_TOKENIZER = ["special_tokens_map.json", *_VOCABULARIES]
_REQUIRED = {
    "model": [MANIFEST, CARD_FILE, "tokenizer_config.json", CONFIG_FILE, WEIGHTS_FILE],
    "classifier": [MANIFEST, CARD_FILE, "tokenizer_config.json", DESIGN_FILE, WEIGHTS_FILE],
    "tokenizer": [MANIFEST, "tokenizer_config.json"],
    "corpus": [MANIFEST],
}
_OPTIONAL = {
    "model": [*_TOKENIZER, EXTRA_FILE],
    "classifier": [*_TOKENIZER, SCORES_FILE],
    "tokenizer": [*_TOKENIZER, CARD_FILE],
    "corpus": ["*.parquet", CARD_FILE],
}
_SETTINGS_FILES = (MANIFEST, CONFIG_FILE, "tokenizer_config.json", DESIGN_FILE)
_COLUMNS_ROW = re.compile(r"^\| *columns *\|.*\n", re.MULTILINE)
_CARDS = {"tokenizer": tokenizer_card, "corpus": corpus_card}


def is_part_of(kind: str, name: str) -> bool:
    return "/" not in name and any(fnmatchcase(name, pattern) for pattern in (*_REQUIRED[kind], *_OPTIONAL[kind]))


def files_to_share(artifact: Artifact, hub_id: str, scratch: Path, *, public: bool = False) -> dict[str, Path]:
    """By their names in the repository. A file that must change is copied to `scratch` first."""
    files = {path.name: path for path in sorted(artifact.path.iterdir()) if is_part_of(artifact.kind, path.name)}
    _require_whole(artifact, files)
    if artifact.kind == "corpus":
        files |= _corpus_without_paths(artifact, scratch)
    for name in files.keys() & _SETTINGS_FILES:
        settings = without_paths(files[name])
        if name == MANIFEST:
            # These can name annotators and this machine, and are of no use elsewhere.
            settings["settings"].pop("columns", None)
            settings.pop("files", None)
        write_json(scratch / name, settings)
        files[name] = scratch / name
    if public and DESIGN_FILE in files:
        _number_annotators(files[DESIGN_FILE])
    if CARD_FILE in files:
        card = _COLUMNS_ROW.sub("", files[CARD_FILE].read_text(encoding="utf-8-sig", errors="replace"))
    else:
        card = _CARDS[artifact.kind](Artifact.read(scratch))
    (scratch / CARD_FILE).write_text(card.replace(LOCATION, hub_id), encoding="utf-8")
    return files | {CARD_FILE: scratch / CARD_FILE}


def names_annotators(files: dict[str, Path]) -> bool:
    return DESIGN_FILE in files and bool(json.loads(files[DESIGN_FILE].read_bytes()).get("annotators"))


def _require_whole(artifact: Artifact, files: dict[str, Path]) -> None:
    if "members" in artifact.counts:
        raise ArtifactError(f"{artifact.name} is an ensemble, and holds no weights. Push its members one by one.")
    missing = [name for name in _REQUIRED[artifact.kind] if name not in files]
    if artifact.kind != "corpus" and not any(fnmatchcase(name, one) for name in files for one in _VOCABULARIES):
        missing.append(_VOCABULARIES[0])
    if missing:
        raise ArtifactError(f"{artifact.path} is incomplete: it has no {missing[0]}. Copy it again, or make it again.")


def _number_annotators(design_file: Path) -> None:
    """A classifier can tell how unreliable each of its annotators is."""
    design = json.loads(design_file.read_bytes())
    if loads := design.get("annotators"):
        numbered = {f"annotator-{number}": load for number, load in enumerate(loads.values(), 1)}
        write_json(design_file, design | {"annotators": numbered})
        say("In the public copy, the annotators are numbered and not named.")


def _corpus_without_paths(corpus: Artifact, scratch: Path) -> dict[str, Path]:
    aliases = FolderAliases()
    shards = {path.name: aliases.in_shard(path, scratch) for path in shard_paths(corpus)}
    manifest = json.loads((corpus.path / MANIFEST).read_bytes())
    # These notes say where each damaged file lies. Their number is among the drops.
    manifest["counts"].pop("damage", None)
    for made_from in manifest["inputs"].values():
        made_from["name"] = aliases.in_label(made_from["name"])
    write_json(scratch / MANIFEST, manifest)
    if aliases.numbers:
        say("Some of the corpus's labels are paths. In the uploaded copy, their folders are numbered and not named.")
    return shards | {MANIFEST: scratch / MANIFEST}
