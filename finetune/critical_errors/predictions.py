"""Files of predictions: JSON Lines, ids with labels, and the shared task's submission format."""

import csv
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from causalbert.core.artifacts import Artifact, write_json
from causalbert.core.cards import dev_notice
from causalbert.core.file_names import SCORES_FILE
from causalbert.core.progress import say
from causalbert.core.rows import FORMULA_SIGNS, Row, shown
from causalbert.core.staging import staged_file
from causalbert.finetune.critical_errors.metrics import Scores, score
from causalbert.finetune.critical_errors.rows import SEGMENT_LAYOUTS, by_id, rows_of
from causalbert.finetune.critical_errors.segments import Part
from causalbert.finetune.critical_errors.verdicts import Verdicts

_LAYOUTS = (("id", "label"), ("pair", "method", "id", "label"), *SEGMENT_LAYOUTS)
_SIGNED_NUMBER = re.compile(r"[+-]\d+")


def write_json_lines(rows: Iterable[Mapping[str, Any]], path: Path) -> None:
    with staged_file(path) as staging, staging.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def require_plain_ids(part: Part) -> None:
    """Escaping such an id in a table would keep it from matching its true label."""
    for key, row in part.rows.items():
        if key.startswith(FORMULA_SIGNS) and not _SIGNED_NUMBER.fullmatch(key):
            raise row.error(f"a spreadsheet would run the id {shown(key)} as a formula. Change it, or write .jsonl.")


def write_cells(lines: Iterable[Sequence[Any]], path: Path) -> None:
    with staged_file(path) as staging, staging.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter="\t", lineterminator="\n").writerows(lines)


def read_labelled(path: Path) -> dict[str, Row]:
    """By id. The two numbers that start a submission are passed over, like any title."""
    return by_id(rows_of(path, ["id"], _LAYOUTS))


def dev_file(classifier: Path, pair: str) -> Path:
    return classifier / f"{pair}.dev_predictions.jsonl"


def write_dev_results(dev: Sequence[Part], verdicts: Sequence[Verdicts], folder: Path) -> dict[str, Any]:
    """Returns the counts that every classifier's manifest has."""
    metrics, thresholds = {}, {}
    for part, said in zip(dev, verdicts, strict=True):
        write_json_lines(said.rows(part.rows), dev_file(folder, part.pair))
        metrics[part.pair], thresholds[part.pair] = asdict(score(part.labels, said.labels)), said.threshold
    write_json(folder / SCORES_FILE, metrics)
    return {"metrics": metrics, "thresholds": thresholds, "dev": {part.pair: part.fingerprint for part in dev}}


def say_dev_results(classifier: Artifact) -> None:
    for pair, scores in classifier.counts["metrics"].items():
        say(f"  {pair} dev: {Scores(**scores)}")
    if notice := dev_notice(classifier):
        say(f"  {notice}")
