"""`causalbert corpus export`: BERT's text format, or unlabelled candidates for people to judge."""

import csv
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, TextIO

from causalbert.core.artifacts import Artifact
from causalbert.core.errors import SettingsError
from causalbert.core.languages import writing_of
from causalbert.core.progress import say
from causalbert.core.rows import FORMULA_SIGNS
from causalbert.core.shards import page_group, read_batches
from causalbert.core.staging import staged_file
from causalbert.core.tables import TABLE_SUFFIXES
from causalbert.core.workspace import Workspace
from causalbert.corpus_builders.kinds import ROLES, in_context
from causalbert.corpus_builders.settings import ExportSettings

Candidate = dict[str, Any]


def export_corpus(settings: ExportSettings) -> Path:
    """Writes a corpus to one file, and returns the file's path."""
    corpus, output = Workspace(settings.workspace).open("corpus", settings.name), settings.output
    suffix = output.suffix.lower()
    _check(settings, corpus)
    is_table = settings.candidates and suffix != ".jsonl"
    # Without a byte-order mark, Excel reads a table in the local code page.
    with (
        staged_file(output) as staging,
        staging.open("w", encoding="utf-8-sig" if is_table else "utf-8", newline="") as file,
    ):
        if is_table:
            _write_table(_candidates(corpus), file, "," if suffix == ".csv" else "\t")
        elif settings.candidates:
            file.writelines(json.dumps(one, ensure_ascii=False) + "\n" for one in _candidates(corpus))
        else:
            file.writelines(_bert_text(corpus))
    say(f"Wrote {output}.")
    return output


def _check(settings: ExportSettings, corpus: Artifact) -> None:
    output = settings.output
    if output.resolve().is_relative_to(corpus.path.resolve()) or output.is_dir():
        raise SettingsError(f"--output {output} is a folder or lies inside the corpus. Name a file elsewhere.")
    if output.exists() and not settings.overwrite:
        raise SettingsError(f"{output} exists. Choose another name, or replace it with --overwrite.")
    if settings.candidates and {"relations", "context"}.isdisjoint(next(read_batches(corpus, rows=1)).column_names):
        raise SettingsError(f"{corpus.name} marks no causes or effects. Only causal and pairs corpora hold candidates.")
    if settings.candidates and output.suffix.lower() not in TABLE_SUFFIXES:
        raise SettingsError(f"For candidates, the name {output} must end in {', '.join(TABLE_SUFFIXES)}.")
    if not settings.candidates and output.suffix.lower() in TABLE_SUFFIXES:
        raise SettingsError(f"{output} would hold plain text. Name a .txt file, or add --candidates.")


def _bert_text(corpus: Artifact) -> Iterator[str]:
    documents = (one for batch in read_batches(corpus, ["sentences"]) for one in batch["sentences"].to_pylist())
    for number, sentences in enumerate(documents):
        yield ("\n" if number else "") + "".join(" ".join(sentence.splitlines()) + "\n" for sentence in sentences)


def _candidates(corpus: Artifact) -> Iterator[Candidate]:
    space, number = writing_of(corpus.settings["language"]).space, 0
    for document in (one for batch in read_batches(corpus) for one in batch.to_pylist()):
        if "relations" in document:
            found = [in_context(document["sentences"], relation, space) for relation in document["relations"]]
        else:
            found = [(document["context"], [document["cause_span"], document["effect_span"]])]
        for text, (cause, effect) in found:
            # Candidates from one page share a group, so that they never fall on both sides of a split.
            group = page_group(document["page"])
            yield {"id": f"c{(number := number + 1)}", "text": text, "cause": cause, "effect": effect, "group": group}


def _write_table(candidates: Iterable[Candidate], file: TextIO, delimiter: str) -> None:
    """People read phrases more easily than offsets. No cell may start as a spreadsheet's formula does."""
    writer = csv.DictWriter(file, ["id", "text", *ROLES, "group"], delimiter=delimiter)
    writer.writeheader()
    for candidate in candidates:
        guard = "'" if candidate["text"].startswith(FORMULA_SIGNS) else ""
        row = candidate | {"text": (text := guard + candidate["text"])}
        for role in ROLES:
            start, end = (offset + len(guard) for offset in candidate[role])
            phrase = text[start:end]
            is_words = phrase[0].isalnum() and any(map(str.isalpha, phrase))
            is_clear = is_words and text.find(phrase) == text.rfind(phrase)
            row[role] = phrase if is_clear else f"[{start}, {end}]"
        writer.writerow(row)
