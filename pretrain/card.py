"""The model card of a pre-trained checkpoint."""

from causalbert.core.artifacts import Artifact
from causalbert.core.cards import LOCATION, card, escaped, lineage_table, table
from causalbert.core.encoder.config import EncoderConfig

_USAGE = f"""```python
from transformers import pipeline

fill = pipeline("fill-mask", model="{LOCATION}")
print(fill(f"The road was closed because of the {{fill.tokenizer.mask_token}}."))
```"""

_CORPUS_COLUMNS = {
    "name": "Corpus",
    "kind": "Kind",
    "documents": "Documents",
    "sentences": "Sentences",
    "tokens": "Tokens",
    "epochs": "Planned epochs",
    "random_share": "Random next sentences",
    "unigram_entropy": "Unigram entropy",
}


def model_card(model: Artifact) -> str:
    counts, config = model.counts, EncoderConfig.read(model.path)
    tasks = "masked words" if model.settings["mlm_only"] else "masked words and next-sentence prediction"
    summary = (
        f"A stock `{config.family.pretraining_class}` with {config.num_hidden_layers} layers of width "
        f"{config.hidden_size}, pre-trained on {tasks} for {counts['steps']:,} steps ({counts['tokens']:,} tokens). "
        f"It needs only transformers. Trained with {escaped(counts['hardware'])}."
    )
    corpora = ([corpus[key] for key in _CORPUS_COLUMNS] for corpus in counts["corpora"])
    scores = ([name, counts["held_out_at_start"].get(name, "-"), value] for name, value in counts["held_out"].items())
    sections = {
        "Usage": _USAGE,
        "Data": table(list(_CORPUS_COLUMNS.values()), corpora),
        "Lineage": lineage_table(counts["lineage"]),
        "Held-out results": table(["Metric", "Before", "After"], scores),
        "Limits": (
            f"The longest sequence trained on has {counts['longest_trained']} tokens, so keep inputs within that. "
            "The model has learned the errors and biases of its text, and may repeat parts of it."
        ),
    }
    languages = sorted({corpus["language"] for corpus in counts["corpora"]})
    metadata = {"library_name": "transformers", "pipeline_tag": "fill-mask", "language": languages}
    return card(model, metadata, summary, sections)
