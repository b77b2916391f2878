"""`causalbert corpus build`: each kind is a selection from the cached stages, and runs only those that it needs."""

from collections import Counter
from dataclasses import dataclass
from typing import Any, Self

from causalbert.core.artifacts import Artifact, Identity
from causalbert.core.errors import InputError
from causalbert.core.progress import say
from causalbert.core.workspace import Workspace
from causalbert.corpus_builders.chunks import Chunk, Mask, chunks_of, summed
from causalbert.corpus_builders.decontamination import HeldOut, contaminated_pages
from causalbert.corpus_builders.duplicates import exact_duplicates, near_duplicates, pages_used_by
from causalbert.corpus_builders.engine import Engine, Job
from causalbert.corpus_builders.kinds import MINED_KINDS
from causalbert.corpus_builders.mining import Tagger, mine, tag_pages
from causalbert.corpus_builders.pages import read_pages
from causalbert.corpus_builders.readers.sources import Sources
from causalbert.corpus_builders.selection import Sample, Screen, draw
from causalbert.corpus_builders.settings import BuildSettings
from causalbert.corpus_builders.writing import describe_drops, describe_size, write_shards

_DUPLICATE_FINDERS = {"none": (), "exact": (exact_duplicates,), "near": (exact_duplicates, near_duplicates)}


def build_corpus(settings: BuildSettings) -> Artifact:
    """Builds a corpus, or reuses the one that the same settings and inputs have built."""
    workspace = Workspace(settings.workspace)
    build = _Build.prepare(settings, workspace)
    identity = build.identity()
    corpus = workspace.produce(settings.name, identity, build.engine.writer(build.write), overwrite=settings.overwrite)
    say(describe_size(corpus))
    if damaged := corpus.counts["dropped"].get("damaged_record"):
        faults = map(build.sources.located, corpus.counts["damage"])
        say("\n  ".join([f"Skipped {damaged:,} damaged parts of the source, starting with:", *faults]))
    return corpus


def corpus_identity(settings: BuildSettings) -> Identity:
    """What `build_corpus` would make. No page is read."""
    return _Build.prepare(settings, Workspace(settings.workspace)).identity()


@dataclass(frozen=True)
class _Build:
    settings: BuildSettings
    engine: Engine
    sources: Sources
    match: Artifact | None
    excluded: list[Artifact]
    held_out: HeldOut | None
    tagger: Tagger | None

    @classmethod
    def prepare(cls, settings: BuildSettings, workspace: Workspace) -> Self:
        """Opens all that the settings name, so that a mistake shows before any text is read."""
        is_mined = settings.chosen_kind in MINED_KINDS
        return cls(
            settings,
            Engine(settings),
            Sources.find(settings),
            workspace.open("corpus", settings.match) if settings.match else None,
            [workspace.open("corpus", name) for name in settings.exclude],
            HeldOut.read(settings.decontaminate, settings.language) if settings.decontaminate else None,
            Tagger.of(settings.language, settings.weights, settings.clues) if is_mined else None,
        )

    def identity(self) -> Identity:
        roles: dict[str, Sources | Artifact | HeldOut | Tagger | None] = {
            "source": self.sources,
            "match": self.match,
            "decontaminate": self.held_out,
            "recognizer": self.tagger,
            **{f"exclude {number}": corpus for number, corpus in enumerate(self.excluded, 1)},
        }
        inputs = {role: one.as_input() for role, one in roles.items() if one}
        return Identity("corpus", self.settings.recorded() | {"kind": self.settings.chosen_kind}, inputs)

    def write(self, job: Job) -> dict[str, Any]:
        pages = read_pages(self.engine, self.sources, self.settings)
        duplicates = [find(self.engine, pages) for find in _DUPLICATE_FINDERS[self.settings.dedup]]
        unwanted = [pages_used_by(self.engine, pages, corpus) for corpus in self.excluded]
        if self.held_out:
            unwanted.append(contaminated_pages(self.engine, pages, self.held_out))
        if self.tagger:
            documents, counts = self._mine(pages, duplicates, self.tagger)
            unit = MINED_KINDS[self.settings.chosen_kind].unit
            screen = Screen(unit, [exact_duplicates(self.engine, documents)], unwanted)
        else:
            documents, counts, screen = pages, pages.counts, Screen("page", duplicates, unwanted)
        chunks = chunks_of(documents)
        return counts | write_shards(job, chunks, screen, self._sample(job, chunks, screen), counts["dropped"])

    def _mine(self, pages: Artifact, duplicates: list[Mask], tagger: Tagger) -> tuple[Artifact, dict[str, Any]]:
        kind = self.settings.chosen_kind
        relations = tag_pages(self.engine, pages, duplicates, tagger)
        documents = mine(self.engine, kind, pages, relations)
        dropped = summed(Counter(stage.counts["dropped"]) for stage in (pages, relations, documents))
        if not chunks_of(documents):
            found = relations.counts["relations"]
            raise InputError(
                f"{self.sources.name} yields no causal {MINED_KINDS[kind].unit}: the recognizer found {found:,} "
                f"relations{', and a passage needs a page of seven sentences' if found and kind == 'causal' else ''}. "
                f"Give it more text, and check --language (now {self.settings.language}).{describe_drops(dropped)}"
            )
        return documents, pages.counts | relations.counts | {"dropped": dropped}

    def _sample(self, job: Job, chunks: list[Chunk], screen: Screen) -> Sample:
        budget = self.match.counts["sentences"] if self.match else self.settings.max_sentences
        if budget is None:
            return Sample()
        sample, eligible = draw(job, chunks, screen, budget, self.settings.seed)
        if self.match and eligible < budget:
            raise InputError(
                f"{self.sources.name} is too small to match {self.match.name}: it has {eligible:,} usable sentences, "
                f"and {budget:,} are needed. Add sources, or rebuild {self.match.name} with a lower --max-sentences."
            )
        return sample
