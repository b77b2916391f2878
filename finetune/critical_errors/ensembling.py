"""`causalbert ced ensemble`: chooses members on dev, and saves who they are."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from causalbert.core.artifacts import Artifact, Identity
from causalbert.core.errors import SettingsError
from causalbert.core.progress import say
from causalbert.core.workspace import Workspace
from causalbert.finetune.critical_errors.card import detector_card
from causalbert.finetune.critical_errors.data import Data
from causalbert.finetune.critical_errors.design import TASK, open_classifier
from causalbert.finetune.critical_errors.detector import Single
from causalbert.finetune.critical_errors.metrics import best_threshold, mcc
from causalbert.finetune.critical_errors.predictions import say_dev_results, write_dev_results
from causalbert.finetune.critical_errors.segments import Part
from causalbert.finetune.critical_errors.settings import EnsembleSettings
from causalbert.finetune.critical_errors.verdicts import Verdicts

Members = dict[str, Artifact]
"""By what finds each again: its name in the workspace, its hub id, or its whole path."""


def build_ensemble(settings: EnsembleSettings) -> Artifact:
    """Makes a classifier that `ced predict` takes like any other. It names its members, and copies no weights."""
    workspace = Workspace(settings.workspace)
    candidates, baselines = _open(workspace, settings.classifiers), _open(workspace, settings.better_than)
    pairs = settings.pairs or sorted({pair for one in candidates.values() for pair in one.counts["thresholds"]})
    data = Data.read(settings.model_copy(update={"pairs": pairs}), ["dev"])
    inputs = {"data": data.as_input()}
    for flag, role, group in (("classifiers", "candidate", candidates), ("better-than", "baseline", baselines)):
        inputs |= {f"{role} {reference}": one.as_input() for reference, one in group.items()}
        if unknown := [pair for pair in pairs if group and not _knowing(group, pair)]:
            raise SettingsError(f"None of --{flag} has learned {unknown[0]}. Add one that has, or see --pairs.")

    def write(folder: Path) -> dict[str, Any]:
        verdicts, members, everyone = [], {}, candidates | baselines
        for part in data.each("dev"):
            chosen = _chosen(workspace, part, candidates, baselines)
            together = Verdicts.combined(list(chosen.values()), settings.by)
            if settings.tune_threshold:
                together = Verdicts.of(together.logits, best_threshold(part.labels, together.logits))
            verdicts.append(together)
            members[part.pair] = {reference: everyone[reference].fingerprint for reference in chosen}
        choices = [choice for one in candidates.values() for choice in one.counts["chosen_on_dev"]]
        choices += ["members"] * bool(baselines) + ["threshold"] * settings.tune_threshold
        results = write_dev_results(data.each("dev"), verdicts, folder)
        return results | {"members": members, "chosen_on_dev": list(dict.fromkeys(choices))}

    identity = Identity("classifier", {**TASK, "pairs": data.pairs, **settings.recorded()}, inputs)
    ensemble = workspace.produce(settings.name, identity, write, card=detector_card, overwrite=settings.overwrite)
    say_dev_results(ensemble)
    return ensemble


def _open(workspace: Workspace, references: Sequence[str]) -> Members:
    members: Members = {}
    for reference in references:
        member = open_classifier(workspace, reference)
        if "members" in member.counts:
            raise SettingsError(f"{reference} is an ensemble. Give its members instead.")
        if any(member.fingerprint == other.fingerprint for other in members.values()):
            raise SettingsError(f"The classifier {reference} is given twice, and would count double.")
        folder = member.path.resolve()
        if folder.parent == workspace.folder("classifier", member.name).parent.resolve():
            members[folder.name] = member
        else:
            members[str(folder) if Path(reference).expanduser().is_dir() else reference] = member
    return members


def _knowing(members: Members, pair: str) -> Members:
    return {reference: one for reference, one in members.items() if pair in one.counts["thresholds"]}


def _chosen(workspace: Workspace, dev: Part, candidates: Members, baselines: Members) -> dict[str, Verdicts]:
    offered, to_beat = (
        {reference: Single(workspace, one).on_dev(dev) for reference, one in _knowing(group, dev.pair).items()}
        for group in (candidates, baselines)
    )
    if not to_beat:
        return offered
    bar = np.mean([mcc(dev.labels, one.labels) for one in to_beat.values()])
    # Rounding in the mean must not let a baseline beat itself.
    better = {reference: one for reference, one in offered.items() if mcc(dev.labels, one.labels) > bar + 1e-12}
    outcome = "" if better else " The baselines take their place."
    say(f"On {dev.pair}, {len(better)} of {len(offered)} classifiers beat the baseline's {bar:.3f}.{outcome}")
    return better or to_beat
