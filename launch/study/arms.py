"""A study's arms: models that it pre-trains, from scratch or further, and models that exist already."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from causalbert.core.artifacts import Artifact, Identity
from causalbert.core.encoder.config import BERT_POSITIONS
from causalbert.core.errors import SettingsError
from causalbert.core.training.checkpoints import Checkpoints, PlainWeights
from causalbert.core.training.metrics_log import check_trackers
from causalbert.launch.study.corpora import Corpora
from causalbert.launch.study.cost import Shape, Work
from causalbert.launch.study.mistakes import at
from causalbert.launch.study.recipe import Section
from causalbert.launch.study.shared_tokenizer import existing_tokenizer, shared_tokenizer
from causalbert.launch.study.spelling import listed
from causalbert.launch.study.stage import Reference, Scope, Stage, require_no_cycle, stages_of
from causalbert.pretrain.plan import SIZES, Plan, lengths_of, with_defaults
from causalbert.pretrain.settings import PretrainSettings
from causalbert.pretrain.training import pretrain
from causalbert.tokenizer.checkpoint import Checkpoint

_ONLY_FROM_SCRATCH = ("size", "informed-start")
# What is assumed of a corpus before it is built, from English passages and pairs.
_TOKENS_IN_A_PAIR, _FILLED_SHARE, _MOST_MEAN_TOKENS = 26, 0.8, 300


@dataclass(kw_only=True, eq=False)
class RunStage(Stage):
    phase = "pretraining"
    trains = True
    settings: PretrainSettings
    filled: PretrainSettings
    """The same, with their defaults."""

    def _identities(self) -> Iterable[Identity]:
        return [Plan.of(self.settings).identity]

    def share_done(self, folder: Path) -> float:
        if (folder / "model").exists():
            return 1.0
        saved = Checkpoints(folder / "checkpoints", PlainWeights()).paths()
        step = int(saved[-1].name.removeprefix("step-")) if saved else 0
        return step / (int(Artifact.read(folder).settings["steps"]) + 1)  # The export is still to come.


@dataclass(frozen=True, kw_only=True)
class Model:
    """One repeat of an arm, as far as it is known before it is trained."""

    label: str
    repeat: int
    reference: Reference
    tokenizer: Reference
    shape: Shape
    positions: int
    longest_trained: int


class Arms:
    def __init__(self, scope: Scope, corpora: Corpora) -> None:
        self.scope, self.corpora = scope, corpora
        self.stages: list[Stage] = []
        self.models: dict[str, list[Model]] = {}
        self._siblings: dict[str | None, list[tuple[str, RunStage, list[Reference]]]] = {}
        for name in scope.recipe.arms:
            self._find(name, ())

    def warnings(self) -> Iterator[str]:
        """The report would say this too, but only once the training has been paid for."""
        for (first, ours, our_corpora), *others in self._siblings.values():
            for name, theirs, their_corpora in others:
                keys = [*ours.filled.recorded(), "tokenizer"]
                differing = [
                    key.replace("_", "-") for key in keys if getattr(ours.filled, key) != getattr(theirs.filled, key)
                ]
                sizes = [[self.corpora.size_key(one) for one in corpora] for corpora in (our_corpora, their_corpora)]
                differing += ["the size of their corpora (see `match`)"] * (sizes[0] != sizes[1])
                if differing:
                    yield f"The arms {name} and {first} also differ in {', '.join(differing)}."

    def _find(self, name: str, waiting: tuple[str, ...]) -> list[Model]:
        if name not in self.models:
            require_no_cycle("arms", name, waiting)
            arm = self.scope.recipe.arms[name]
            self.models[name] = self._given(name, arm) if "checkpoint" in arm else self._trained(name, (*waiting, name))
        return self.models[name]

    def _given(self, name: str, arm: Section) -> list[Model]:
        with at(f"arms.{name}"):
            if others := arm.keys() - {"checkpoint"}:
                raise SettingsError(f"A `checkpoint` is used as it is, so `{min(others)}` has no effect. Use `from`.")
            if not (references := listed(arm["checkpoint"])):
                raise SettingsError("`checkpoint` is empty. Give a run, a folder or a hub model.")
            if len(set(references)) < len(references):
                raise SettingsError("`checkpoint` has a model twice, whose runs would count as independent ones.")
            return [self._existing(one, name, repeat) for repeat, one in enumerate(references)]

    def _existing(self, reference: str, arm: str, repeat: int = 0, *, packed_only: bool = False) -> Model:
        self.scope.require_outside("model", reference, self.scope.recipe.arms)
        checkpoint = Checkpoint.open(self.scope.workspace, reference, packed_only=packed_only)
        config = checkpoint.config
        return Model(
            label=_label(arm, repeat),
            repeat=repeat,
            reference=Reference(reference),
            tokenizer=Reference(str(checkpoint.folder.absolute())),
            shape=Shape(config.num_hidden_layers, config.hidden_size, config.vocab_size),
            positions=config.max_length,
            longest_trained=checkpoint.longest_trained,
        )

    def _layers(self, name: str) -> list[Section]:
        recipe = self.scope.recipe
        if not recipe.arms[name].get("from"):
            return [recipe.pretraining, recipe.from_scratch, recipe.arms[name]]
        shared = {key: value for key, value in recipe.pretraining.items() if key not in _ONLY_FROM_SCRATCH}
        return [shared, recipe.continuing, recipe.arms[name]]

    def _asked(self, name: str) -> PretrainSettings:
        with at(f"arms.{name}"):
            settings = PretrainSettings.parse(*self._layers(name))
            check_trackers(settings.tracker)
            return settings

    @cached_property
    def _shared_tokenizer(self) -> tuple[Reference, int]:
        trained = [self._asked(name) for name, arm in self.scope.recipe.arms.items() if "checkpoint" not in arm]
        corpora = dict.fromkeys(one for arm in trained if not (arm.parent or arm.tokenizer) for one in arm.corpus)
        tokenizer, size = shared_tokenizer(self.scope, self.corpora, list(corpora))
        self.stages += stages_of([tokenizer])
        return tokenizer, size

    def _trained(self, name: str, waiting: tuple[str, ...]) -> list[Model]:
        asked, parents = self._asked(name), []
        corpora = [self.corpora.find(one, f"arms.{name}") for one in asked.corpus]
        if asked.parent in self.scope.recipe.arms:
            parents = self._find(asked.parent, waiting)
        with at(f"arms.{name}"):
            if asked.parent and not (parents and parents[0].reference.stage):
                references = [one.reference.name for one in parents] or [asked.parent]
                parents = [self._existing(one, name, packed_only=True) for one in references]
            if parents and (asked.max_length or 0) > (limit := min(one.positions for one in parents)):
                raise SettingsError(f"--max-length {asked.max_length} exceeds the {limit} positions of {asked.parent}.")
            own = existing_tokenizer(self.scope, asked.tokenizer) if asked.tokenizer else None
        tokenizer = own or (None if parents else self._shared_tokenizer)
        models = [
            self._run(name, repeat, asked, corpora, parents[repeat % len(parents)] if parents else None, tokenizer)
            for repeat in range(self.scope.recipe.repeats)
        ]
        first = models[0].reference.stage
        assert isinstance(first, RunStage)
        self._siblings.setdefault(asked.parent, []).append((name, first, corpora))
        return models

    def _run(
        self,
        name: str,
        repeat: int,
        asked: PretrainSettings,
        corpora: list[Reference],
        parent: Model | None,
        sized_tokenizer: tuple[Reference, int] | None,
    ) -> Model:
        label = _label(name, repeat)
        tokenizer, vocabulary = sized_tokenizer or (None, 0)
        inputs = {
            "corpus": [one.name for one in corpora],
            "from": parent and parent.reference.name,
            "tokenizer": tokenizer and tokenizer.name,
            "seed": asked.seed + repeat,
        }
        with at(f"arms.{name}"):
            settings = PretrainSettings.parse(*self._layers(name), inputs, self.scope.fixed(label))
            folder = self.scope.workspace.folder("run", self.scope.name(label))
        filled = with_defaults(settings, folder.name, parent.positions if parent else None)
        assert filled.max_length
        shape = parent.shape if parent else Shape(*SIZES[str(filled.size)], vocabulary)
        start = f"from {asked.parent}" if parent else f"{filled.size} from scratch"
        stage = RunStage(
            title=f"run {label}",
            summary=f"{start}, {filled.steps:,} steps of {filled.batch_size} on {', '.join(asked.corpus)}",
            needs=stages_of([*corpora, tokenizer, parent.reference if parent else None]),
            folders=[folder],
            job=partial(pretrain, settings),
            work=_work(filled, shape, pairs=all(self.corpora.kind(one) == "pairs" for one in corpora)),
            settings=settings,
            filled=filled,
        )
        self.stages.append(stage)
        longest = max(lengths_of(filled).shares)
        tokenizer = tokenizer or (parent.tokenizer if parent else None)
        assert tokenizer
        return Model(
            label=label,
            repeat=repeat,
            reference=Reference(folder.name, stage),
            tokenizer=tokenizer,
            shape=shape,
            positions=parent.positions if parent else max(BERT_POSITIONS, filled.max_length),
            longest_trained=max(longest, parent.longest_trained if parent else 0),
        )


def _label(arm: str, repeat: int) -> str:
    """The first has no number, so that adding repeats leaves it as it is."""
    return f"{arm}.repeat{repeat + 1}" if repeat else arm


def _work(settings: PretrainSettings, shape: Shape, *, pairs: bool) -> Work:
    assert settings.steps and settings.batch_size and settings.mask_rate
    most = _TOKENS_IN_A_PAIR if pairs else _MOST_MEAN_TOKENS
    sequence = sum(
        share * shape.operations(min(_FILLED_SHARE * length, most), settings.mask_rate)
        for length, share in lengths_of(settings).shares.items()
    )
    return Work(settings.steps * settings.batch_size * sequence, settings.steps, 1)
