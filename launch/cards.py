"""The cards of tokenizers and corpora. Models and classifiers get theirs when they are trained."""

from causalbert.core.artifacts import Artifact
from causalbert.core.cards import CORPUS_METADATA, LOCATION, card, escaped, table

_TOKENIZER_USAGE = f"""```python
from transformers import AutoTokenizer

tokenizer = AutoTokenizer.from_pretrained("{LOCATION}")
print(tokenizer("Heavy rain fell.", "The road was closed."))
```

To train with it: `causalbert pretrain --corpus CORPUS --tokenizer {LOCATION}`"""

_CORPUS_USAGE = f"""```python
from datasets import load_dataset

corpus = load_dataset("{LOCATION}", split="train")
print(corpus[0]["sentences"])
```

To train on it: `causalbert pretrain --corpus {LOCATION}`"""

_FIT_COLUMNS = {
    "name": "Corpus",
    "tokens_per_word": "Tokens per word",
    "characters_per_token": "Characters per token",
    "unknown_rate": "Share of unknown tokens",
}
_ROWS = {
    "wiki": "an encyclopedia article",
    "web": "a page",
    "causal": "a passage around a cause and its effect, whose places are in `relations`",
    "pairs": "a cause and then its effect",
}


def tokenizer_card(tokenizer: Artifact) -> str:
    settings, counts = tokenizer.settings, tokenizer.counts
    summary = (
        f"A {'cased' if settings['cased'] else 'lower-casing'} {escaped(settings['kind'])} tokenizer for BERT, with "
        f"{counts['vocab_size']:,} tokens, trained on {counts['sentences']:,} sentences. It needs only transformers."
    )
    fits = (["-" if corpus[key] is None else corpus[key] for key in _FIT_COLUMNS] for corpus in counts["corpora"])
    sections = {
        "Usage": _TOKENIZER_USAGE,
        "Data": table(list(_FIT_COLUMNS.values()), fits),
        "Limits": (
            "The figures were measured on the corpora that it was trained on, and other text splits into more tokens. "
            "Its vocabulary holds words of those corpora, names included. It fits only models trained with it."
        ),
    }
    return card(tokenizer, {"library_name": "transformers"}, summary, sections)


def corpus_card(corpus: Artifact) -> str:
    settings, counts = corpus.settings, corpus.counts
    summary = (
        f"A corpus of {counts['documents']:,} documents and {counts['sentences']:,} sentences for pre-training BERT. "
        f"In each row, `sentences` is {_ROWS[settings['kind']]}."
    )
    limits = (
        "The text keeps the licence, the errors and the biases of its source, and was not screened for personal or "
        "offensive content."
    )
    if "recognizer" in corpus.inputs:
        limits += " A model marked the causes and effects, and some are wrong. They are what the text claims."
    dropped = counts.get("dropped")
    sections = {
        "Usage": _CORPUS_USAGE,
        "Left out": table(["Reason", "Count"], dropped.items()) if dropped else "Nothing.",
        "Limits": limits,
    }
    return card(corpus, {"language": [settings["language"]], **CORPUS_METADATA}, summary, sections)
