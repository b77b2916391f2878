"""Failures that the user can put right. The command line prints these without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class CausalBertError(Exception):
    """The message gives the value, the conflict and the way out."""

    exit_code = 2
    prefix = "error: "


class SettingsError(CausalBertError):
    """A setting is invalid, or conflicts with another."""


class InputError(CausalBertError):
    """A file that the user brought cannot be used."""


class ArtifactError(CausalBertError):
    """A corpus, tokenizer, run or classifier is missing, damaged, in use, or not the one expected."""


class TrainingError(CausalBertError):
    """Training cannot go on. What was saved before is whole."""

    exit_code = 1


class StoppedError(CausalBertError):
    """A signal asked training to stop. The same command resumes it."""

    exit_code = 130
    prefix = ""


def suggestion(unknown: str, known: Iterable[str]) -> str:
    """For the end of a message."""
    return "".join(f" Did you mean {match}?" for match in get_close_matches(unknown, list(known), n=1))
