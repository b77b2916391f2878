"""`causalbert ced predict`: runs a detector or an ensemble over a file."""

from pathlib import Path

from causalbert.core.progress import say
from causalbert.core.staging import require_not_an_input
from causalbert.core.training.cpu import keep_freed_memory
from causalbert.finetune.critical_errors.data import pair_in_name
from causalbert.finetune.critical_errors.detector import Detector
from causalbert.finetune.critical_errors.predictions import require_plain_ids, write_cells, write_json_lines
from causalbert.finetune.critical_errors.segments import Part
from causalbert.finetune.critical_errors.settings import PredictSettings


def predict_errors(settings: PredictSettings) -> Path:
    """Writes one row for each row of the file, in order, and returns the output's path."""
    output = settings.output
    require_not_an_input(output, [settings.file])
    keep_freed_memory()
    detector = Detector.from_pretrained(settings.classifier, workspace=settings.workspace, precision=settings.precision)
    part = Part.read(settings.file, settings.pair or pair_in_name(settings.file) or detector.only_pair())
    is_json = output.suffix.lower() == ".jsonl"
    if not is_json:
        require_plain_ids(part)
    verdicts = detector.verdicts(part)
    rows = verdicts.rows(part.rows)
    if settings.submission:
        lines = ([part.pair, settings.submission, row["id"], row["label"]] for row in rows)
        write_cells([*([number] for number in detector.size(part.pair)), *lines], output)
    elif is_json:
        write_json_lines(rows, output)
    else:
        write_cells(([row["id"], row["label"]] for row in rows), output)
    say(f"Wrote {len(rows):,} predictions for {part.pair} to {output}. {verdicts.labels.sum():,} are ERR.")
    return output
