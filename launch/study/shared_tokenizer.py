"""The one tokenizer of a study's arms from scratch."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial

from causalbert.core.artifacts import Identity
from causalbert.core.workspace import Workspace
from causalbert.launch.study.corpora import Corpora
from causalbert.launch.study.mistakes import at
from causalbert.launch.study.stage import Reference, Scope, Stage, stages_of
from causalbert.tokenizer.loading import Tokenizer
from causalbert.tokenizer.settings import TokenizerSettings
from causalbert.tokenizer.training import tokenizer_identity, train_tokenizer


@dataclass(kw_only=True, eq=False)
class TokenizerStage(Stage):
    phase = "tokenizer"
    settings: TokenizerSettings

    def _identities(self) -> Iterable[Identity]:
        workspace = Workspace(self.settings.workspace)
        return [tokenizer_identity([workspace.open("corpus", one) for one in self.settings.corpus], self.settings)]


def shared_tokenizer(scope: Scope, corpora: Corpora, trained_on: Sequence[str]) -> tuple[Reference, int]:
    """And the most tokens that it can have. `trained_on` holds unless the recipe names other corpora."""
    section = scope.recipe.tokenizer
    with at("tokenizer"):
        if isinstance(section, str):
            return existing_tokenizer(scope, section)
        asked = TokenizerSettings.parse({"corpus": list(trained_on)}, section, scope.fixed("tokenizer"))
    inputs = [corpora.find(one, "tokenizer") for one in asked.corpus]
    settings = asked.model_copy(update={"corpus": [one.name for one in inputs]})
    stage = TokenizerStage(
        title="tokenizer",
        summary=f"up to {asked.vocab_size:,} tokens, from {', '.join(asked.corpus)}",
        needs=stages_of(inputs),
        folders=[scope.workspace.folder("tokenizer", settings.name)],
        job=partial(train_tokenizer, settings),
        settings=settings,
    )
    return Reference(settings.name, stage), settings.vocab_size


def existing_tokenizer(scope: Scope, reference: str) -> tuple[Reference, int]:
    scope.require_outside("tokenizer", reference, ())
    return Reference(reference), load_tokenizer(scope.workspace, reference).size


def load_tokenizer(workspace: Workspace, reference: str) -> Tokenizer:
    return Tokenizer.load(workspace.find("tokenizer", reference).paths[0])
