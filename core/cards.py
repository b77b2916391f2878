"""The parts of the README that describes an artifact, here and on the hub."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import yaml

from causalbert.core.artifacts import Artifact
from causalbert.core.file_names import CARD_FILE
from causalbert.core.progress import printable

Card = Callable[[Artifact], str]

LOCATION = "PATH_OR_HUB_ID"
"""Stands in a card's snippet for where the artifact is. Pushing it puts the hub id there."""

CORPUS_METADATA = {
    "task_categories": ["fill-mask"],
    # Without this, `datasets` may take the manifest for data.
    "configs": [{"config_name": "default", "data_files": [{"split": "train", "path": "*.parquet"}]}],
}

SAMPLE_NOTICE = (
    "Made from the bundled sample, which is model-written and model-labelled. Its figures show the mechanics only."
)


def escaped(value: Any) -> str:
    """A value as Markdown that shows it as it is."""
    if isinstance(value, float):
        value = f"{value:.4g}"
    elif isinstance(value, int) and not isinstance(value, bool):
        value = f"{value:,}"
    elif isinstance(value, list):
        value = ", ".join(map(str, value))
    return re.sub(r"[\\`*_\[\]<>|&~$!#]", r"\\\g<0>", printable(" ".join(str(value).split())))


def table(headings: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    lines = [headings, ["---"] * len(headings), *([escaped(cell) for cell in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def lineage_table(lineage: Iterable[Mapping[str, Any]]) -> str:
    """Of a model that we did not make, only the name is known."""
    rows = ([run["name"], run.get("corpora", "unknown"), run.get("steps", "unknown")] for run in lineage)
    return table(["Model", "Corpora", "Steps"], rows)


def dev_notice(classifier: Artifact) -> str:
    """Empty where dev chose nothing."""
    chosen = " and the ".join(classifier.counts["chosen_on_dev"])
    return chosen and f"Dev chose the {chosen}, which flatters its scores."


def write_card(artifact: Artifact, describe: Card) -> None:
    (artifact.path / CARD_FILE).write_text(describe(artifact), encoding="utf-8")


def card(artifact: Artifact, metadata: Mapping[str, Any], summary: str, sections: Mapping[str, str]) -> str:
    """Front matter for the hub, the given sections, and then how the artifact was made."""
    settings = ((name, value) for name, value in artifact.settings.items() if value is not None)
    inputs = ((role, one["name"], one["fingerprint"]) for role, one in artifact.inputs.items())
    versions = ", ".join(f"{package} {version}" for package, version in artifact.versions.items())
    sections = {
        **sections,
        "Settings": table(["Setting", "Value"], settings),
        "Made from": f"{table(['Input', 'Name', 'Fingerprint'], inputs)}\n\nWith {escaped(versions)}.",
    }
    parts = [
        f"---\n{yaml.safe_dump({**metadata, 'tags': ['causalbert']}, allow_unicode=True)}---",
        f"# {escaped(artifact.name)}",
        *[f"**{SAMPLE_NOTICE}**"] * artifact.sample,
        summary,
        *(f"## {heading}\n\n{text}" for heading, text in sections.items()),
    ]
    return "\n\n".join(parts) + "\n"
