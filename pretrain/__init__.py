"""Pre-training with masked words (MLM) and next-sentence prediction (NSP)."""
