"""The files in artifacts that more than one part of the code must know by name."""

MANIFEST = "manifest.json"
CARD_FILE = "README.md"

CONFIG_FILE = "config.json"
WEIGHTS_FILE = "model.safetensors"
EXTRA_FILE = "next_sentence_head.safetensors"
"""RoBERTa's stock classes have no place for an NSP head, so one that was trained lies beside their weights."""

MOMENTS_FILE = "optimizer.safetensors"
PROGRESS_FILE = "progress.json"
METRICS_FILE = "metrics.jsonl"

DESIGN_FILE = "classifier.json"
SCORES_FILE = "metrics.json"
