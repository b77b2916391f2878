"""A study of a few seconds, on a user's own copy of the sample."""

import shutil

import yaml

from causalbert.launch.study.running import run_study
from causalbert.launch.study.settings import StudySettings
from support import SAMPLE

RECIPE = {
    "sources": {"web": "text/web.jsonl"},
    "building": {"workers": 1},
    "corpora": {
        "causal": {"source": "web", "max-sentences": 140},
        "pairs": {"source": "web", "max-sentences": 60},
        "web": {"source": "web", "match": "causal"},
    },
    "tokenizer": {"vocab-size": 900},
    "pretraining": {"size": "tiny", "batch-size": 4, "max-length": 48, "eval-size": 4, "precision": "fp32"},
    "from-scratch": {"steps": 6, "learning-rate": 1e-3},
    "continuing": {"steps": 4},
    "arms": {"web": {"corpus": "web"}, "causal": {"corpus": "causal"}, "web+pair": {"from": "web", "corpus": "pairs"}},
    "finetuning": {"methods": "vanilla", "seeds": 1, "epochs": 1, "batch-size": 10, "precision": "fp32"},
    "tasks": {"mine": "task"},
}


def write_project(folder):
    """Returns the recipe's file."""
    (folder / "text").mkdir(parents=True)
    (folder / "task").mkdir()
    for name in ("web.jsonl", "wiki.jsonl"):
        shutil.copy(SAMPLE / name, folder / "text")
    for part in ("train", "dev", "test"):
        rows = (SAMPLE / "candidates" / f"{part}.jsonl").read_text().splitlines(keepends=True)
        (folder / "task" / f"{part}.jsonl").write_text("".join(rows[:30]))
    (folder / "small.yaml").write_text(yaml.safe_dump(RECIPE, sort_keys=False))
    return folder / "small.yaml"


def study(recipe, workspace, *changes, **options):
    options = {"recipe": recipe, "workspace": workspace, "set": changes, "in_process": True, **options}
    return run_study(StudySettings.parse(options))


def written(workspace):
    """Each artifact, with what tells whether it was written again."""
    kinds = ("corpora", "tokenizers", "runs", "classifiers")
    manifests = [path for kind in kinds for path in workspace.glob(f"{kind}/*/manifest.json")]
    return {f"{path.parents[1].name}/{path.parent.name}": path.stat().st_mtime_ns for path in manifests}
