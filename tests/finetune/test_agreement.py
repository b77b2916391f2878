import json
from dataclasses import asdict

import numpy as np
import pytest
from rich.console import Console
from statsmodels.stats.inter_rater import fleiss_kappa

from causalbert.finetune.agreement import Annotator, agreement
from causalbert.finetune.labels import read_labelled


@pytest.fixture
def measure(tmp_path):
    def measured(field, values):
        path = tmp_path / "train.jsonl"
        path.write_text("".join(json.dumps({"text": "Rain fell.", field: value}) + "\n" for value in values))
        return agreement(read_labelled([path], []))

    return measured


def alpha_from_every_pair(units):
    """Krippendorff's definition, pair by pair."""
    units = [unit for unit in units if len(unit) > 1]
    values = [value for unit in units for value in unit]
    observed = sum(sum(a != b for a in unit for b in unit) / (len(unit) - 1) for unit in units)
    return 1 - observed / (sum(a != b for a in values for b in values) / (len(values) - 1))


@pytest.mark.parametrize("judges", [2, 3, 10])
def test_kappa_from_vote_counts_agrees_with_statsmodels(measure, judges):
    rng = np.random.default_rng(judges)
    yes = rng.binomial(judges, rng.beta(1, 2, 80))
    votes = np.column_stack([judges - yes, yes])
    found = measure("votes", votes.tolist())
    assert found.fleiss_kappa == pytest.approx(fleiss_kappa(votes))
    assert (found.annotators, found.judgments) == ({}, 80 * judges)


def test_alpha_with_gaps_agrees_with_its_definition_and_a_crowd_is_shown_briefly(measure):
    rng = np.random.default_rng(0)
    rows = [
        {f"[red]\x1b{worker}": int(rng.random() < share) for worker in rng.choice(500, rng.integers(1, 7), False)}
        for share in rng.beta(1, 1, 300)
    ]
    found = measure("judgments", rows)
    assert found.krippendorff_alpha == pytest.approx(alpha_from_every_pair([list(row.values()) for row in rows]))
    assert found.fleiss_kappa is None
    console = Console(width=100, record=True)
    console.print(found)
    shown = console.export_text()
    assert len(found.annotators) > 400 and shown.count("\n") < 20 and "[red]\\x1b" in shown


def test_annotators_worked_by_hand(measure):
    rows = [{"A": 1, "B": 1, "C": 0}, {"A": 0, "B": 0, "C": 0}, {"A": 1, "C": 0}, {"D": 1}]
    found = measure("judgments", rows)
    # On the first candidate A's others are split, as are B's, so it counts for C alone.
    assert list(found.annotators.items()) == [
        ("A", Annotator(load=3, positive_rate=2 / 3, disagreement_rate=1 / 2)),
        ("C", Annotator(load=3, positive_rate=0, disagreement_rate=2 / 3)),
        ("B", Annotator(load=2, positive_rate=1 / 2, disagreement_rate=0)),
        ("D", Annotator(load=1, positive_rate=1, disagreement_rate=None)),
    ]
    assert json.loads(json.dumps(asdict(found)))["annotators"]["A"]["load"] == 3


def test_where_agreement_has_no_meaning(measure):
    assert measure("label", [0, 1]) is None
    for votes in ([[3, 0], [3, 0]], [[1, 0], [0, 1]]):
        found = measure("votes", votes)
        assert (found.fleiss_kappa, found.krippendorff_alpha) == (None, None)
        assert "cannot be measured" in str(found)
