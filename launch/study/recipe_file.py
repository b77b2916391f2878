"""Finds a recipe, reads it, and writes it out for editing."""

import codecs
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Self

from causalbert.core.errors import SettingsError, suggestion
from causalbert.core.staging import staged_file
from causalbert.core.yaml_files import as_yaml, read_yaml
from causalbert.launch.study.changes import changed
from causalbert.launch.study.mistakes import at
from causalbert.launch.study.paths import anchored
from causalbert.launch.study.recipe import Recipe, Section
from causalbert.launch.study.settings import StudySettings
from causalbert.launch.study.spelling import spelled_out

SHIPPED = Path(__file__).parents[1] / "recipes"


def shipped_recipes() -> dict[str, Path]:
    return {path.stem: path for path in sorted(SHIPPED.glob("*.yaml"))}


@dataclass(frozen=True)
class RecipeFile:
    path: Path
    values: Section
    """With its paths found, and the command line's changes made."""
    recipe: Recipe

    @classmethod
    def open(cls, settings: StudySettings) -> Self:
        path = _find(settings.recipe)
        values = changed(anchored(spelled_out(read_yaml(path)), path.parent), settings)
        with at(path.name):
            return cls(path, values, Recipe.parse({"name": path.stem}, values))

    def write(self, target: Path) -> None:
        """The file itself where that would mean the same, since it has comments."""
        if target.exists():
            raise SettingsError(f"--write {target} exists already. Choose another file.")
        text, values = _text_of(self.path), anchored(self.values, Path.cwd())
        if values != spelled_out(read_yaml(self.path)):
            opening = "".join(takewhile(lambda line: line.startswith("#"), text.splitlines(keepends=True)))
            text = opening + as_yaml(values)
        with staged_file(target) as staging:
            staging.write_text(text, encoding="utf-8")


def _find(reference: str) -> Path:
    if (path := Path(reference).expanduser()).is_file():
        return path.absolute()
    shipped = shipped_recipes()
    if found := shipped.get(reference.removesuffix(".yaml")):
        return found
    raise SettingsError(
        f"There is no file {reference}, and no such shipped recipe.{suggestion(reference, shipped)} "
        f"Those are: {', '.join(shipped)}."
    )


def _text_of(path: Path) -> str:
    """In the encodings that YAML reads. PowerShell writes UTF-16."""
    is_wide = path.read_bytes().startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return path.read_text(encoding="utf-16" if is_wide else "utf-8-sig")
