"""`causalbert corpus import`: the user's own pairs, or another tagger's relations, go the way that mined ones do."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from causalbert.core.artifacts import Artifact, Identity, Input
from causalbert.core.errors import InputError
from causalbert.core.languages import LANGUAGES
from causalbert.core.progress import say
from causalbert.core.rows import Row, answer, shown
from causalbert.core.spans import read_span
from causalbert.core.tables import read_rows
from causalbert.core.workspace import Workspace
from causalbert.corpus_builders.chunks import batched_by, chunks_of, digest, summed, write_chunk, write_index
from causalbert.corpus_builders.cleaning import Cleaner
from causalbert.corpus_builders.decontamination import HeldOut
from causalbert.corpus_builders.duplicates import exact_duplicates
from causalbert.corpus_builders.engine import Engine, Job
from causalbert.corpus_builders.kinds import MINED_KINDS, ROLES, Document, StoredRelation
from causalbert.corpus_builders.recognizer.relations import Offsets, Passage
from causalbert.corpus_builders.selection import Sample, Screen
from causalbert.corpus_builders.settings import EngineSettings, ImportSettings
from causalbert.corpus_builders.writing import describe_size, write_shards

_CHUNK_DOCUMENTS = 50_000
_LINE_ENDS_AS_SPACES = str.maketrans("\r\n", "  ")


def import_corpus(settings: ImportSettings) -> Artifact:
    """Makes a `pairs` or `causal` corpus from a file of relations, without cleaning its text."""
    if not settings.source.is_file():
        raise InputError(f"There is no file {settings.source}.")
    held_out = HeldOut.read(settings.decontaminate, settings.language) if settings.decontaminate else None
    inputs = {"source": Input.of_files(settings.source.name, [settings.source])}
    inputs |= {"decontaminate": held_out.as_input()} if held_out else {}
    engine, kind = Engine(EngineSettings(workspace=settings.workspace)), MINED_KINDS[settings.kind]

    def convert(job: Job) -> dict[str, Any]:
        drops: Counter[str] = Counter()
        batches = enumerate(batched_by(_documents(settings, held_out, drops), lambda _: 1, _CHUNK_DOCUMENTS))
        write_index(
            job.folder, (write_chunk(job.folder / f"{n:07}.parquet", batch, kind.schema) for n, batch in batches)
        )
        return {"dropped": summed([drops])}

    def write(job: Job) -> dict[str, Any]:
        imported = engine.stage("imported", settings.recorded(), inputs, convert)
        screen = Screen(kind.unit, [exact_duplicates(engine, imported)], [])
        return write_shards(job, chunks_of(imported), screen, Sample(), imported.counts["dropped"])

    identity = Identity("corpus", settings.recorded() | {"imported": True}, inputs)
    workspace = Workspace(settings.workspace)
    corpus = workspace.produce(settings.name, identity, engine.writer(write), overwrite=settings.overwrite)
    say(describe_size(corpus))
    return corpus


def _documents(settings: ImportSettings, held_out: HeldOut | None, drops: Counter[str]) -> Iterator[Document]:
    name, space = settings.source.name, LANGUAGES[settings.language].space
    required = () if settings.source.suffix.lower() == ".jsonl" else ROLES
    cleaner, in_language, number = Cleaner(settings.language, "crawls"), 0, 0
    for number, row in enumerate(read_rows(settings.source, required), 1):
        sentences, relations = _tagged(row, settings.language) if "text" in row.values else _pair(row, settings.kind)
        in_language += cleaner.is_in_language(space.join(sentences), crawled=False)
        if answer(row, "label", row.values.get("label")) == 0:
            drops["labelled_negative_page"] += 1
        elif not relations:
            drops["no_causality_page"] += 1
        elif held_out and held_out.occurs_in(sentences):
            drops["contaminated_page"] += 1
        else:
            origin = {"id": f"{name}:{number}", "source": name, "url": None}
            origin |= {field: str(value) for field in origin if (value := row.values.get(field)) is not None}
            page = {**origin, "sentences": sentences, "page": digest(sentences)}
            yield from MINED_KINDS[settings.kind].mine(page, relations, space, drops)
    if 2 * in_language < number:
        raise InputError(f"Most rows of {name} are in another script. Check --language (now {settings.language}).")


def _pair(row: Row, kind: str) -> tuple[list[str], list[StoredRelation]]:
    if kind != "pairs":
        raise row.error(f"--kind {kind} needs `text`, to take the sentences around the cause and effect from.")
    if not all(isinstance(row.values.get(role), str) for role in ROLES):
        raise row.error(f"a row needs `cause` and `effect` as text, or `text` and `relations`. It has: {row.listed}.")
    phrases = [" ".join(row.values[role].strip().splitlines()) for role in ROLES]
    spans = {role: {"sentence": n, "start": 0, "end": len(phrases[n])} for n, role in enumerate(ROLES)}
    return phrases, [spans | _evidence(row, row.values)]


def _tagged(row: Row, language: str) -> tuple[list[str], list[StoredRelation]]:
    text, given = row.values["text"], row.values.get("relations", [row.values])
    if not isinstance(text, str) or not isinstance(given, list) or not all(isinstance(one, dict) for one in given):
        raise row.error('`text` must be a string, and `relations` a list of {"cause": [s, e], "effect": [s, e]}.')
    marked = [[_offsets(row, text, role, relation.get(role)) for role in ROLES] for relation in given]
    passage = Passage(text, language, [span for spans in marked for span in spans])
    relations = [
        {role: passage.span(span)._asdict() for role, span in zip(ROLES, spans, strict=True)} | _evidence(row, relation)
        for spans, relation in zip(marked, given, strict=True)
    ]
    return [sentence.translate(_LINE_ENDS_AS_SPACES) for sentence in passage.sentences], relations


def _offsets(row: Row, text: str, role: str, written: Any) -> Offsets:
    """A span without the space around it."""
    start, end = read_span(row, text, role, written)
    phrase = text[start:end].strip()
    return (start := text.index(phrase, start)), start + len(phrase)


def _evidence(row: Row, relation: dict[str, Any]) -> dict[str, Any]:
    clue, score = relation.get("clue"), relation.get("score")
    try:
        return {"clue": None if clue is None else str(clue), "score": None if score is None else float(score)}
    except TypeError, ValueError:
        raise row.error(f"`score` must be a number with a decimal point, and is {shown(score)}.") from None
