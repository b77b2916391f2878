"""What `--recipe` chooses. A recipe is only a row of defaults, so each of its values gives way to its flag."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

Values = Mapping[str, Any]

MUON_MULTIPLIER = 0.7
"""Muon's rate over AdamW's, under either recipe."""


@dataclass(frozen=True, kw_only=True)
class Recipe:
    always: Values
    from_scratch: Values
    continuing: Values
    by_size: Mapping[str, Values] = field(default_factory=dict)
    """Where a size trained from scratch differs from `base`."""

    def defaults(self, size: str | None) -> dict[str, Any]:
        """Without a size, the run continues a checkpoint."""
        return {**self.always, **({**self.from_scratch, **self.by_size.get(size, {})} if size else self.continuing)}


RECIPES = {
    # Kadowaki et al. (2019), section 3.1.
    "paper": Recipe(
        always={
            "optimizer": "adamw",
            "batch_size": 50,
            "mask_rate": 0.15,
            "warmup_fraction": 0.01,
            "decay_fraction": 1.0,
        },
        from_scratch={"steps": 1_000_000, "learning_rate": 1e-4, "informed_start": False},
        continuing={"steps": 300_000, "learning_rate": 2e-5, "informed_start": False},
    ),
    # The steps predict about as many tokens as the paper's do. A checkpoint is moved no faster than the paper moves it.
    "fast": Recipe(
        always={
            "optimizer": "muon",
            "batch_size": 128,
            "mask_rate": 0.3,
            "warmup_fraction": 0.02,
            "decay_fraction": 0.5,
            "dropout": 0.0,
        },
        from_scratch={"steps": 200_000, "learning_rate": 7e-4, "informed_start": True},
        continuing={"steps": 60_000, "learning_rate": 2e-5, "informed_start": False},
        by_size={"tiny": {"learning_rate": 3e-3, "batch_size": 32}},
    ),
}

if TYPE_CHECKING:
    RecipeName = str
else:
    RecipeName = Literal[*RECIPES]
