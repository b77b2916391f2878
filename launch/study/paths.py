"""A path in a recipe means the file beside that recipe, wherever the command is run."""

import glob
import os
from collections.abc import Collection
from pathlib import Path
from typing import Any

from causalbert.launch.study.recipe import Section
from causalbert.launch.study.spelling import NAMED_SECTIONS

# The settings that can hold a path, each with the section whose names it can hold instead.
_NAMES_IN = {
    "source": "sources",
    **dict.fromkeys(("corpus", "match", "exclude", "background"), "corpora"),
    **dict.fromkeys(("from", "checkpoint"), "arms"),
    **dict.fromkeys(("data", "decontaminate", "clues", "weights", "tokenizer"), None),
}


def anchored(recipe: Section, folder: Path) -> Section:
    """A copy with whole paths for all that `folder` holds. The rest may lie in the current folder, or on the hub."""

    def section(values: Any, *, may_name_sources: bool = True) -> Any:
        if not isinstance(values, dict):
            return [section(one) for one in values] if isinstance(values, list) else values
        found = {}
        for key, value in values.items():
            if key in _NAMES_IN and not isinstance(value, dict):
                names = recipe.get(_NAMES_IN[key] or "") if key != "source" or may_name_sources else None
                found[key] = _located(value, folder, names if isinstance(names, dict) else ())
            elif values is recipe and key in NAMED_SECTIONS and isinstance(value, dict):
                found[key] = {name: section(one, may_name_sources=key != "sources") for name, one in value.items()}
            else:
                found[key] = section(value)
        return found

    return dict(section(recipe))


def _located(value: Any, folder: Path, names: Collection[str]) -> Any:
    if isinstance(value, list):
        return [_located(one, folder, names) for one in value]
    if not isinstance(value, str) or not value or value in names:
        return value
    relative = os.path.expanduser(value)  # noqa: PTH111  # Path's would raise for an unknown user
    if (path := folder / relative).exists():
        # After a link, `..` leads elsewhere than its spelling suggests. A linked file keeps its own name.
        return os.path.normpath(path.parent.resolve() / path.name if ".." in path.parts else path)
    pattern = str(Path(glob.escape(str(folder))) / relative)
    return pattern if next(glob.iglob(pattern, recursive=True), None) else relative  # noqa: PTH207
