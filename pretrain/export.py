"""Writes a run's weights as a stock Hugging Face model. Every checkpoint is one, and so is the finished model."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from torch import Tensor

from causalbert.core.artifacts import Artifact
from causalbert.core.cards import write_card
from causalbert.core.encoder.weights import Weights, read_stock, write_stock
from causalbert.core.training.checkpoints import Progress
from causalbert.pretrain.card import model_card
from causalbert.pretrain.plan import Plan


@dataclass(frozen=True)
class StockModel:
    plan: Plan
    run: Artifact
    hardware: str

    def write(self, weights: Mapping[str, Tensor], folder: Path, progress: Progress) -> None:
        plan, parent = self.plan, self.plan.parent
        is_finished = progress.step == plan.steps
        name = plan.name if is_finished else f"{plan.name}@{progress.step}"
        identity = replace(plan.identity, kind="model", settings={**plan.identity.settings, "step": progress.step})
        this_run = {
            "name": name,
            "fingerprint": identity.fingerprint,
            "corpora": [corpus.name for corpus in plan.corpora],
            "steps": progress.step,
            "tokens": progress.tokens,
        }
        counts: dict[str, Any] = {
            "steps": progress.step,
            "tokens": progress.tokens,
            "skipped_steps": progress.skipped,
            "longest_trained": max(progress.longest, parent.longest_trained if parent else 0),
            "held_out": progress.held_out,
            "held_out_at_start": progress.held_out_at_start,
            "corpora": self.run.counts["corpora"],
            "tokenizer": plan.tokenizer.fingerprint,
            "hardware": self.hardware,
            "lineage": [*(parent.lineage if parent else []), this_run],
        }
        write_stock(weights, plan.config, folder)
        plan.tokenizer.save(folder, counts["longest_trained"])
        write_card(Artifact.write(folder, name, identity, counts, sample=self.run.sample), model_card)

    def read(self, folder: Path) -> Weights:
        return read_stock(folder, self.plan.config)
