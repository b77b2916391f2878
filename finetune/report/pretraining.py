"""How a checkpoint was made, and in what two checkpoints differ besides their corpus."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Self

from causalbert.core.artifacts import Artifact
from causalbert.core.file_names import MANIFEST
from causalbert.finetune.report.wording import short
from causalbert.tokenizer.checkpoint import Checkpoint

NOT_ON_RECORD = "perhaps how they were pre-trained, which is not on record"
_SHOWN_OTHERWISE = {"seed", "size", "step", "steps"}


@dataclass(frozen=True, kw_only=True)
class Pretraining:
    """Of the last run that trained it. Of a model that we did not make, only the first three are known."""

    shape: str
    """Layers × width."""
    tokenizer: str
    """Its fingerprint."""
    vocabulary: int
    parents: list[str] = field(default_factory=list)
    """The models that it went on from, oldest first."""
    parent_fingerprint: str | None = None
    corpora: list[str] = field(default_factory=list)
    sentences: int | None = None
    steps: int | None = None
    tokens: int | None = None
    epochs: float | None = None
    random_next_share: float | None = None
    """The NSP balance."""
    held_out: dict[str, float] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, checkpoint: Checkpoint) -> Self:
        config, tokenizer = checkpoint.config, checkpoint.tokenizer
        shape = f"{config.num_hidden_layers} × {config.hidden_size}"
        known = cls(shape=shape, tokenizer=tokenizer.fingerprint, vocabulary=tokenizer.size)
        if not (checkpoint.folder / MANIFEST).exists():
            return known
        model = Artifact.read(checkpoint.folder)
        counts, corpora = model.counts, model.counts["corpora"]

        def mixed(name: str) -> float:
            return float(sum(corpus["share"] * corpus[name] for corpus in corpora))

        return replace(
            known,
            parents=[run["name"] for run in checkpoint.lineage[:-1]],
            parent_fingerprint=checkpoint.lineage[-2]["fingerprint"] if checkpoint.lineage[1:] else None,
            corpora=[corpus["name"] for corpus in corpora],
            sentences=sum(corpus["sentences"] for corpus in corpora),
            steps=counts["steps"],
            tokens=counts["tokens"],
            # The manifest has the epochs of the whole run, also in a checkpoint from the middle of it.
            epochs=mixed("epochs") * counts["steps"] / model.settings["steps"],
            random_next_share=None if model.settings["mlm_only"] else mixed("random_share"),
            held_out=counts["held_out"],
            settings={name: value for name, value in model.settings.items() if name not in _SHOWN_OTHERWISE},
        )

    @property
    def start(self) -> str:
        return self.parents[-1] if self.parents else "scratch"

    def confounds(self, other: Self) -> Iterator[str]:
        """What else could explain a difference between the two."""
        if self.shape != other.shape:
            yield f"size ({self.shape} against {other.shape})"
        if self.tokenizer != other.tokenizer:
            yield "tokenizer"
        if self.steps is None or other.steps is None:
            yield NOT_ON_RECORD
            return
        if self.parent_fingerprint != other.parent_fingerprint:
            yield f"starting point ({self.start} against {other.start})"
        for name, title, tolerance, written in _AMOUNTS:
            ours, theirs = getattr(self, name), getattr(other, name)
            if None not in (ours, theirs) and not math.isclose(ours, theirs, rel_tol=tolerance):
                yield f"{title} ({written(ours)} against {written(theirs)})"
        for name in self.settings | other.settings:
            if (ours := self.settings.get(name)) != (theirs := other.settings.get(name)):
                yield f"--{name.replace('_', '-')} ({_setting(ours)} against {_setting(theirs)})"


def _setting(value: Any) -> str:
    return "the default" if value is None else str(value)


# Corpora are matched by whole documents, and their sentences differ in length, so only steps can be equal.
_AMOUNTS: list[tuple[str, str, float, Callable[[float], str]]] = [
    ("steps", "steps", 0, "{:,}".format),
    ("sentences", "sentences", 0.02, "{:,}".format),
    ("tokens", "tokens seen", 0.1, short),
    ("epochs", "epochs", 0.1, short),
    ("random_next_share", "random next sentences", 0.1, "{:.0%}".format),
]
