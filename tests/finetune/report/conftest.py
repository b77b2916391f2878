import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from causalbert.core.artifacts import Artifact, Identity
from causalbert.core.workspace import Workspace
from causalbert.finetune.labels import read_labelled
from causalbert.finetune.outcome import Arm, Outcome, Run
from causalbert.tokenizer.checkpoint import Checkpoint
from support import SAMPLE


class Maker:
    """Outcomes with simulated answers on the sample's candidates, from copies of one real checkpoint."""

    def __init__(self, real, folder):
        self.real, self.folder, self.rng = real, folder, np.random.default_rng(0)
        self.examples = read_labelled([SAMPLE / "candidates" / "train.jsonl"], [])
        self.checkpoints = {}

    def checkpoint(self, name, parent=None, settings=(), **counts):
        if name not in self.checkpoints:
            ancestors = self.checkpoint(parent).lineage if parent else []
            folder = self.folder / "runs" / str(len(self.checkpoints)) / "model"
            folder.mkdir(parents=True)
            for file in ("manifest.json", "metrics.jsonl"):
                shutil.copy(self.real.folder.parent / file, folder.parent)
            manifest = json.loads((self.real.folder / "manifest.json").read_text())
            manifest["counts"] |= counts
            manifest["settings"].update(settings)
            (folder / "manifest.json").write_text(json.dumps(manifest))
            self.checkpoints[name] = replace(
                self.real,
                input=replace(self.real.input, name=name, fingerprint=name, paths=(folder,)),
                lineage=[*ancestors, self.real.lineage[-1] | {"name": name, "fingerprint": name}],
            )
        return self.checkpoints[name]

    def arm(self, label, skill=1.0, method="ru", background=None, seeds=3, checkpoints=None):
        labels, runs = np.array([example.label for example in self.examples]), []
        for name in checkpoints or [label]:
            for seed in range(seeds):
                probabilities = 1 / (1 + np.exp(-skill * (labels - 0.5) - self.rng.normal(size=len(labels))))
                runs.append(
                    Run(
                        checkpoint=self.checkpoint(name),
                        seed=seed,
                        classifiers=[self.classifier(f"{name}.{method}.{seed}")],
                        probabilities=probabilities,
                        predicted=probabilities > 0.6,
                    )
                )
        return Arm(checkpoint=label, method=method, background=background, runs=runs)

    def classifier(self, name):
        folder = self.folder / "classifiers" / str(self.rng.integers(2**60))
        folder.mkdir(parents=True)
        losses = ({"step": step, "loss": 1 / step, "tokens_per_s": 9} for step in range(1, 9))
        (folder / "metrics.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in losses))
        identity = Identity("classifier", {"epochs": 3, "learning_rate": 2e-5, "batch_size": 32})
        return Artifact.write(folder, name, identity, {"threshold": 0.6}, sample=False)

    def outcome(self, *arms, **changes):
        labels = np.array([example.label for example in self.examples])
        fields = {"data": "news", "part": "test", "against": "label", "sample": False, "train": self.examples}
        return Outcome(**fields | changes, examples=self.examples, labels=labels, arms=list(arms))


@pytest.fixture
def make(checkpoint, tmp_path):
    return Maker(Checkpoint.open(Workspace(tmp_path), str(checkpoint)), tmp_path / "made")
