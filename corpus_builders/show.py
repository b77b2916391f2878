"""`causalbert corpus show`: what is in a corpus, and what was left out of it."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from rich.console import Group
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from causalbert.core.artifacts import Artifact
from causalbert.core.progress import printable
from causalbert.core.shards import read_batches
from causalbert.core.workspace import Workspace
from causalbert.corpus_builders.kinds import ROLES, Document
from causalbert.corpus_builders.settings import ShowSettings

_CLUES_SHOWN = 10
_SENTENCES_SHOWN = 7
_QUANTILES = {"min": 0, "median": 0.5, "90%": 0.9, "max": 1}
_STYLES = {"cause": "bold cyan", "effect": "bold magenta"}


@dataclass
class CorpusSummary:
    corpus: Artifact
    document_lengths: Counter[int] = field(default_factory=Counter)
    """How many documents have each number of sentences."""
    sentence_lengths: Counter[int] = field(default_factory=Counter)
    """How many sentences have each number of characters."""
    clues: Counter[str] = field(default_factory=Counter)
    examples: list[Document] = field(default_factory=list)

    def __rich__(self) -> Group:
        corpus, counts = self.corpus, self.corpus.counts
        facts = {
            "Kind": f"{corpus.settings['kind']}, {corpus.settings['language']}",
            "Note": "From the bundled sample, which shows the mechanics only." if corpus.sample else "",
            "Made from": "\n".join(f"{one['name']} ({role})" for role, one in corpus.inputs.items()),
            "Pages read": _listed(counts.get("pages_read", {})),
            "Documents": f"{counts['documents']:,}",
            "Sentences": f"{counts['sentences']:,}",
            "Sentences per document": _spread(self.document_lengths),
            "Characters per sentence": _spread(self.sentence_lengths),
            "Commonest clues": _listed(dict(self.clues.most_common(_CLUES_SHOWN))),
            "Dropped": _listed(counts.get("dropped", {})) or "nothing",
            "Damage": "\n".join(counts.get("damage", [])),
        }
        table = Table.grid(padding=(0, 2))
        for label, value in facts.items():
            if value:
                table.add_row(Text(label, "bold"), Text(printable(value)))
        examples = (Padding(_example(one), (1, 0, 0, 0), expand=False) for one in self.examples)
        return Group(Text(printable(corpus.name), "bold underline"), table, *examples)


def show_corpus(settings: ShowSettings) -> CorpusSummary:
    """Reads a corpus through once, for its lengths, its clues and a seeded choice of examples."""
    summary = CorpusSummary(Workspace(settings.workspace).open("corpus", settings.name))
    total, seen = summary.corpus.counts["documents"], 0
    chosen = np.sort(np.random.default_rng(settings.seed).choice(total, min(settings.examples, total), replace=False))
    for batch in read_batches(summary.corpus):
        summary.document_lengths.update(_tally(pc.list_value_length(batch["sentences"])))
        summary.sentence_lengths.update(_tally(pc.utf8_length(batch["sentences"].flatten())))
        if "relations" in batch.column_names:
            summary.clues.update(_tally(pc.struct_field(batch["relations"].flatten(), "clue")))
        elif "clue" in batch.column_names:
            summary.clues.update(_tally(batch["clue"]))
        for row in chosen[(seen <= chosen) & (chosen < seen + len(batch))] - seen:
            summary.examples += batch.slice(row, 1).to_pylist()
        seen += len(batch)
    return summary


def _tally(values: pa.Array) -> dict[Any, int]:
    return {one["values"]: one["counts"] for one in values.drop_null().value_counts().to_pylist()}


def _listed(counts: Mapping[str, int]) -> str:
    width = len(f"{max(counts.values(), default=0):,}")
    return "\n".join(f"{count:>{width},}  {name}" for name, count in counts.items())


def _spread(lengths: Counter[int]) -> str:
    values = np.quantile(
        list(lengths), list(_QUANTILES.values()), weights=list(lengths.values()), method="inverted_cdf"
    )
    return ", ".join(f"{name} {value:,.0f}" for name, value in zip(_QUANTILES, values, strict=True))


def _example(document: Document) -> Text:
    if "context" in document:
        offsets = [(document[f"{role}_span"], role) for role in ROLES]
        lines = [_highlighted(document["context"], [(start, end, role) for (start, end), role in offsets])]
    else:
        spans = [(relation[role], role) for relation in document.get("relations", []) for role in ROLES]
        lines = [
            _highlighted(
                sentence, [(span["start"], span["end"], role) for span, role in spans if span["sentence"] == n]
            )
            for n, sentence in enumerate(document["sentences"][:_SENTENCES_SHOWN])
        ]
    if (more := len(document["sentences"]) - _SENTENCES_SHOWN) > 0:
        lines.append(Text(f"... and {more:,} more", "dim"))
    return Text("\n  ").join([Text(printable(f"{document['id']} ({document['source']})"), "dim"), *lines])


def _highlighted(sentence: str, spans: list[tuple[int, int, str]]) -> Text:
    """Brackets mark the spans too, for output without colour. Of spans that overlap, the first is shown."""
    text, position = Text(), 0
    for start, end, role in sorted(spans):
        if start >= position:
            text.append(printable(sentence[position:start]))
            text.append(f"[{role}: {printable(sentence[start:end])}]", _STYLES[role])
            position = end
    return text.append(printable(sentence[position:]))
