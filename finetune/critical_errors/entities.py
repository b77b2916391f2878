"""The paper's seven entity types, from spaCy pipelines whose labels differ by language."""

import re
from collections.abc import Collection, Sequence
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from causalbert.core.artifacts import Input
from causalbert.core.errors import ArtifactError
from causalbert.finetune.critical_errors import german
from causalbert.finetune.critical_errors.features import Entity
from causalbert.finetune.critical_errors.spacing import unspaced

if TYPE_CHECKING:
    from spacy.language import Language

# In capitals: OntoNotes (English, Chinese, Japanese) and WikiNER (German). The others are GiNZA's.
_LABELS = {
    "ORG": "ORG Company Company_Group Corporation_Other Government International_Organization Military "
    "Organization_Other Political_Organization_Other Political_Party Pro_Sports_Organization School Show_Organization",
    "PER": "PERSON PER Person",
    "DAT": "DATE Date Day_Of_Week Era Period_Day Period_Month Period_Week Period_Year",
    "CRD": "CARDINAL Countx_Other N_Country N_Event N_Organization N_Person N_Product Numex_Other",
    "ORD": "ORDINAL Ordinal_Number Rank",
    "NRP": "NORP Ethnic_Group_Other Nationality Religion",
    "GPE": "GPE City Country County GPE_Other Province",
}
_UNUSED_PIPES = ["attribute_ruler", "lemmatizer", "morphologizer", "parser", "senter", "tagger"]


def type_map(labels: Collection[str]) -> dict[str, str]:
    """From a pipeline's labels to the seven types. Where there is no GPE, LOC holds the countries and cities."""
    types = {label: name for name, listed in _LABELS.items() for label in listed.split()}
    if "GPE" not in labels:
        types["LOC"] = "GPE"
    return {label: types[label] for label in labels if label in types}


def pipeline_version(pipeline: str) -> str:
    """Of an installed package or a folder, without loading it."""
    if not find_spec("spacy"):
        raise ArtifactError("spaCy is not installed. Run: pip install spacy")
    if (meta := Path(pipeline, "meta.json")).is_file():
        return Input.of_files(pipeline, sorted(path for path in meta.parent.rglob("*") if path.is_file())).fingerprint
    try:
        return metadata.version(pipeline)
    except metadata.PackageNotFoundError:
        raise ArtifactError(f"{pipeline} is not installed. Run: python -m spacy download {pipeline}") from None


def load_pipeline(pipeline: str, language: str) -> Language:
    import spacy

    try:
        nlp = spacy.load(pipeline, disable=_UNUSED_PIPES)
    except (OSError, ImportError, ValueError) as error:
        raise ArtifactError(f"spaCy cannot load {pipeline}: {error}") from None
    if nlp.lang not in (language, "xx"):
        raise ArtifactError(f"{pipeline} is for the language {nlp.lang}, and is given for {language}.")
    if "tok2vec" in nlp.pipe_names:
        listeners = getattr(nlp.get_pipe("tok2vec"), "listening_components", ())
        if not set(listeners) & set(nlp.pipe_names):
            nlp.disable_pipe("tok2vec")
    return nlp


def find_entities(nlp: Language, texts: Sequence[str]) -> list[list[Entity]]:
    from spacy.matcher import Matcher

    types = type_map({label for labels in nlp.pipe_labels.values() for label in labels})
    rules = german.PATTERNS if nlp.lang == "de" and "DAT" not in types.values() else {}
    matcher = Matcher(nlp.vocab)
    for name, patterns in rules.items():
        matcher.add(name, patterns)
    if not types and not rules:
        raise ArtifactError(f"The spaCy pipeline {nlp.lang}_{nlp.meta['name']} finds none of the seven entity types.")
    joined, found = [unspaced(text) for text in texts], []
    for (_, places), document in zip(joined, nlp.pipe(text for text, _ in joined), strict=True):
        spans = [(span, types[span.label_]) for span in document.ents if span.label_ in types]
        if rules:
            others = (span for span in document.ents if span.label_ == "MISC")
            spans += [(span, "NRP") for span in others if re.fullmatch(german.NATIONALITY, span.text.lower())]
            matches = matcher(document, as_spans=True)
            matches.sort(key=lambda span: (-len(span), list(rules).index(span.label_)))
            spans += [(span, span.label_) for span in matches]
        entities: list[Entity] = []
        for span, name in spans:
            start, end = places[span.start_char], places[span.end_char - 1] + 1
            if all(end <= other[0] or other[1] <= start for other in entities):
                entities.append((start, end, name))
        found.append(sorted(entities))
    return found
