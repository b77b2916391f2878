"""Reads annotated causes and effects: brat folders, and tables with <ARG0> and <ARG1> tags."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import NamedTuple

from causalbert.core.errors import InputError
from causalbert.core.rows import Row
from causalbert.core.tables import read_rows
from causalbert.corpus_builders.recognizer.relations import Offsets

_TAGGED_COLUMN = "causal_text_w_pairs"
_TAG = re.compile(r"<(/?)(ARG[01]|SIG\d+)>")

_BRAT_SPAN = re.compile(r"(T\S+)\t\S+ (\d+ \d+(?:;\d+ \d+)*)\t(.*)")
_BRAT_LINK = re.compile(r"[RE]\S+\t(\S+(?: +\S+:\S+)*)\s*")
_BRAT_ROLES = {"cause": "cause", "reason": "cause", "effect": "effect", "result": "effect"}
_BRAT_NOTES = ("A", "M", "N", "#", "*")
_WRAPPED_LINE = re.compile(r"(?<=[^\s.!?:])[ \t]*\r?\n[ \t]*(?=\S)")


class Annotation(NamedTuple):
    cause: Offsets
    effect: Offsets
    clue: Offsets | None


@dataclass(frozen=True)
class Document:
    text: str
    annotations: list[Annotation]


def annotation_files(path: Path) -> list[Path]:
    if not path.exists():
        raise InputError(f"There is no file or folder {path}.")
    files = sorted(path.rglob("*.ann")) if path.is_dir() else [path]
    if not files:
        raise InputError(f"{path} holds no brat files (*.ann). Name a table by its file, and unpack an archive first.")
    return files


def read_documents(path: Path) -> list[Document]:
    """The documents of a table, a brat file, or a folder of brat files."""
    documents = []
    for file in annotation_files(path):
        if file.suffix == ".ann":
            documents.append(_brat_document(file))
        else:
            documents += _table_documents(file)
    if not documents:
        raise InputError(f"{path} has no rows.")
    return documents


def _table_documents(path: Path) -> Iterator[Document]:
    for row in read_rows(path, required=("text", _TAGGED_COLUMN)):
        copies = row.values[_TAGGED_COLUMN]
        try:
            copies = ast.literal_eval(copies.strip()) if isinstance(copies, str) else copies
        except ValueError, SyntaxError, TypeError:
            copies = None
        if not isinstance(copies, list) or not all(isinstance(copy, str) for copy in copies):
            raise row.error(f"`{_TAGGED_COLUMN}` must list tagged copies of the text, as in ['...'], or be [].")
        text = text_of(row).strip()
        yield Document(text, [_untag(copy.strip(), text, row) for copy in copies])


def text_of(row: Row, field: str = "text") -> str:
    if not isinstance(text := row.values[field], str):
        raise row.error(f"`{field}` must be text, and it is {text!r:.60}.")
    return text


def _untag(copy: str, text: str, row: Row) -> Annotation:
    if _TAG.sub("", copy) != text:
        raise row.error(f"Without its tags, this copy differs from `text`: {copy!r:.200}")
    edges: defaultdict[str, list[tuple[str, int]]] = defaultdict(list)
    removed = 0
    for tag in _TAG.finditer(copy):
        edges[tag[2]].append((tag[1], tag.start() - removed))
        removed += len(tag[0])
    spans = {}
    for name in dict.fromkeys(["ARG0", "ARG1", *edges]):
        match edges[name]:
            case [("", start), ("/", end)] if text[start:end].strip():
                spans[name] = start, end
            case _:
                raise row.error(f"Each copy needs one <{name}>...</{name}> around some text: {copy!r:.200}")
    return Annotation(spans["ARG0"], spans["ARG1"], spans.get("SIG0"))


def _brat_document(path: Path) -> Document:
    text = _read_text(path.with_suffix(".txt"))
    spans: dict[str, Offsets] = {}
    links = []
    for number, line in enumerate(_read_text(path).split("\n"), 1):
        where = f"{path}, line {number}"
        if span := _BRAT_SPAN.fullmatch(line):
            spans[span[1]] = _brat_span(span[2], span[3], text, where)
        elif link := _BRAT_LINK.fullmatch(line):
            links += [(*one, where) for one in _brat_links(link[1].split())]
        elif line.strip() and not line.startswith(_BRAT_NOTES):
            raise InputError(f"{where}: this is not a line of brat's standoff format: {line!r:.100}")
    roles: defaultdict[Offsets, dict[str, list[Offsets]]] = defaultdict(lambda: {"cause": [], "effect": []})
    for clue, role, argument, where in links:
        if missing := [name for name in (clue, argument) if name not in spans]:
            raise InputError(f"{where}: there is no span {missing[0]} in this file.")
        roles[spans[clue]][role].append(spans[argument])
    annotations = [
        Annotation(cause, effect, clue)
        for clue, linked in roles.items()
        for cause, effect in product(linked["cause"], linked["effect"])
    ]
    # A line break would end the sentence, and brat texts are often wrapped.
    return Document(_WRAPPED_LINE.sub(lambda match: " " * len(match[0]), text), annotations)


def _brat_span(offsets: str, quoted: str, text: str, where: str) -> Offsets:
    """Of a span in several fragments, the longest."""
    fragments = [(int(start), int(end)) for start, end in map(str.split, offsets.split(";"))]
    found = " ".join(text[start:end] for start, end in fragments)
    if found.split() != quoted.split():
        raise InputError(
            f"{where}: characters {offsets} of the text are {found!r:.80}, not {quoted.strip()!r:.80}. "
            "The text or its line endings changed after it was annotated."
        )
    return max(fragments, key=lambda fragment: fragment[1] - fragment[0])


def _brat_links(fields: Sequence[str]) -> Iterator[tuple[str, str, str]]:
    """Clue, role and argument, from `REASON Arg1:clue Arg2:argument` or `Type:clue Cause:argument Effect:argument`."""
    kind, is_event, clue = fields[0].partition(":")
    arguments = [field.partition(":")[::2] for field in fields[1:]]
    if not is_event and len(arguments) == 2:
        clue, arguments = arguments[0][1], [(kind, arguments[1][1])]
    for name, argument in arguments:
        if role := _BRAT_ROLES.get(name.lower().rstrip("0123456789")):
            yield clue, role, argument


def _read_text(path: Path) -> str:
    """Line endings are kept, because brat's offsets count them."""
    try:
        return path.read_bytes().decode("utf-8-sig")
    except FileNotFoundError:
        raise InputError(f"There is no {path}. Each brat .ann file needs its .txt beside it.") from None
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 at byte {error.start}. Save it as UTF-8.") from None
