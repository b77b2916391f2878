"""Settings as YAML. A value stays text, as after a flag, so `no` and `007` mean what their setting wants."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import yaml

from causalbert.core.errors import SettingsError

_MOST_BYTES, _MOST_EXPANDED_CHARACTERS, _MOST_LEVELS = 100_000, 200_000, 20
_NULL = "tag:yaml.org,2002:null"
_NULL_ALONE = {
    start: [one for one in resolvers if one[0] == _NULL]
    for start, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
}


class Written(str):
    """A key or a value that knows where it stands."""

    place = ""


@dataclass
class _Reading:
    name: str
    characters: int = 0
    """So far, with aliases expanded."""


class _Loader(yaml.BaseLoader):
    yaml_implicit_resolvers: ClassVar = _NULL_ALONE  # type: ignore[misc]


class _Dumper(yaml.SafeDumper):
    yaml_implicit_resolvers: ClassVar = _NULL_ALONE  # type: ignore[misc]


_Dumper.add_representer(Written, lambda dumper, text: dumper.represent_str(str(text)))


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            content = file.read(_MOST_BYTES + 1)
    except OSError as error:
        raise SettingsError(f"Cannot read settings from {path}: {error.strerror}.") from None
    if len(content) > _MOST_BYTES:
        raise SettingsError(f"{path} has over {_MOST_BYTES:,} bytes, which is too many for a file of settings.")
    values = parse_yaml(content, path.name)
    if not isinstance(values, dict | None):
        raise SettingsError(f"{path} must hold one `setting: value` on each line, with a space after the colon.")
    return values or {}


def parse_yaml(content: bytes | str, name: str = "") -> Any:
    """Dicts, lists, None and `Written`. `name` is that of the file, if there is one."""
    try:
        root = yaml.compose(content, _Loader)
    except yaml.MarkedYAMLError as error:
        raise SettingsError(_explain(error, name)) from None
    except yaml.YAMLError:
        raise SettingsError(
            f"{name or 'It'} is not UTF-8 text, or has a control character. Save it as UTF-8."
        ) from None
    except RecursionError:
        raise SettingsError(f"{name or 'It'} has over {_MOST_LEVELS} levels of nesting.") from None
    return root and _value(root, _Reading(name), 0)


def as_yaml(values: Any) -> str:
    return yaml.dump(values, Dumper=_Dumper, allow_unicode=True, sort_keys=False)


def key_of(spelling: object) -> Written:
    """`Batch_Size` and `--batch-size` are `batch-size`."""
    key = Written(str(spelling).lower().replace("_", "-").removeprefix("--"))
    key.place = place_of(spelling)
    return key


def place_of(value: object) -> str:
    """For the start of a message, as in "run.yaml, line 3: ". Empty for what no file holds."""
    if isinstance(value, list | dict):
        return place_of(next(iter(value), None))
    return value.place if isinstance(value, Written) else ""


def _value(node: yaml.Node, reading: _Reading, level: int) -> Any:
    place = _place(reading.name, node.start_mark.line)
    reading.characters += 1 + len(node.value)
    # An alias can hold itself, and a few lines of aliases can stand for billions of values.
    if level > _MOST_LEVELS or reading.characters > _MOST_EXPANDED_CHARACTERS:
        raise SettingsError(
            f"{place}This expands to over {_MOST_EXPANDED_CHARACTERS:,} characters or {_MOST_LEVELS} levels."
        )
    if isinstance(node, yaml.ScalarNode):
        text = Written(node.value)
        text.place = place
        return None if node.tag == _NULL else text
    if isinstance(node, yaml.SequenceNode):
        return [_value(item, reading, level + 1) for item in node.value]
    entries: dict[str, Any] = {}
    seen = set()
    for pair in node.value:
        key, value = (_value(part, reading, level + 1) for part in pair)
        if not isinstance(key, str):
            raise SettingsError(f"{_place(reading.name, pair[0].start_mark.line)}A name is needed, as in `name: 1`.")
        # YAML keeps the last without a word, which would lose an arm that was copied and not renamed.
        if key_of(key) in seen:
            raise SettingsError(f"{place_of(key)}`{key}` is given for the second time.")
        seen.add(key_of(key))
        entries[key] = value
    merged = entries.pop("<<", [])
    for shared in merged if isinstance(merged, list) else [merged]:
        if not isinstance(shared, dict):
            raise SettingsError(f"{place}`<<` takes the alias of a section, as in `<<: *shared`.")
        entries |= {key: value for key, value in shared.items() if key_of(key) not in seen}
        seen.update(map(key_of, shared))
    return entries


def _explain(error: yaml.MarkedYAMLError, name: str) -> str:
    line, problem = error.problem_mark.line if error.problem_mark else 0, error.problem or ""
    if r"'\t'" in problem:
        return f"{_place(name, line)}YAML takes no tab here. Use spaces."
    context = f" ({error.context} from line {error.context_mark.line + 1})" if error.context_mark else ""
    return (
        f"{_place(name, line)}This is no YAML: {problem}{context}. "
        "Check the indentation and the brackets, and put a value with signs such as * or : in 'single quotes'."
    )


def _place(name: str, line: int) -> str:
    return name and f"{name}, line {line + 1}: "
