"""Fine-tunes checkpoints into classifiers, and scores and compares them."""
