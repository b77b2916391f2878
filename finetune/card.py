"""The model card of a classifier."""

from causalbert.core.artifacts import Artifact
from causalbert.core.cards import LOCATION, card, dev_notice, escaped, lineage_table, table
from causalbert.finetune.metrics import HEADINGS

_USAGE = """```python
from causalbert.finetune.classifier import Classifier

classifier = Classifier.from_pretrained("{location}")
print(classifier.predict([{{"text": "Heavy rain fell and the road was closed."{spans}}}]))
```"""


def classifier_card(classifier: Artifact) -> str:
    counts = classifier.counts
    summary = (
        f"An event causality classifier, fine-tuned with the method `{classifier.settings['method']}` for the task of "
        f"Kadowaki et al. (2019). It calls a candidate causal where its probability is above {counts['threshold']:.3g}."
    )
    spans = ', "cause": "rain", "effect": "closed"' * (counts["reads_spans"] is not False)
    spans += ', "background": []' * bool(counts["reads_background"])
    scores = ([part, *(f"{100 * values[name]:.1f}" for name in HEADINGS)] for part, values in counts["metrics"].items())
    data = ([part, *sizes.values()] for part, sizes in counts["data"].items())
    sections = {
        "Usage": _USAGE.format(location=LOCATION, spans=spans),
        "Results": table(["Part", *HEADINGS.values()], scores),
        "Data": table(["Part", "Candidates", "Positive", "Ties"], data),
        "Lineage": lineage_table(counts["lineage"]),
        "Limits": (
            f"It reads a window of {counts['max_length']} tokens. It has learned what its training data's labels call "
            "causal, which is no evidence of cause in the world. The results are those of one seed."
        ),
    }
    if index := counts["index"]:
        sections["Usage"] += (
            f"\n\nIt learned with background from the corpus {escaped(index['corpus'])} ({index['fingerprint']}). "
            "To retrieve it in the same way, give that corpus to `from_pretrained` as `background`, and leave the "
            "field out."
        )
    if notice := dev_notice(classifier):
        sections["Results"] += f"\n\n{notice}"
    if counts["search"]:
        sections["Search"] = table(
            ["Epochs", "Learning rate", "Loss weights", "Average precision"],
            (
                [
                    one["epochs"],
                    one["learning_rate"],
                    one["loss_weights"] or "",
                    f"{100 * one['average_precision']:.1f}",
                ]
                for one in counts["search"]
            ),
        )
    return card(classifier, {"library_name": "causalbert", "pipeline_tag": "text-classification"}, summary, sections)
