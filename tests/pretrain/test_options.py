import math

import pytest
import yaml

from causalbert.core.errors import ArtifactError, InputError, SettingsError
from causalbert.core.training.optimizer import Schedule
from causalbert.launch.cli import main
from causalbert.pretrain.plan import Plan
from causalbert.pretrain.settings import PretrainSettings
from causalbert.tokenizer.settings import TokenizerSettings
from causalbert.tokenizer.training import train_tokenizer
from support import metrics, pretrain_tiny, write_corpus


def test_defaults_are_the_papers(root, checkpoint):
    write_corpus(root, "large", [["a", "b"]] * 520_000, kind="pairs")
    scratch = Plan.of(PretrainSettings(corpus="large", workspace=root))
    assert (scratch.steps, scratch.settings.learning_rate, scratch.batches.size) == (1_000_000, 1e-4, 50)
    assert (scratch.config.num_hidden_layers, scratch.config.hidden_size, scratch.config.num_attention_heads) == (
        12,
        768,
        12,
    )
    assert [scratch.batches.lengths.at(step, scratch.steps) for step in (900_000, 900_001)] == [128, 512]
    continued = Plan.of(PretrainSettings.parse({"corpus": "large", "workspace": root, "from": checkpoint}))
    assert (continued.steps, continued.settings.learning_rate, continued.name) == (300_000, 2e-5, "web+large")


def test_the_schedule_worked_by_hand():
    schedule = Schedule(steps=6, peak_rate=8, warmup_fraction=1 / 3)
    assert [schedule.rate(step) for step in range(1, 7)] == [4, 8, 8, 6, 4, 2]


def test_a_model_learns_its_context_and_its_next_sentences(root):
    """Each document repeats one letter, so a masked token and a random next sentence are both plain to see."""
    letters = "abcdefghil"
    write_corpus(root, "web", [[f"{letters[number % 10]} " * 6] * 4 for number in range(2000)])
    model = pretrain_tiny(root, steps=300, batch_size=16, eval_size=500, precision=None)
    assert model.counts["corpora"][0]["unigram_entropy"] == pytest.approx(math.log(10))
    assert model.counts["held_out"]["mlm_loss"] < 0.3
    assert model.counts["held_out"]["nsp_accuracy"] > 0.85


def test_minutes_become_steps_once_and_config_yaml_repeats_the_run(root, capsys):
    model = pretrain_tiny(root, steps=None, minutes=0.01)
    config = root / "runs" / "web" / "config.yaml"
    assert yaml.safe_load(config.read_text())["steps"] == model.counts["steps"] == len(metrics(root, "web"))
    assert pretrain_tiny(root, steps=None, minutes=0.01) == model
    with pytest.raises(ArtifactError, match=r"0\.02 minutes"):
        pretrain_tiny(root, steps=None, minutes=0.02)
    # Timing must leave no trace in the weights, the optimizer or the data.
    main(["pretrain", "--config", str(config), "--name", "again"])
    assert [row["loss"] for row in metrics(root, "again")] == [row["loss"] for row in metrics(root, "web")]


def test_a_dry_run_estimates_and_starts_nothing(root, capsys):
    assert pretrain_tiny(root, dry_run=True, steps=10_000_000) is None
    said = capsys.readouterr().err
    assert all(part in said for part in ("10,000,000 steps", "epochs", "would take", "GiB"))
    assert not (root / "runs").exists()


def test_tensorboard_gets_the_logged_losses(root):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    pretrain_tiny(root, tracker="tensorboard")
    events = EventAccumulator(str(root / "runs" / "web" / "logs" / "web")).Reload().Scalars("loss")
    assert {event.step: event.value for event in events} == pytest.approx(
        {row["step"]: row["loss"] for row in metrics(root, "web")}
    )


@pytest.mark.parametrize(
    ("documents", "changes", "error", "message"),
    [
        (None, {"corpus": "causal"}, ArtifactError, "causalbert corpus build causal"),
        ([["Rain fell."] * 50], {}, InputError, "has 1 document"),
        ([["Rain fell."]] * 50, {}, InputError, "100% of the next sentences"),
        ([["Rain fell."]] * 200 + [["Rain fell.", "It froze."]], {}, InputError, "would be random"),
        ([["雨が降った。", "道が凍った。"]] * 9, {}, ArtifactError, "tokens are unknown"),
        (None, {"steps": None}, SettingsError, "default 1,000,000 steps would pass over"),
        (None, {"tracker": "wandb"}, SettingsError, "pip install wandb"),
        (None, {"name": "../out"}, SettingsError, "cannot name"),
    ],
)
def test_mistakes_are_named_and_leave_no_run(documents, changes, error, message, root):
    if documents:
        write_corpus(root, "web", documents)
    with pytest.raises(error, match=message):
        pretrain_tiny(root, **changes)
    assert not (root / "runs").exists()
    assert not list(root.rglob("*.partial"))


def test_what_does_not_fit_the_checkpoint_is_refused(root, checkpoint):
    write_corpus(root, "other", [["Zebras graze.", "Lions doze."]] * 5)
    train_tokenizer(TokenizerSettings(name="other", corpus="other", workspace=root))
    with pytest.raises(ArtifactError, match=r"tokenizer other .* does not fit the checkpoint web"):
        pretrain_tiny(root, **{"from": checkpoint}, tokenizer="other")
    with pytest.raises(SettingsError, match="exceeds the checkpoint's 512 positions"):
        pretrain_tiny(root, **{"from": checkpoint}, max_length=513)
    assert not (root / "runs").exists()
