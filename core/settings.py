"""A setting is declared once, as a typed and documented field. Flags, YAML keys and fingerprints follow from it."""

from collections.abc import Mapping
from difflib import get_close_matches
from enum import Enum, auto
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Self, Union, get_args, get_origin

import yaml
from pydantic import BaseModel, ConfigDict, Field, ValidationError, ValidationInfo, field_validator

from causalbert.core.errors import SettingsError


class Mark(Enum):
    """Goes into a field's `Annotated[...]`."""

    POSITIONAL = auto()
    """Given on the command line without a flag."""
    UNRECORDED = auto()
    """Left out of the fingerprint: it cannot change the result, or it names an input that is fingerprinted itself."""


POSITIONAL, UNRECORDED = Mark.POSITIONAL, Mark.UNRECORDED

Name = Annotated[str, POSITIONAL, UNRECORDED]
Seed = Annotated[int, Field(ge=0, lt=2**32)]
Fraction = Annotated[float, Field(ge=0, le=1)]


class Settings(BaseModel):
    """What every command takes."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        use_attribute_docstrings=True,
        validate_by_name=True,
    )

    workspace: Annotated[Path, UNRECORDED] = Path("workspace")
    """The folder that holds corpora, tokenizers, runs, classifiers and reports."""

    @field_validator("*", mode="before")
    @classmethod
    def _accept_as_typed(cls, value: Any, field: ValidationInfo) -> Any:
        """One value will do for a list of one, and a path for a name."""
        wants_list = get_origin(bare_type(cls.model_fields[field.field_name or ""].annotation)) is list
        if isinstance(value, list | tuple):
            return [str(one) if isinstance(one, Path) else one for one in value]
        value = str(value) if isinstance(value, Path) else value
        return [value] if wants_list and value is not None else value

    @classmethod
    def keys(cls) -> dict[str, str]:
        """Each field's name as users spell it, and the name of the field."""
        return {(field.alias or name).replace("_", "-"): name for name, field in cls.model_fields.items()}

    @classmethod
    def parse(cls, *layers: Mapping[str, Any]) -> Self:
        """Settings from values as users spell them. Later layers win."""
        fields, values = cls.keys(), {}
        for layer in layers:
            for spelling, value in layer.items():
                key = str(spelling).replace("_", "-")
                if key not in fields:
                    hint = "".join(f" Did you mean {match}?" for match in get_close_matches(key, fields, n=1))
                    raise SettingsError(f"There is no setting {spelling!r}.{hint}")
                values[fields[key]] = value
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise SettingsError("\n".join(cls._explain(problem) for problem in error.errors())) from None

    @classmethod
    def _explain(cls, problem: Mapping[str, Any]) -> str:
        if not problem["loc"]:
            return str(problem["msg"])
        name = problem["loc"][0]
        key = next((key for key, field in cls.keys().items() if field == name), name)
        positional = name in cls.model_fields and POSITIONAL in cls.model_fields[name].metadata
        label = key.upper() if positional else f"--{key}"
        if problem["type"] == "missing":
            return f"{label} is required."
        return f"{label} cannot be {problem['input']!r}. {problem['msg']}."

    def recorded(self) -> dict[str, Any]:
        """The settings that affect the result, as plain JSON values."""
        unrecorded = {name for name, field in type(self).model_fields.items() if UNRECORDED in field.metadata}
        return self.model_dump(mode="json", by_alias=True, exclude=unrecorded)


class ArtifactSettings(Settings):
    """What every command that makes an artifact takes."""

    overwrite: Annotated[bool, UNRECORDED] = False
    """Replace an artifact of the same name that was made from other settings or inputs."""


def bare_type(hint: Any) -> Any:
    """The type inside `Annotated[...]` and `... | None`."""
    if get_origin(hint) in (Annotated, Union, UnionType):
        return bare_type(next(part for part in get_args(hint) if part is not NoneType))
    return hint


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            values = yaml.safe_load(file)
    except (OSError, yaml.YAMLError) as error:
        raise SettingsError(f"Cannot read settings from {path}: {error}") from None
    except ValueError as error:
        raise SettingsError(f"{path} has a value that looks like a date ({error}). Quote it.") from None
    if not isinstance(values, dict | None):
        raise SettingsError(f"{path} must hold one `setting: value` on each line.")
    return values or {}
