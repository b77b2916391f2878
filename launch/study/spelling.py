"""Brings the ways in which a recipe may be written to one. Whatever is wrong is left for `Recipe` to name."""

from typing import Any

from causalbert.core.yaml_files import key_of
from causalbert.launch.study.recipe import Section

NAMED_SECTIONS = {"sources": "source", "corpora": "source", "arms": "checkpoint", "tasks": "data"}
"""Those whose keys are the user's names, and the setting that a bare value stands for."""


def spelled_out(recipe: Section) -> Section:
    """A copy with hyphens in its settings, and without short forms and empty sections."""
    values: Section = {key_of(key): value for key, value in recipe.items() if value is not None}
    for key, value in values.items():
        if key in NAMED_SECTIONS and isinstance(value, dict):
            values[key] = {str(name): _entry(one, NAMED_SECTIONS[key]) for name, one in value.items()}
        else:
            values[key] = _hyphenated(value)
    return values


def listed(value: Any) -> list[str]:
    return [] if value is None else [str(one) for one in (value if isinstance(value, list) else [value])]


def _entry(value: Any, short_for: str) -> Any:
    return {} if value is None else _hyphenated(value if isinstance(value, dict) else {short_for: value})


def _hyphenated(value: Any) -> Any:
    if isinstance(value, dict):
        return {key_of(key): _hyphenated(one) for key, one in value.items()}
    return [_hyphenated(one) for one in value] if isinstance(value, list) else value
