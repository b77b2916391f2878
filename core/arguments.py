"""Turns a settings class into command-line flags."""

import inspect
import os
from argparse import SUPPRESS, ArgumentParser, BooleanOptionalAction
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, NoReturn, get_args, get_origin

from pydantic.fields import FieldInfo

from causalbert.core.errors import SettingsError, suggestion
from causalbert.core.settings import POSITIONAL, Settings, bare_type
from causalbert.core.yaml_files import read_yaml

_PLACEHOLDERS = {int: "N", float: "X", Path: "PATH"}


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """argparse would bury it under a screen of usage."""
        raise SettingsError(f"{message}\n`{self.prog} --help` lists the options.")


def parse_arguments[S: Settings](settings: type[S], arguments: Sequence[str], *, program: str, summary: str) -> S:
    """Flags win over `--config`, which wins over the defaults."""
    parser = _Parser(prog=program, description=summary, argument_default=SUPPRESS, allow_abbrev=False)
    # A command's own settings come first in its help, and those that it inherits after them.
    own_first = [name for base in settings.__mro__ for name in inspect.get_annotations(base)]
    order = {name: own_first.index(name) if name in own_first else 0 for name in settings.model_fields}
    for key, name in sorted(settings.keys().items(), key=lambda item: order[item[1]]):
        _add_field(parser, key, settings.model_fields[name])
    parser.add_argument(
        "--config", type=os.path.expanduser, metavar="FILE.yaml", help="Read settings from a file. Flags win."
    )
    parsed, unknown = parser.parse_known_args(arguments)
    if unknown:
        flags = (flag for action in parser._actions for flag in action.option_strings)
        hint = suggestion(unknown[0].partition("=")[0], flags)
        parser.error(f"There is no place for {unknown[0]!r} in this command.{hint}")
    given = {key: value for key, value in vars(parsed).items() if value is not None}
    config = given.pop("config", None)
    return settings.parse(read_yaml(Path(config)) if config else {}, given)


def _add_field(parser: ArgumentParser, key: str, field: FieldInfo) -> None:
    hint = bare_type(field.annotation)
    options: dict[str, Any] = {"help": _help(field)}
    if get_origin(hint) is list:
        hint = bare_type(get_args(hint)[0])
        options |= {"nargs": "+", "action": "extend"}
    if POSITIONAL in field.metadata:
        # Optional here, because --config may hold it.
        options.setdefault("nargs", "?")
        parser.add_argument(key, metavar=key.upper(), default=None, **options)
    elif hint is bool:
        parser.add_argument(
            f"--{key}", action="store_true" if field.default is False else BooleanOptionalAction, **options
        )
    else:
        choices = "|".join(map(str, get_args(hint))) if get_origin(hint) is Literal else None
        if choices and "nargs" in options:  # argparse would spell them out twice.
            options["help"], choices = f"{options['help']} Any of: {choices.replace('|', ', ')}.", None
        parser.add_argument(f"--{key}", metavar=choices or _PLACEHOLDERS.get(hint, key.upper()), **options)


def _help(field: FieldInfo) -> str:
    text, default = field.description or "", field.get_default(call_default_factory=True)
    if field.is_required():
        text += " Required."
    elif default is True:
        text += " Default: on."
    elif default is not None and default is not False and default not in ((), []):
        text += f" Default: {' '.join(map(str, default)) if isinstance(default, list | tuple) else default}."
    return text.replace("%", "%%")


def as_arguments(settings: Settings) -> list[str]:
    """The words that `parse_arguments` turns into these settings. Defaults are left out."""
    values, positional, flags = settings.model_dump(mode="json", exclude_defaults=True), [], []
    for key, name in settings.keys().items():
        if name in values:
            words = [str(one) for one in (values[name] if isinstance(values[name], list) else [values[name]])]
            if POSITIONAL in type(settings).model_fields[name].metadata:
                positional += words
            elif isinstance(values[name], bool):
                flags.append(f"--{key}" if values[name] else f"--no-{key}")
            else:
                flags += [f"--{key}", *words]
    return positional + flags
