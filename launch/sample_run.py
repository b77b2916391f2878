"""The bundled sample, and pre-training on it for a user who has built no corpus yet."""

from pathlib import Path
from typing import Any

from causalbert.core.artifacts import Artifact
from causalbert.core.cards import SAMPLE_NOTICE
from causalbert.core.file_names import MANIFEST
from causalbert.core.progress import say
from causalbert.core.workspace import Workspace
from causalbert.core.yaml_files import read_yaml
from causalbert.pretrain.settings import PretrainSettings
from causalbert.pretrain.training import pretrain

SAMPLE = Path(__file__).parent / "sample"
_DEMO = Path(__file__).parent / "recipes" / "demo.yaml"


def pretrain_or_try_sample(settings: PretrainSettings) -> Artifact | None:
    """`pretrain`, except that in a workspace without any corpus, a kind's name means the sample's corpus."""
    workspace = Workspace(settings.workspace)
    if workspace.names("corpus") or not all(_means_sample(name) for name in settings.corpus):
        return pretrain(settings)
    sample = workspace.sample.marked_as_sample()
    say(
        f"{workspace.root} has no corpus yet, so this run uses the bundled sample, in {sample.root}.\n{SAMPLE_NOTICE}\n"
        "It is so small that the model will learn it by heart, and its held-out loss will rise.\n"
        "To train on your own text, first run: causalbert corpus build causal --language en --source PATH"
    )
    build_sample_corpora(sample)
    defaults: dict[str, Any] = {} if settings.parent else {"size": "tiny", "learning_rate": 1e-3}
    if not settings.steps:
        defaults["minutes"] = 1
    given = settings.model_dump(by_alias=True, exclude_none=True)
    return pretrain(PretrainSettings.parse(defaults, given, {"workspace": sample.root}))


def build_sample_corpora(sample: Workspace) -> None:
    from causalbert.corpus_builders.build import build_corpus
    from causalbert.corpus_builders.settings import BuildSettings

    demo = read_yaml(_DEMO)
    shared = {"workspace": sample.root, "overwrite": True, "decontaminate": [str(SAMPLE / "candidates")]}
    for name, recipe in demo["corpora"].items():
        source = SAMPLE / Path(demo["sources"][recipe["source"]]).name
        build_corpus(BuildSettings.parse(demo["building"], shared, recipe, {"name": name, "source": [str(source)]}))


def _means_sample(name: str) -> bool:
    return name in read_yaml(_DEMO)["corpora"] and not (Path(name) / MANIFEST).exists()
