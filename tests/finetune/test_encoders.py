import shutil

import pytest
import torch
from transformers import AutoConfig, AutoModel

from causalbert.core.encoder.packing import pack
from causalbert.core.encoder.weights import WORDS
from causalbert.core.errors import ArtifactError
from causalbert.core.training.optimizer import Schedule
from causalbert.core.training.processes import Processes
from causalbert.finetune.classifier import Classifier
from causalbert.finetune.learning import fit_for
from causalbert.tokenizer.loading import Tokenizer
from support import flags, launch_command, padded, run, zero
from tuning import DATA, QUICK, probabilities, rows_of, start_of, task_of, tune

SIZES = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
OTHERS = {
    "distilbert": {"hidden_dim": 64},
    "electra": {"embedding_size": 16, "intermediate_size": 64},
    "mpnet": {"max_position_embeddings": 66, "intermediate_size": 64},
    "bert": {"hidden_act": "relu", "intermediate_size": 64},
}


def saved(model_type, checkpoint, folder, **options):
    tokenizer = Tokenizer.load(checkpoint)
    torch.manual_seed(0)
    model = AutoModel.from_config(AutoConfig.for_model(model_type, vocab_size=tokenizer.size, **SIZES, **options))
    model.save_pretrained(folder)
    tokenizer.save(folder, 64)
    return model.eval()


@pytest.mark.parametrize("model_type", OTHERS)
def test_other_encoders_compute_what_transformers_does_and_their_classifiers_stand_alone(
    model_type, checkpoint, tmp_path
):
    stock = saved(model_type, checkpoint, tmp_path / "other", **OTHERS[model_type])
    model, batch = start_of(task_of(tmp_path / "other", method="vanilla"))
    inputs = padded(batch)
    del inputs["token_type_ids"]
    states = model.readers[0].encoder(pack(batch))[: len(batch)]
    torch.testing.assert_close(states, stock(**inputs).last_hidden_state[:, 0])

    method = {"electra": "mcnn", "mpnet": "crowd"}.get(model_type, "vanilla")
    trained = tune(tmp_path, tmp_path / "other", method=method, activation_checkpointing=model_type == "bert")
    shutil.rmtree(tmp_path / "other")
    predictions = Classifier.from_pretrained(trained.path, precision="fp32").predict(rows_of(DATA / "test.jsonl"))
    assert predictions == rows_of(trained.path / "test_predictions.jsonl")


def test_another_encoder_trains_twice_in_one_launch_under_zero_3(checkpoint, tmp_path):
    saved("distilbert", checkpoint, tmp_path / "other", **OTHERS["distilbert"])
    settings = {"dropout": 0, "batch_size": 100}
    arguments = flags(**QUICK, **settings, workspace=tmp_path, checkpoints=tmp_path / "other", methods="crowd", seeds=2)
    assert "ZeRO-3" in run(launch_command(zero(3), "finetune/compare.py", "two", *arguments))
    expected = tune(tmp_path, tmp_path / "other", method="crowd", seed=1, **settings)
    found = probabilities(tmp_path / "classifiers" / "two.other.crowd.1")
    assert found == pytest.approx(probabilities(expected.path), abs=1e-4)


def test_a_decoder_is_refused(checkpoint, tmp_path):
    saved("gpt2", checkpoint, tmp_path / "other")
    with pytest.raises(ArtifactError, match="gpt2 model, which transformers does not know as a text encoder"):
        task_of(tmp_path / "other")


def test_training_only_the_rows_in_use_gives_what_a_plain_loop_over_all_gives(checkpoint, tmp_path):
    task = task_of(checkpoint, method="vanilla", dropout=0, weight_decay=0.5)
    fit, (model, _) = fit_for(task, task.tuning), start_of(task)
    weights = fit.run(Processes(), tmp_path)
    groups = [
        {"params": [one for one in model.parameters() if (one.ndim > 1) == decays], "weight_decay": 0.5 * decays}
        for decays in (True, False)
    ]
    optimizer = torch.optim.AdamW(groups, eps=1e-6)
    schedule = Schedule(steps=fit.epochs.steps, peak_rate=1e-3, warmup_fraction=0.1)
    for step, (batch, _) in enumerate(fit.epochs.batches(0), 1):
        for group in optimizer.param_groups:
            group["lr"] = schedule.rate(step)
        model(pack(batch))["loss"].backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimizer.step()
        optimizer.zero_grad()
    assert len(set(task.train.per_token["ids"])) < len(fit.pretrained[WORDS]) - 100
    torch.testing.assert_close(weights, model.state_dict(), atol=2e-5, rtol=0)
