"""Makes a classifier exactly once, however often its command is repeated and on however many processes."""

import shutil
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from causalbert.core.artifacts import Artifact, Identity
from causalbert.core.cards import Card
from causalbert.core.file_names import METRICS_FILE
from causalbert.core.progress import say
from causalbert.core.settings import ArtifactSettings
from causalbert.core.staging import remove_folder
from causalbert.core.training.processes import Processes
from causalbert.core.workspace import Workspace, Writer


def produce_classifier(
    name: str,
    identity: Identity,
    settings: ArtifactSettings,
    processes: Processes,
    train: Callable[[Path], Writer],
    card: Card,
) -> Artifact:
    """`train` runs on every process, in a folder that it can resume from. What it returns runs on the first."""
    workspace, overwrite = Workspace(settings.workspace), settings.overwrite
    folder = workspace.folder("classifier", name)
    scratch = workspace.cache_folder(replace(identity, kind="finetuning"))
    with processes.first_holds(workspace.lock(scratch, wait=False)):
        if classifier := processes.on_first(lambda: workspace.reusable(folder, identity, overwrite=overwrite)):
            say(f"Reusing {folder}.")
            return classifier
        write = train(scratch)

        def write_with_logs(staging: Path) -> Mapping[str, Any]:
            shutil.copy(scratch / METRICS_FILE, staging)
            if (scratch / "logs").exists():
                shutil.copytree(scratch / "logs", staging / "logs")
            return write(staging)

        def save() -> Artifact:
            saved = workspace.produce(name, identity, write_with_logs, card=card, overwrite=overwrite)
            remove_folder(scratch)
            return saved

        return processes.on_first(save)
