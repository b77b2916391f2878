"""The one training loop, for pre-training and fine-tuning on every back end."""
