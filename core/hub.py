"""Downloads from the Hugging Face hub, and explains its failures. Only data is fetched: no pickle and no code."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from causalbert.core.errors import ArtifactError

_HUB_ID = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*(@\w[\w.-]*)?", re.ASCII)
_SMALL_FILES = ["*.json", "*.txt", "*.model", "*.codes"]
_FILES = {
    "corpus": ["*.json", "*.parquet"],
    "tokenizer": _SMALL_FILES,
    "model": [*_SMALL_FILES, "*.safetensors"],
    "classifier": [*_SMALL_FILES, "*.safetensors"],
}

LOG_IN = "run `hf auth login`, or set HF_TOKEN"


def could_be_hub_id(kind: str, reference: str) -> bool:
    """Only a few old models, such as bert-base-uncased, go by a name without an owner."""
    has_owner_or_needs_none = "/" in reference or kind in ("model", "tokenizer")
    return kind in _FILES and has_owner_or_needs_none and bool(_HUB_ID.fullmatch(reference))


def repo_type(kind: str) -> str:
    return "dataset" if kind == "corpus" else "model"


def download(kind: str, reference: str) -> Path:
    """The cached snapshot of the top level of `USER/NAME` or `USER/NAME@REVISION`. It is named after the commit."""
    from huggingface_hub import snapshot_download

    hub_id, _, revision = reference.partition("@")
    unknown = f"The hub shows no {repo_type(kind)} {hub_id}. If it is private or gated, get access and {LOG_IN}."
    with explained(reference, if_denied=unknown):
        folder = snapshot_download(
            hub_id,
            repo_type=repo_type(kind),
            revision=revision or None,
            allow_patterns=_FILES[kind],
            ignore_patterns="*/*",
        )
    if not Path(folder).is_dir():
        raise ArtifactError(f"{reference} on the hub has none of a {kind}'s files: {', '.join(_FILES[kind])}.")
    return Path(folder)


@contextmanager
def explained(hub_id: str, *, if_denied: str) -> Iterator[None]:
    """Turns the client's failures into short messages. The hub does not tell a missing repository from a hidden one."""
    from huggingface_hub import errors

    network_error = errors.HTTPError  # type: ignore[attr-defined]  # of whichever httpx the client uses
    try:
        yield
    except (OSError, RuntimeError, ValueError, network_error, errors.XetDownloadError) as error:
        # The client wraps what went wrong when it finds nothing in its cache, and when an upload's thread fails.
        is_wrapper = isinstance(error, errors.LocalEntryNotFoundError | RuntimeError)
        cause = (error.__cause__ if is_wrapper else None) or error
        if isinstance(cause, errors.RevisionNotFoundError):
            message = f"The hub has no revision {hub_id}. After the @, give a branch, a tag or a commit."
        elif isinstance(cause, errors.HfHubHTTPError):
            status = cause.response.status_code
            answer = f"{status} {_first_line(cause.server_message or cause.response.reason_phrase)}"
            message = if_denied if status in (401, 404) else f"For {hub_id}, the hub answered: {answer}"
            if status == 403:
                message += f"\n{if_denied}"
            elif status in (409, 412, 429) or status >= 500:
                message += "\nRepeat the command in a while."
        elif isinstance(cause, errors.OfflineModeIsEnabled) or type(cause) is errors.LocalEntryNotFoundError:
            message = f"{hub_id} needs the hub, and HF_HUB_OFFLINE is set. Unset it."
        elif isinstance(cause, network_error):
            message = f"The hub cannot be reached ({_first_line(cause)}). Check the network, and HF_ENDPOINT if set."
        else:
            message = f"The hub's client failed on {hub_id}: {' '.join(str(cause).split())}"
        raise ArtifactError(message) from None


def _first_line(message: object) -> str:
    return str(message).strip().partition("\n")[0]
