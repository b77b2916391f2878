"""A study's corpora. Each is kept clear of every task's scored sentences."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from causalbert.core.artifacts import Artifact, Identity
from causalbert.core.errors import SettingsError, suggestion
from causalbert.corpus_builders.build import build_corpus, corpus_identity
from causalbert.corpus_builders.decontamination import HeldOut
from causalbert.corpus_builders.settings import BuildSettings
from causalbert.launch.study.mistakes import at
from causalbert.launch.study.recipe import Section
from causalbert.launch.study.spelling import listed
from causalbert.launch.study.stage import Reference, Scope, Stage, require_no_cycle, stages_of


@dataclass(kw_only=True, eq=False)
class CorpusStage(Stage):
    phase = "corpora"
    settings: BuildSettings

    def _identities(self) -> Iterable[Identity]:
        return [corpus_identity(self.settings)]


class Corpora:
    def __init__(self, scope: Scope, held_out: Iterable[str], scratch: Path, *, keep: bool) -> None:
        """The held-out texts get a file of their own, since a task may rename its columns or have no dev file."""
        self.scope, self.keep = scope, keep
        self.held_out = scratch / "dev-and-test.jsonl"
        self.held_out.write_text("".join(json.dumps({"text": text}) + "\n" for text in held_out))
        self.stages: list[CorpusStage] = []
        self.used: dict[str, Reference] = {}
        self.existing: dict[str, Artifact] = {}
        """Those that the study takes as they are."""
        for name in scope.recipe.corpora:
            self.find(name, "corpora")

    def find(self, name: str, where: str, waiting: tuple[str, ...] = ()) -> Reference:
        if name not in self.used:
            scope = self.scope
            if name not in scope.recipe.corpora:
                with at(where):
                    scope.require_outside("corpus", name, scope.recipe.corpora)
                    self.used[name] = self._existing(name)
            elif self.keep and scope.name(name) in scope.workspace.names("corpus"):
                self.used[name] = self._existing(scope.name(name))
            else:
                require_no_cycle("corpora", name, waiting)
                self.used[name] = self._to_build(name, (*waiting, name))
        return self.used[name]

    def kind(self, corpus: Reference) -> str:
        if isinstance(corpus.stage, CorpusStage):
            return corpus.stage.settings.chosen_kind
        return str(self.existing[corpus.name].settings["kind"])

    def size_key(self, corpus: Reference) -> object:
        """The same for corpora that are sure to have as many sentences."""
        if not isinstance(corpus.stage, CorpusStage):
            return self.existing[corpus.name].counts["sentences"]
        match = next((one for one in self.used.values() if one.name == corpus.stage.settings.match), None)
        return self.size_key(match) if match else corpus.name

    def warnings(self) -> Iterable[str]:
        recipe = self.scope.recipe
        for name, reference in self.used.items():
            if reference.stage:
                continue
            corpus, own = self.existing[reference.name], recipe.corpora.get(name, {})
            sources = [recipe.sources.get(one, {}) for one in listed((recipe.building | own).get("source"))]
            more = [one for part in (recipe.building, *sources, own) for one in listed(part.get("decontaminate"))]
            wanted = HeldOut.read([str(self.held_out), *more], corpus.settings["language"]).as_input()
            if corpus.inputs.get("decontaminate", {}).get("fingerprint") != wanted.fingerprint:
                yield f"The corpus {corpus.name} was not built for these tasks, and may hold their test sentences."

    def _existing(self, reference: str) -> Reference:
        self.existing[reference] = self.scope.workspace.open("corpus", reference)
        return Reference(reference)

    def _to_build(self, name: str, waiting: tuple[str, ...]) -> Reference:
        scope, where = self.scope, f"corpora.{name}"
        own = scope.recipe.corpora[name]
        with at(where):
            layers = [scope.recipe.building, self._source(scope.recipe.building | own), own]
            paths = {
                "source": layers[1].get("source"),
                "decontaminate": [
                    self.held_out,
                    *(one for part in layers for one in listed(part.get("decontaminate"))),
                ],
            }
            asked = BuildSettings.parse(*layers, paths, scope.fixed(name), {"name": name})
            # Without the other corpora, which may not exist yet, this opens all that the build will.
            asked = asked.model_copy(update={"kind": asked.chosen_kind, "name": scope.name(name)})
            source = corpus_identity(asked.model_copy(update={"match": None, "exclude": []})).inputs["source"]
        match = [self.find(one, where, waiting) for one in listed(asked.match)]
        excluded = [self.find(one, where, waiting) for one in asked.exclude]
        settings = asked.model_copy(
            update={"match": match[0].name if match else None, "exclude": [one.name for one in excluded]}
        )
        size = f", up to {asked.max_sentences:,} sentences" if asked.max_sentences else ""
        stage = CorpusStage(
            title=f"corpus {name}",
            summary=f"from {source.name}{size}{f', as many sentences as {asked.match}' if match else ''}",
            needs=stages_of([*match, *excluded]),
            folders=[scope.workspace.folder("corpus", settings.name)],
            job=partial(build_corpus, settings),
            settings=settings,
        )
        self.stages.append(stage)
        return Reference(settings.name, stage)

    def _source(self, corpus: Section) -> Section:
        """The paths that a corpus's `source` stands for, and how to read them."""
        sources, paths, readings = self.scope.recipe.sources, [], []
        if not corpus.get("source"):
            raise SettingsError("--source is required: a path, a hub data set, or a name under `sources`.")
        for name in listed(corpus["source"]):
            if name not in sources and name.isidentifier() and not Path(name).exists():
                raise SettingsError(f"There is no source {name!r}, and no such file.{suggestion(name, sources)}")
            source = sources.get(name, {"source": name})
            paths += listed(source.get("source"))
            readings.append({key: value for key, value in source.items() if key != "source"})
        if any(reading != readings[0] for reading in readings):
            raise SettingsError("Its sources are read with different settings, and a corpus has one way of reading.")
        return readings[0] | {"source": paths}
