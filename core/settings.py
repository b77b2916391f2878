"""A setting is declared once, as a typed and documented field. Flags, YAML keys and fingerprints follow from it."""

import os
import re
from collections.abc import Mapping
from decimal import Decimal
from enum import Enum, auto
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Self, Union, get_args, get_origin

from pydantic import BaseModel, ConfigDict, Field, ValidationError, ValidationInfo, field_validator

from causalbert.core.errors import SettingsError, suggestion
from causalbert.core.yaml_files import key_of, place_of

_WITH_EXPONENT = re.compile(r"\d+(\.\d*)?[eE]\+?\d\d?")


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
        """One value will do for a list of one, and none for a list that may be empty."""
        declared = cls.model_fields[field.field_name or ""]
        hint = bare_type(declared.annotation)
        if value is None and declared.get_default(call_default_factory=True) == []:
            return []
        if get_origin(hint) is not list or value is None:
            return _as_meant(value, hint)
        values = value if isinstance(value, list | tuple) else [value]
        return [_as_meant(one, bare_type(get_args(hint)[0])) for one in values]

    @classmethod
    def keys(cls) -> dict[str, str]:
        """Each field's name as users spell it, and the name of the field."""
        return {(field.alias or name).replace("_", "-"): name for name, field in cls.model_fields.items()}

    @classmethod
    def parse(cls, *layers: Mapping[str, Any]) -> Self:
        """Settings from values as users spell them. Later layers win."""
        fields, values, places = cls.keys(), {}, {}
        for layer in layers:
            for spelling, value in layer.items():
                if (key := key_of(spelling)) not in fields:
                    raise SettingsError(f"{key.place}There is no setting {spelling!r}.{suggestion(key, fields)}")
                values[fields[key]], places[fields[key]] = value, place_of(key if value is None else value)
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise SettingsError("\n".join(cls._explain(problem, places) for problem in error.errors())) from None

    @classmethod
    def _explain(cls, problem: Mapping[str, Any], places: Mapping[str, str]) -> str:
        if not problem["loc"]:
            return str(problem["msg"])
        name = problem["loc"][0]
        key = next((key for key, field in cls.keys().items() if field == name), name)
        positional = name in cls.model_fields and POSITIONAL in cls.model_fields[name].metadata
        label = key.upper() if positional else f"--{key}"
        if problem["type"] == "missing" and not problem["loc"][1:]:
            return f"{label} is required."
        value = "empty" if problem["input"] is None else repr(problem["input"])
        return f"{place_of(problem['input']) or places.get(name, '')}{label} cannot be {value}. {problem['msg']}."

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


def _as_meant(value: Any, wanted: Any) -> Any:
    """A path will do for a name, 1e4 is a whole number, and no shell expands the ~ in a file or after --flag=."""
    value = str(value) if isinstance(value, Path) else value
    if isinstance(value, str) and wanted is Path:
        return os.path.expanduser(value)  # noqa: PTH111  # Path's would raise for an unknown user
    if isinstance(value, str) and wanted is int and _WITH_EXPONENT.fullmatch(value):
        number = Decimal(value)
        return int(number) if number == int(number) else value
    return value
