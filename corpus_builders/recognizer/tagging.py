"""`recognizer tag`: adds causes and effects to the rows of a file."""

from collections.abc import Iterable
from pathlib import Path
from typing import TypedDict

import orjson

from causalbert.core.errors import SettingsError
from causalbert.core.progress import progress_bar, say
from causalbert.core.staging import require_not_an_input, staged_file
from causalbert.core.tables import column_name, read_rows
from causalbert.corpus_builders.recognizer.annotations import text_of
from causalbert.corpus_builders.recognizer.model import Recognizer
from causalbert.corpus_builders.recognizer.relations import Offsets, Passage
from causalbert.corpus_builders.recognizer.settings import TagSettings


class Tag(TypedDict):
    cause: Offsets
    effect: Offsets
    clue: str
    score: float


def tag_file(settings: TagSettings) -> Path:
    """Writes each row with its `relations`, in order."""
    check_output(settings.output, [settings.file, settings.weights, settings.clues])
    recognizer = Recognizer.load(settings.language, settings.weights, settings.clues, settings.threshold)
    field = settings.text_field if settings.file.suffix.lower() == ".jsonl" else column_name(settings.text_field)
    rows = relations = 0
    with staged_file(settings.output) as staging, staging.open("wb") as file, progress_bar("Tagging", None) as show:
        for rows, row in enumerate(read_rows(settings.file, required=[field]), 1):
            tags = tag_passage(recognizer, Passage(text_of(row, field), settings.language))
            file.write(orjson.dumps(row.values | {"relations": tags}, option=orjson.OPT_APPEND_NEWLINE))
            relations += len(tags)
            show(rows, f"{rows:,} rows")
    say(f"Wrote {settings.output}: {relations:,} relations in {rows:,} rows.")
    return settings.output


def tag_passage(recognizer: Recognizer, passage: Passage) -> list[Tag]:
    """The relations of a text, with offsets in the whole of it."""
    return [
        Tag(
            cause=passage.offsets(found.cause), effect=passage.offsets(found.effect), clue=found.clue, score=found.score
        )
        for found in recognizer.find(passage.sentences)
    ]


def check_output(output: Path, inputs: Iterable[Path | None]) -> None:
    if output.is_dir():
        raise SettingsError(f"--output {output} is a folder. Name a file.")
    require_not_an_input(output, inputs)
