"""What the command line changes in a recipe."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from causalbert.core.errors import SettingsError, suggestion
from causalbert.core.yaml_files import key_of, parse_yaml
from causalbert.launch.study.mistakes import at
from causalbert.launch.study.recipe import Section
from causalbert.launch.study.settings import StudySettings
from causalbert.launch.study.spelling import NAMED_SECTIONS, listed, spelled_out

_NARROWER = {
    "building": ("sources", "corpora"),
    "pretraining": ("from-scratch", "continuing", "arms"),
    "finetuning": ("tasks",),
}


def changed(recipe: Section, settings: StudySettings) -> Section:
    recipe = spelled_out(recipe)
    _replace_sources(_section(recipe, "sources"), settings.source)
    _replace_tasks(_section(recipe, "tasks"), settings.data)
    if settings.name:
        recipe["name"] = settings.name
    seeds = [f"{part}.seed={settings.seed}" for part in ("pretraining", "finetuning") if settings.seed is not None]
    for change in (*seeds, *settings.changes):
        path, _, text = change.partition("=")
        with at(f"--set {path}"):
            value = parse_yaml(text)
        _assign(recipe, path.split("."), value)
        recipe = spelled_out(recipe)
    return {key: value for key, value in recipe.items() if value != {}}


def _section(within: Section, key: str) -> Section:
    section = within.setdefault(key, {})
    if not isinstance(section, dict):
        raise SettingsError(f"The recipe's `{key}` is {section!r}, where `name: value` lines are needed.")
    return section


def _replace_sources(sources: Section, given: Sequence[str]) -> None:
    """How the old source was read says nothing about the new one, so that goes too."""
    paths: dict[str, list[str]] = {}
    for name, _, path in (one.partition("=") for one in given):
        if name not in sources:
            known = suggestion(name, sources) or f" It has: {', '.join(sources) or 'none'}."
            raise SettingsError(f"--source: The recipe has no source {name!r}.{known}")
        paths.setdefault(name, []).append(path)
    sources |= {name: {"source": listed} for name, listed in paths.items()}


def _replace_tasks(tasks: Section, given: Sequence[str]) -> None:
    folders = [Path(one) for one in given if "=" not in one or Path(one).exists()]
    if folders:
        old = dict(tasks)
        tasks.clear()
        for folder in folders:
            name = re.sub(r"[^\w+@-]", "-", folder.resolve().name).lstrip("+@-")
            if name in tasks:
                raise SettingsError(f"--data has two folders called {name}. Name the tasks, as in first={folder}.")
            like = next(iter(old.values())) if len(old) == 1 else old.get(name, {})
            tasks[name] = like | {"data": str(folder)}
    for name, _, path in (one.partition("=") for one in given if Path(one) not in folders):
        _section(tasks, name)["data"] = path


def _assign(recipe: Section, path: Sequence[str], value: Any) -> None:
    is_named = key_of(path[0]) in NAMED_SECTIONS
    *parents, key = (part if is_named and depth == 1 else key_of(part) for depth, part in enumerate(path))
    within = recipe
    for parent in parents:
        within = _section(within, parent)
    if value is not None:
        within[key] = value
    elif key in within:
        del within[key]
        if parents == ["arms"]:
            _drop_contrasts_with(recipe, key)
    else:
        raise SettingsError(f"--set: The recipe has no {'.'.join(path)} to remove.{suggestion(key, within)}")
    # A value given for all arms or tasks would do nothing where the recipe has one for each. Held-out text adds up.
    for section in _sections_under(recipe, parents[0]) if len(parents) == 1 and key != "decontaminate" else ():
        section.pop(key, None)


def _drop_contrasts_with(recipe: Section, arm: str) -> None:
    """If none is left, the default ones are tested."""
    if (pairs := recipe.get("contrasts")) and isinstance(pairs, list):
        recipe["contrasts"] = [pair for pair in pairs if arm not in listed(pair)] or None


def _sections_under(recipe: Section, shared: str) -> list[Section]:
    sections: list[Section] = []
    for name in _NARROWER.get(shared, ()):
        sections += _section(recipe, name).values() if name in NAMED_SECTIONS else [_section(recipe, name)]
    if shared in ("from-scratch", "continuing"):
        sections += [arm for arm in _section(recipe, "arms").values() if ("from" in arm) == (shared == "continuing")]
    return sections
