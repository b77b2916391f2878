"""`recognizer train`: fits the gate and the CRF to annotated documents."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from rich.console import Group, RenderableType

from causalbert.core.clues import ClueFinder
from causalbert.core.errors import InputError
from causalbert.core.progress import say
from causalbert.corpus_builders.recognizer.annotations import Document, annotation_files, read_documents
from causalbert.corpus_builders.recognizer.evaluation import Scores, score_table
from causalbert.corpus_builders.recognizer.examples import Example, examples_of
from causalbert.corpus_builders.recognizer.gate import Gate
from causalbert.corpus_builders.recognizer.marker import Marker
from causalbert.corpus_builders.recognizer.model import Recognizer, load_clues
from causalbert.corpus_builders.recognizer.relations import Passage
from causalbert.corpus_builders.recognizer.settings import TrainSettings
from causalbert.corpus_builders.recognizer.tagging import check_output, tag_passage
from causalbert.corpus_builders.recognizer.weights import Weights

_THRESHOLDS = (0.3, 0.4, 0.5, 0.6, 0.7)


@dataclass(frozen=True)
class Trained:
    path: Path
    cross_validation: dict[str, Scores]
    """By source and threshold."""

    def __rich__(self) -> RenderableType:
        return score_table(self.cross_validation) if self.cross_validation else Group()


def train_recognizer(settings: TrainSettings) -> Trained:
    """Writes weights for `--weights` of the recognizer and corpus commands."""
    files = [file for path in settings.data for file in annotation_files(path)]
    check_output(settings.output, [settings.clues, *files, *(file.with_suffix(".txt") for file in files)])
    clues = load_clues(settings.language, settings.clues)
    sources = {path: read_documents(path) for path in settings.data}
    examples = [_examples(documents, clues, settings) for documents in sources.values()]
    for (path, documents), found in zip(sources.items(), examples, strict=True):
        say(
            f"{path}: {sum(len(one.annotations) for one in documents):,} relations in {len(documents):,} documents. "
            f"Of {len(found):,} clues, {sum(one.edges is not None for one in found):,} signal one."
        )
    scores = _cross_validate(sources, clues, settings, settings.folds) if settings.folds else {}
    weights = _fit(examples, clues, settings, settings.threshold)
    if untrained := [name for name, count in weights.groups.items() if not count]:
        say(f"These clue groups have no causal example, and will find nothing: {', '.join(untrained)}.")
    weights.write(settings.output)
    say(f"Wrote {settings.output}.")
    return Trained(settings.output, scores)


def _examples(documents: Sequence[Document], clues: ClueFinder, settings: TrainSettings) -> list[Example]:
    return [example for document in documents for example in examples_of(document, clues, settings.language)]


def _fit(sources: Sequence[Sequence[Example]], clues: ClueFinder, settings: TrainSettings, threshold: float) -> Weights:
    # A large narrow source would drown a small varied one, so sources count by the square root of their size.
    largest = max(map(len, sources))
    weighted = [(example, math.sqrt(largest / len(source))) for source in sources for example in source]
    causal = [example.edges is not None for example, _ in weighted]
    if all(causal) or not any(causal):
        raise InputError(
            f"Training needs clues that signal an annotated relation and clues that do not, and it has {sum(causal)} "
            f"and {causal.count(False)}. Add data, or check --language and --clues."
        )
    gate = Gate.fit([example.window for example, _ in weighted], causal, [weight for _, weight in weighted])
    marked = [(window, edges) for (window, edges), weight in weighted if edges for _ in range(round(weight))]
    seen = Counter(example.window.clue.group_name for example, _ in weighted if example.edges)
    groups = {name: seen[name] for name in clues.clue_list.groups}
    return Weights(settings.language, groups, threshold, gate, Marker.fit(marked, settings.seed))


def _cross_validate(
    sources: Mapping[Path, Sequence[Document]], clues: ClueFinder, settings: TrainSettings, folds: int
) -> dict[str, Scores]:
    thresholds = sorted({*_THRESHOLDS, settings.threshold})
    scores = {(path, threshold): Scores(settings.language) for path in sources for threshold in thresholds}
    for fold in range(folds):
        say(f"Fold {fold + 1} of {folds}.")
        # Neighbouring rows often come from one article, so a fold is a block.
        blocks = {path: (len(rows) * fold // folds, len(rows) * (fold + 1) // folds) for path, rows in sources.items()}
        rest = [[*sources[path][:start], *sources[path][end:]] for path, (start, end) in blocks.items()]
        weights = _fit([_examples(documents, clues, settings) for documents in rest], clues, settings, thresholds[0])
        recognizer = Recognizer(clues, weights)
        for path, (start, end) in blocks.items():
            for document in sources[path][start:end]:
                tags = tag_passage(recognizer, Passage(document.text, settings.language))
                for threshold in thresholds:
                    scores[path, threshold].add(document, [tag for tag in tags if tag["score"] >= threshold])
    return {f"{path} at {threshold}": one for (path, threshold), one in scores.items()}
