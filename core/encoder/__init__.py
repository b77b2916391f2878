"""BERT over packed sequences, with stock Hugging Face weights in and out."""
