"""How a classifier reads candidates. Training and predicting both go through this, and so cannot differ."""

from collections.abc import Sequence
from dataclasses import dataclass

from causalbert.core.encoder.sequences import Sequences
from causalbert.finetune.candidates import Candidate
from causalbert.finetune.design import Design
from causalbert.finetune.encoding import CandidateEncoder
from causalbert.finetune.knowledge import Knowledge, fragments_for
from causalbert.tokenizer.loading import Tokenizer


@dataclass(frozen=True)
class Inputs:
    design: Design
    tokenizer: Tokenizer
    knowledge: Knowledge | None

    def encode(self, candidates: Sequence[Candidate]) -> tuple[Sequences, dict[int, str]]:
        """The sequences of those whose spans fit, and by position, what is wrong with the others."""
        reads_spans = self.design.reads_spans
        # Roles that were never trained, or their absence, would give confident nonsense.
        for candidate in candidates:
            if reads_spans is not None and bool(candidate.spans) != reads_spans:
                this, those = ("no cause and effect", "spans") if reads_spans else ("spans", "none")
                raise candidate.row.error(f"it has {this}, and the training candidates had {those}. See --columns.")
            if candidate.has_arguments and not self.design.reads_arguments:
                raise candidate.row.error(
                    "it has arguments, and no training candidate had. Give cause and effect only."
                )
        backgrounds = fragments_for(candidates, self.design, self.knowledge)
        return CandidateEncoder(self.tokenizer, self.design.max_length).encode(candidates, backgrounds)
