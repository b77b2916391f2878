"""`classifier.json`, in which either kind of classifier keeps what it is apart from its weights and tokenizer."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from pydantic import ConfigDict, TypeAdapter, ValidationError

from causalbert.core.artifacts import write_json
from causalbert.core.errors import ArtifactError
from causalbert.core.file_names import DESIGN_FILE


@dataclass(frozen=True, kw_only=True)
class StoredDesign:
    # A field that a later version has added may change what the weights mean.
    __pydantic_config__ = ConfigDict(extra="forbid")

    @classmethod
    def read(cls, folder: Path) -> Self:
        try:
            return TypeAdapter(cls).validate_python(json.loads((folder / DESIGN_FILE).read_bytes()))
        except ValidationError as error:
            first = error.errors()[0]
            problem = f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
        except ValueError as error:
            problem = str(error)
        raise ArtifactError(f"{folder / DESIGN_FILE} is damaged, or needs a newer causalbert ({problem}).")

    def write(self, folder: Path) -> None:
        write_json(folder / DESIGN_FILE, asdict(self))
