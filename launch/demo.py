"""The paper's comparison of five pre-training arms, in miniature, on the bundled sample."""

from causalbert.core.cards import SAMPLE_NOTICE
from causalbert.core.progress import say
from causalbert.core.workspace import Workspace
from causalbert.finetune.comparison import compare
from causalbert.finetune.report.report import Report
from causalbert.finetune.settings import CompareSettings
from causalbert.launch.sample_run import SAMPLE, build_sample_corpora
from causalbert.launch.settings import DemoSettings
from causalbert.pretrain.settings import PretrainSettings
from causalbert.pretrain.training import pretrain

# A tiny model needs far higher rates than BERT-base. Continuing keeps the paper's ratios of steps and rate.
_FROM_SCRATCH = {"size": "tiny", "steps": 200, "learning_rate": 1e-3}
_FROM_WEB = {"from": "web", "steps": 60, "learning_rate": 2e-4}
_PRETRAINING = {"batch_size": 16, "max_length": 64}
_FINETUNING = {"methods": "ru", "epochs": 8, "batch_size": 16, "learning_rate": 1e-3, "seeds": 2}

ARMS = {
    "wiki": {"corpus": "wiki", **_FROM_SCRATCH},
    "web": {"corpus": "web", **_FROM_SCRATCH},
    "causal": {"corpus": "causal", **_FROM_SCRATCH},
    "web+web": {"corpus": "more-web", **_FROM_WEB},
    "web+pair": {"corpus": "pairs", **_FROM_WEB},
}


def run_demo(settings: DemoSettings) -> Report:
    """Builds the corpora, pre-trains each arm, and compares them, all in a workspace of its own."""
    # A level down, because a trial run on the sample is called causal too.
    sample = Workspace(Workspace(settings.workspace).sample.root / "demo").marked_as_sample()
    say(f"The demo works in {sample.root}.\n{SAMPLE_NOTICE}")
    build_sample_corpora(sample)
    shared = {"workspace": sample.root, "seed": settings.seed, "overwrite": True}
    for name, arm in ARMS.items():
        say("")
        pretrain(PretrainSettings.parse(shared, _PRETRAINING, arm, {"name": name}))
    say("")
    task = {"name": "demo", "checkpoints": list(ARMS), "data": SAMPLE / "candidates"}
    return compare(CompareSettings.parse(shared, _FINETUNING, task))
