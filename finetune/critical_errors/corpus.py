"""`causalbert ced corpus`: the task's training text as a corpus, for continued pre-training."""

from collections import Counter
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from causalbert.core.artifacts import Artifact, Identity
from causalbert.core.cards import CORPUS_METADATA, card
from causalbert.core.progress import say
from causalbert.core.shards import SCHEMA
from causalbert.core.workspace import Workspace
from causalbert.finetune.critical_errors.data import Data
from causalbert.finetune.critical_errors.features import SIDES
from causalbert.finetune.critical_errors.segments import Part
from causalbert.finetune.critical_errors.settings import CorpusSettings
from causalbert.finetune.critical_errors.spacing import unspaced


def build_task_corpus(settings: CorpusSettings) -> Artifact:
    """A `pairs` corpus, so that pre-training reads each source beside its translation, as fine-tuning will."""
    data = Data.read(settings, ["train"], ["dev", "test"])

    def write(folder: Path) -> dict[str, Any]:
        seen = dict.fromkeys((one for part in data.each("dev", "test") for one in _texts(part)), "in_dev_or_test")
        rows, dropped = [], Counter[str]()
        for part in data.each("train"):
            for key, texts in zip(part.rows, _texts(part), strict=True):
                if texts in seen:
                    dropped[seen[texts]] += 1
                else:
                    seen[texts] = "duplicate"
                    sentences = [unspaced(text)[0] if settings.unspaced else text for text in texts]
                    rows.append({"id": f"{part.pair} {key}", "source": part.pair, "sentences": sentences})
        pq.write_table(pa.Table.from_pylist(rows, SCHEMA), folder / "00000.parquet", compression="zstd")
        return {"documents": len(rows), "sentences": 2 * len(rows), "dropped": dict(dropped)}

    # Pre-training knows one language for a corpus, and needs it only to tell Japanese words apart.
    recorded = {"kind": "pairs", "language": "en", "pairs": data.pairs, "unspaced": settings.unspaced}
    identity = Identity("corpus", recorded, {"data": data.as_input()})
    corpus = Workspace(settings.workspace).produce(
        settings.name, identity, write, card=_card, overwrite=settings.overwrite
    )
    say(f"{corpus.counts['documents']:,} segments, and {sum(corpus.counts['dropped'].values()):,} left out.")
    for note in data.overlaps():
        say(note)
    return corpus


def _texts(part: Part) -> list[tuple[str, ...]]:
    return list(zip(*map(part.texts, SIDES), strict=True))


def _card(corpus: Artifact) -> str:
    summary = (
        f"{corpus.counts['documents']:,} machine translations for continued pre-training. In each row, `sentences` is "
        "a source and then its translation."
    )
    limits = "Some translations have critical errors. The text keeps its source's licence, and may be abusive."
    return card(corpus, CORPUS_METADATA, summary, {"Limits": limits})
