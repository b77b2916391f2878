"""The model card of a detector or an ensemble."""

from causalbert.core.artifacts import Artifact
from causalbert.core.cards import LOCATION, card, dev_notice, lineage_table, table

_USAGE = """```python
from causalbert.finetune.critical_errors.detector import Detector

detector = Detector.from_pretrained("{location}")
print(detector.predict([{{"source": "Do not drink it.", "translation": "..."}}], pair="{pair}"))
```"""
_LIMITS = (
    "It misses some critical errors and flags some sound translations, so it cannot vouch for one that matters to "
    "health, safety, law or money. It has learned its training data's labels, domain and translation system."
)


def detector_card(detector: Artifact) -> str:
    counts, pairs = detector.counts, list(detector.counts["metrics"])
    scores = (
        [pair, f"{one['mcc']:.3f}", "{:.3f} to {:.3f}".format(*one["interval"]), one["f1_err"], one["f1_not"]]
        for pair, one in counts["metrics"].items()
    )
    sections = {
        "Usage": _USAGE.format(location=LOCATION, pair=pairs[0]),
        "Results on dev": table(["Pair", "MCC", "95% interval", "F1 of ERR", "F1 of NOT"], scores),
    }
    if notice := dev_notice(detector):
        sections["Results on dev"] += f"\n\n{notice}"
    if "members" in counts:
        sections["Members"] = table(["Pair", "Members"], ([pair, list(one)] for pair, one in counts["members"].items()))
    else:
        sizes = ([pair, *size.values()] for pair, size in counts["train"].items())
        sections |= {"Data": table(["Pair", "Segments", "ERR"], sizes), "Lineage": lineage_table(counts["lineage"])}
        if detector.settings["feature"]:
            sections["Usage"] += '\n\nIts feature needs the models or columns that are listed under "Made from".'
    languages = sorted({language for pair in pairs for language in pair.split("-")})
    metadata = {"library_name": "causalbert", "pipeline_tag": "text-classification", "language": languages}
    summary = f"Detects critical errors in machine translation ({', '.join(pairs)}), after Jiang et al. (2021)."
    return card(detector, metadata, summary, sections | {"Limits": _LIMITS})
