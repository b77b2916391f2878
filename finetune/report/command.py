"""The command that makes a report again. A report gets shared, so it names none of this machine's folders."""

import re
import shlex

from causalbert.core.arguments import as_arguments
from causalbert.core.settings import Settings

# The folder of an absolute path that is a whole word, follows KEY=, or stands in a YAML list or section.
_FOLDER = re.compile(r"""(?:^|(?<=[=\[{,'"])|(?<=[,:] ))(?:~[\w.-]+(?:/[^,\]}]*)?|~?/[^,\]}]*)(?=/[^/,\]}])""")


def reproducing_command(name: str, settings: Settings) -> str:
    """/home/me/task becomes FOLDER-1/task, so that paths that differed still differ."""
    fields, numbers = type(settings).model_fields, dict[str, int]()
    local: dict[str, object] = {key: fields[key].default for key in ("workspace", "overwrite") if key in fields}
    words = (
        _FOLDER.sub(lambda folder: f"FOLDER-{numbers.setdefault(folder[0], len(numbers) + 1)}", word)
        for word in as_arguments(settings.model_copy(update=local))
    )
    return shlex.join(["causalbert", *name.split(), *words])
