"""Trains and loads tokenizers, and maps character spans to tokens."""
