"""The task's Japanese and Chinese are cut into words by spaces, which no model for those languages expects."""

import re

_UNSPACED = "\u3001-\u30ff\u3400-\u9fff\uff01-\uff9f"
_GAP = re.compile(rf"(?<=[{_UNSPACED}]) | (?=[{_UNSPACED}])")


def unspaced(text: str) -> tuple[str, list[int]]:
    """The text as it would be written, and where each of its characters stood."""
    gaps = {match.start() for match in _GAP.finditer(text)}
    return _GAP.sub("", text), [place for place in range(len(text)) if place not in gaps]
