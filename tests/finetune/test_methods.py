from math import exp, log

import pytest
import torch
from transformers import BertModel

from causalbert.core.encoder.packing import pack
from causalbert.core.workspace import Workspace
from causalbert.finetune.causality.methods import WeightedVote
from causalbert.finetune.metrics import best_threshold, score
from causalbert.finetune.settings import FinetuneSettings
from causalbert.finetune.splits import Splits
from causalbert.finetune.task import Task
from causalbert.finetune.training import starting_model
from causalbert.tokenizer.checkpoint import Checkpoint
from support import SAMPLE, padded


@pytest.mark.parametrize(
    ("judgments", "label", "annotator_loss", "unreliability_loss"),
    [
        ([1, 1, 1], 1, -log(0.9 * 0.6 * 0.2), 0),
        ([0, 0, 0], 0, -log(0.1 * 0.4 * 0.8), 0),
        ([1, 1, 0], 1, -log(0.9 * 0.6 * 0.8), -log(0.7)),
        ([1, 0, 0], 0, -log(0.9 * 0.4 * 0.8), -log(0.1)),
        ([0, 1, 0], 1, -log(0.1 * 0.6 * 0.8), -log(0.2)),  # B is the odd one out, whatever the final label
    ],
)
def test_equations_1_to_8_worked_by_hand(judgments, label, annotator_loss, unreliability_loss):
    """A, B and C say yes with 0.9, 0.6 and 0.2, and are unreliable with 0.1, 0.2 and 0.7."""
    vote = WeightedVote.of(torch.tensor([[1.0, 9, 4, 6, 8, 2]]).log(), torch.tensor([[1.0, 2, 7]]).log())
    weights = [exp(1 - one) / (exp(0.9) + exp(0.8) + exp(0.3)) for one in (0.1, 0.2, 0.7)]
    yes = weights[0] * 0.9 + weights[1] * 0.6 + weights[2] * 0.2
    assert vote.weights.exp()[0].tolist() == pytest.approx(weights)
    assert vote.majority.exp()[0].tolist() == pytest.approx([1 - yes, yes])
    majority_loss = -log(yes if label else 1 - yes)
    losses = vote.losses(torch.tensor([label]), torch.tensor([judgments]), [0.5, 0.3, 0.2])
    assert {name: value.item() for name, value in losses.items()} == pytest.approx(
        {
            "loss": 0.5 * majority_loss + 0.3 * annotator_loss + 0.2 * unreliability_loss,
            "majority_loss": majority_loss,
            "annotator_loss": annotator_loss,
            "unreliability_loss": unreliability_loss,
        }
    )


def test_ru_has_two_stock_berts_with_role_embeddings_of_their_own(root, checkpoint):
    settings = FinetuneSettings(name="ru", checkpoint=checkpoint, data=SAMPLE / "candidates")
    task = Task.of(settings, Checkpoint.open(Workspace(root), str(checkpoint)), Splits.read(settings.data, []))
    model, stock, (batch, _) = starting_model(task).eval(), BertModel.from_pretrained(checkpoint), next(task.batches(0))
    inputs = padded(batch)
    ids = inputs.pop("input_ids")
    roles = torch.zeros_like(ids).masked_scatter(
        inputs["attention_mask"].bool(), torch.tensor(batch.per_token["roles"])
    )
    for reader in (model.labels, model.unreliability):
        embedded = stock.embeddings.word_embeddings(ids) + reader.roles(roles)
        torch.testing.assert_close(
            reader(pack(batch)), stock(inputs_embeds=embedded, **inputs).pooler_output @ reader.head.weight.T
        )
    assert not model.labels.roles.weight.equal(model.unreliability.roles.weight)
    assert model.labels.encoder.pooler.weight.data_ptr() != model.unreliability.encoder.pooler.weight.data_ptr()


def test_scores_worked_by_hand():
    scores = score([1, 0, 1, 1, 0], [0.9, 0.8, 0.7, 0.5, 0.1], threshold=0.5)
    assert (scores.recall, scores.precision, scores.f1) == pytest.approx((2 / 3, 2 / 3, 2 / 3))
    assert scores.average_precision == pytest.approx((1 + 2 / 3 + 3 / 4) / 3)
    assert best_threshold([1, 0, 1, 1, 0], [0.9, 0.8, 0.7, 0.5, 0.1]) == pytest.approx(0.3)
