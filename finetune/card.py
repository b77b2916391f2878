"""The model card of a classifier."""

from causalbert.core.artifacts import Artifact
from causalbert.core.cards import LOCATION, card, lineage_table, table
from causalbert.finetune.metrics import HEADINGS

_USAGE = """```python
from causalbert.finetune.classifier import Classifier

classifier = Classifier.from_pretrained("{location}")
print(classifier.predict([{{"text": "Heavy rain fell and the road was closed."{spans}}}]))
```"""


def classifier_card(classifier: Artifact) -> str:
    counts = classifier.counts
    summary = (
        f"An event causality classifier, fine-tuned with the method `{classifier.settings['method']}` of Kadowaki "
        f"et al. (2019). It calls a candidate causal where its probability is above {counts['threshold']:.3g}."
    )
    spans = ', "cause": "rain", "effect": "closed"' * (counts["reads_spans"] is not False)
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
    return card(classifier, {"library_name": "causalbert", "pipeline_tag": "text-classification"}, summary, sections)
