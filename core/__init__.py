"""What every stage shares: errors, settings, artifacts, the encoder and the training loop."""
