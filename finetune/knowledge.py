"""Where a candidate's background comes from: its own row, or else the index that the classifier learned with."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from causalbert.core.artifacts import Artifact, Input
from causalbert.core.errors import ArtifactError
from causalbert.core.progress import say
from causalbert.core.workspace import Workspace
from causalbert.finetune.background.index import Fragment, Index
from causalbert.finetune.candidates import Candidate, background_of
from causalbert.finetune.design import Design


@dataclass(frozen=True)
class Knowledge:
    corpus: Artifact
    index: Index

    @classmethod
    def open(cls, workspace: Workspace, reference: str) -> Self:
        corpus = _open_corpus(workspace, reference)
        return cls(corpus, Index.of(workspace, corpus))

    @classmethod
    def as_in_training(cls, workspace: Workspace, design: Design, reference: str | None) -> Self | None:
        """The corpus that the user names, or the workspace's if it is still the same."""
        if not design.index:
            if reference:
                raise ArtifactError("The classifier was trained without --background. Leave it out here too.")
            return None
        name, fingerprint = design.index["corpus"], design.index["fingerprint"]
        if not reference and name not in workspace.names("corpus"):
            return None
        corpus = _open_corpus(workspace, reference or name)
        if corpus.fingerprint != fingerprint:
            problem = (
                f"({corpus.fingerprint}) is not the corpus that the classifier learned with, {name} ({fingerprint})"
            )
        elif (index := Index.of(workspace, corpus)).fingerprint != design.index["index"]:
            problem = "would be searched by other rules than in the causalbert that trained the classifier"
        else:
            return cls(corpus, index)
        if reference:
            raise ArtifactError(
                f"--background {reference} {problem}. A `background` list in each row would do instead."
            )
        say(f"Warning: the workspace's {name} {problem}, so each row needs its own `background`.")
        return None

    @property
    def input(self) -> Input:
        return replace(self.corpus.as_input(), fingerprint=self.index.fingerprint)

    @property
    def record(self) -> dict[str, str]:
        return {"corpus": self.corpus.name, "fingerprint": self.corpus.fingerprint, "index": self.index.fingerprint}


def fragments_for(candidates: Sequence[Candidate], design: Design, knowledge: Knowledge | None) -> list[list[Fragment]]:
    if design.reads_background is False:
        return [[] for _ in candidates]
    supplied = [background_of(candidate.row) for candidate in candidates]
    lacking = [candidate for candidate, texts in zip(candidates, supplied, strict=True) if texts is None]
    if lacking and design.reads_background and not knowledge:
        raise lacking[0].row.error(f"it has no `background`, and {_way_out(design)}")
    retrieved = iter(knowledge.index.fragments(lacking) if knowledge else [])
    return [next(retrieved, []) if texts is None else [Fragment("clue", one) for one in texts] for texts in supplied]


def _way_out(design: Design) -> str:
    if not design.index:
        return "every training candidate had one. Give a list of texts, which may be []."
    return (
        f"the workspace lacks the corpus that the classifier retrieves it from, {design.index['corpus']} "
        f"({design.index['fingerprint']}). Name that with --background, or give each row a list of texts."
    )


def _open_corpus(workspace: Workspace, reference: str) -> Artifact:
    """Under its manifest's own fingerprint, so that a copy on the hub counts as the same corpus."""
    return Artifact.read(workspace.open("corpus", reference).path)
