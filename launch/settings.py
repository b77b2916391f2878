"""The settings of the commands that join several stages."""

from causalbert.core.settings import Seed, Settings


class DemoSettings(Settings):
    seed: Seed = 0
    """Seeds pre-training and fine-tuning."""
