"""A recipe's sections. Their keys are the settings of the commands that they stand for."""

import re
from collections.abc import Mapping, Set
from typing import Any, Self

from pydantic import Field, PositiveInt, SkipValidation, model_validator

from causalbert.core.errors import SettingsError, suggestion
from causalbert.core.settings import Settings
from causalbert.core.yaml_files import place_of
from causalbert.corpus_builders.settings import BuildSettings
from causalbert.finetune.settings import CompareSettings
from causalbert.pretrain.settings import PretrainSettings
from causalbert.tokenizer.settings import TokenizerSettings

Section = dict[SkipValidation[str], Any]
"""Validation would copy the keys, which know their lines."""

_NAME = re.compile(r"\w[\w+@-]*")
_SET_BY_THE_STUDY = {"name", "workspace", "overwrite", "dry-run"}
_KEYS: dict[str, Set[str]] = {
    **dict.fromkeys(("sources", "building", "corpora"), frozenset(BuildSettings.keys())),
    "tokenizer": {*TokenizerSettings.keys()},
    **dict.fromkeys(("pretraining", "from-scratch", "continuing"), frozenset(PretrainSettings.keys()) - {"from"}),
    "arms": {*PretrainSettings.keys(), "checkpoint"},
    **dict.fromkeys(("finetuning", "tasks"), frozenset((*CompareSettings.keys(), "also"))),
    "also": {"checkpoints", "methods", "background", "background-for"},
}


class Recipe(Settings):
    name: str
    sources: dict[str, Section] = Field(default_factory=dict)
    """Raw text by name, and how to read it."""
    building: Section = Field(default_factory=dict)
    """What all corpora share."""
    corpora: dict[str, Section] = Field(default_factory=dict)
    tokenizer: Section | str = Field(default_factory=dict)
    """How to train the one that the arms from scratch share, or one that exists."""
    pretraining: Section = Field(default_factory=dict)
    """What all arms share."""
    from_scratch: Section = Field(default_factory=dict)
    continuing: Section = Field(default_factory=dict)
    arms: dict[str, Section] = Field(default_factory=dict)
    repeats: PositiveInt = 1
    """Pre-training runs of each arm, with seeds counting up."""
    finetuning: Section = Field(default_factory=dict)
    """What all tasks share."""
    tasks: dict[str, Section] = Field(default_factory=dict)
    contrasts: list[tuple[str, str]] | None = None
    """The pairs of arms to test, as first less second."""

    @model_validator(mode="after")
    def _check_keys(self) -> Self:
        if "workspace" in self.model_fields_set:
            raise SettingsError("A recipe has no workspace. Give it on the command line.")
        for key, field in self.keys().items():
            value = getattr(self, field)
            if key in ("sources", "corpora", "arms", "tasks"):
                for name, section in value.items():
                    if not _NAME.fullmatch(name):
                        raise SettingsError(f"{key}: {name!r} cannot be a name. Use letters, digits and _ + - @.")
                    _check_section(f"{key}.{name}", section, _KEYS[key])
            elif isinstance(value, dict):
                _check_section(key, value, _KEYS[key])
        return self

    @model_validator(mode="after")
    def _check_arms(self) -> Self:
        if not self.arms:
            raise SettingsError("There are no arms to compare. Add one, as in `arms: {causal: {corpus: causal}}`.")
        for pair in self.contrasts or ():
            for name in pair:
                if name not in self.arms:
                    raise SettingsError(f"contrasts: There is no arm {name!r}.{suggestion(name, self.arms)}")
            if pair[0] == pair[1]:
                raise SettingsError(f"contrasts: {pair[0]} cannot be compared with itself.")
        return self


def _check_section(name: str, section: Mapping[str, Any], keys: Set[str]) -> None:
    for key, value in section.items():
        where = place_of(key) + name
        if key not in keys:
            homes = " or ".join(home for home in _KEYS if key in _KEYS[home] and home != "also")
            hint = f" It belongs in {homes}." if homes else suggestion(key, keys - _SET_BY_THE_STUDY)
            raise SettingsError(f"{where}: There is no setting {key!r}.{hint}")
        if key in _SET_BY_THE_STUDY:
            raise SettingsError(f"{where}: The study sets `{key}` itself. Leave it out.")
        if key == "minutes":
            raise SettingsError(f"{where}: `minutes` would give each arm another number of steps. Give `steps`.")
        if key == "also":
            if not isinstance(value, list) or not all(isinstance(rows, dict) for rows in value):
                raise SettingsError(f"{where}: `also` is a list, as in `also: [{{checkpoints: web, methods: ru}}]`.")
            for rows in value:
                _check_section(f"{name}.also", rows, _KEYS["also"])
