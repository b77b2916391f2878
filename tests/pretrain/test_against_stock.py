"""Our losses, gradients, updates and exports against stock transformers and PyTorch."""

import shutil

import pytest
import torch
import transformers
from torch.testing import assert_close
from transformers import AutoModelForMaskedLM, AutoTokenizer, BertForPreTraining

from causalbert.core.encoder.packing import pack
from causalbert.core.encoder.weights import stock_names
from causalbert.pretrain.start import starting_model
from support import hub_model, metrics, padded, plan_tiny, pretrain_tiny, weights_of, write_corpus


def stock_loss(stock, batch):
    return stock(**padded(batch), next_sentence_label=torch.tensor(batch.per_sequence["is_random"])).loss


def load_whole(folder, kind=BertForPreTraining):
    model, found = kind.from_pretrained(folder, output_loading_info=True)
    assert not any(found.values()), found
    assert model.get_output_embeddings().weight is model.get_input_embeddings().weight
    return model


def test_losses_and_every_gradient_equal_stock(root, checkpoint):
    plan = plan_tiny(root, **{"from": checkpoint}, max_length=128, batch_size=12)
    ours, stock, batch = starting_model(plan).eval(), load_whole(checkpoint), next(plan.batches.at_length(128))
    assert len(set(batch.lengths)) > 2
    loss, expected = ours(pack(batch))["loss"], stock_loss(stock, batch)
    assert_close(loss, expected, rtol=1e-5, atol=0)
    loss.backward()
    expected.backward()
    unchecked = dict(stock.named_parameters())
    for name, weight in ours.named_parameters():
        gradient = torch.cat([unchecked.pop(one).grad for one in stock_names(name, plan.config)])
        assert (weight.grad - gradient).norm() <= 1e-5 * gradient.norm(), name
    assert not unchecked


def test_a_run_makes_the_updates_of_a_plain_loop(root, checkpoint):
    changes = {"from": checkpoint, "name": "run", "dropout": 0, "steps": 10, "warmup_fraction": 0.2}
    changes |= {"max_grad_norm": 0.5, "weight_decay": 0.3}
    trained = load_whole(pretrain_tiny(root, **changes).path)

    stock, rows = load_whole(checkpoint), metrics(root, "run")
    is_exempt = {weight: "bias" in name or "LayerNorm" in name for name, weight in stock.named_parameters()}
    groups = [{"params": [weight], "weight_decay": 0 if exempt else 0.3} for weight, exempt in is_exempt.items()]
    optimizer = torch.optim.AdamW(groups, eps=1e-6)
    rates = [5e-4, 1e-3, *(1e-3 * left / 8 for left in range(8, 0, -1))]
    for (batch, _), rate, row in zip(
        plan_tiny(root, **changes).batches.after(0, None, steps=10), rates, rows, strict=True
    ):
        for group in optimizer.param_groups:
            group["lr"] = rate
        loss = stock_loss(stock, batch)
        loss.backward()
        norm = torch.nn.utils.clip_grad_norm_(stock.parameters(), 0.5)
        optimizer.step()
        optimizer.zero_grad()
        assert (row["loss"], row["grad_norm"], row["lr"]) == pytest.approx((loss.item(), norm.item(), rate), rel=1e-4)
    assert_close(trained.state_dict(), stock.state_dict(), atol=1e-5, rtol=0)


def test_held_out_figures_are_stocks(root):
    model = pretrain_tiny(root)
    stock, sums = load_whole(model.path), torch.zeros(6)
    for batch in plan_tiny(root).batches.held_out(20):
        inputs, is_random = padded(batch), torch.tensor(batch.per_sequence["is_random"])
        labels = inputs.pop("labels")
        out = stock(**inputs)
        tasks = ((out.prediction_logits[labels >= 0], labels[labels >= 0]), (out.seq_relationship_logits, is_random))
        for at, (logits, targets) in zip((0, 3), tasks, strict=True):
            loss = torch.nn.functional.cross_entropy(logits, targets, reduction="sum")
            sums[at : at + 3] += torch.tensor([loss.item(), (logits.argmax(-1) == targets).sum(), len(targets)])
    ours = [
        metrics(root, "web")[-1][f"held_out_{name}"]
        for name in ("mlm_loss", "mlm_accuracy", "nsp_loss", "nsp_accuracy")
    ]
    assert ours == pytest.approx([*(sums[:2] / sums[2]).tolist(), *(sums[3:5] / sums[5]).tolist()], rel=1e-5)


def test_every_checkpoint_is_a_stock_model_and_the_cards_snippet_runs(root, capsys):
    model = pretrain_tiny(root, save_every=3, dropout=0)
    for folder in (model.path, root / "runs" / "web" / "checkpoints" / "step-0000003"):
        assert load_whole(folder).config.vocab_size == len(AutoTokenizer.from_pretrained(folder))
    assert load_whole(model.path).config.hidden_dropout_prob == 0.1
    card = (model.path / "README.md").read_text()
    assert "trained on has 32 tokens" in card
    exec(card.split("```python")[1].split("```")[0].replace("PATH_OR_HUB_ID", str(model.path)), {})
    assert "token_str" in capsys.readouterr().out


def test_continuing_keeps_pooler_and_heads_and_records_its_lineage(root, checkpoint, capsys):
    child = pretrain_tiny(root, **{"from": checkpoint}, corpus="pairs", learning_rate=1e-12)
    assert "start fresh" not in capsys.readouterr().err
    assert_close(load_whole(child.path).state_dict(), load_whole(checkpoint).state_dict(), atol=1e-9, rtol=0)
    assert [run["name"] for run in child.counts["lineage"]] == ["web", "web+pairs"]
    assert child.counts["held_out_at_start"] == pytest.approx(child.counts["held_out"], rel=1e-5)
    assert child.counts["longest_trained"] == 64


def test_without_nsp_its_head_is_left_exactly_as_it_came(root, checkpoint):
    after = load_whole(pretrain_tiny(root, **{"from": checkpoint}, name="mlm", mlm_only=True).path).state_dict()
    unchanged = {name for name, weight in load_whole(checkpoint).state_dict().items() if weight.equal(after[name])}
    assert {name.rsplit(".", 1)[0] for name in unchanged if "key.bias" not in name} == {
        "bert.pooler.dense",
        "cls.seq_relationship",
    }
    assert "nsp_loss" not in metrics(root, "mlm")[0]


def test_added_tokens_grow_the_embeddings_the_bias_and_the_config(root, checkpoint, tmp_path):
    tokenizer = AutoTokenizer.from_pretrained(checkpoint)
    tokenizer.add_tokens(["hailstorm", "landslide"])
    tokenizer.save_pretrained(tmp_path / "wider")
    folder = pretrain_tiny(root, **{"from": checkpoint}, tokenizer=tmp_path / "wider").path
    model = load_whole(folder)
    sizes = (model.config.vocab_size, len(model.cls.predictions.bias), len(model.cls.predictions.decoder.weight))
    assert {*sizes, len(AutoTokenizer.from_pretrained(folder))} == {load_whole(checkpoint).config.vocab_size + 2}


def test_roberta_gets_a_fresh_nsp_head_that_survives_and_stays_a_stock_model(root, tmp_path, capsys):
    parent = tmp_path / "roberta"
    shape = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 16}
    stock = AutoModelForMaskedLM.from_config(
        transformers.AutoConfig.from_pretrained(hub_model("FacebookAI/roberta-base"), **shape)
    )
    stock.eval().save_pretrained(parent)
    shutil.copy(hub_model("FacebookAI/roberta-base") / "tokenizer.json", parent)

    write_corpus(root, "same", [["Rain fell.", "Roads closed."]] * 9, kind="pairs")
    plan = plan_tiny(root, **{"from": parent}, corpus="same")
    batch = next(plan.batches.at_length(32))
    expected = AutoTokenizer.from_pretrained(parent)("Rain fell.", "Roads closed.")["input_ids"]
    assert batch.per_token["labels"][: batch.lengths[0]].tolist() == expected
    inputs = {name: value for name, value in padded(batch, pad_id=1).items() if name != "token_type_ids"}
    assert_close(starting_model(plan).eval()(pack(batch))["mlm_loss"], stock(**inputs).loss)
    said = capsys.readouterr().err
    assert all(
        word in said for word in ("roberta.pooler.dense.weight", "cls.seq_relationship.weight", "one segment type")
    )

    child = pretrain_tiny(root, **{"from": parent}, name="child", steps=2)
    _, found = AutoModelForMaskedLM.from_pretrained(child.path, output_loading_info=True)
    assert not found["missing_keys"]
    assert all("pooler" in name for name in found["unexpected_keys"])
    capsys.readouterr()
    pretrain_tiny(root, **{"from": "child"}, steps=1)
    assert "start fresh" not in capsys.readouterr().err


def test_bert_base_starts_from_the_loss_that_stock_computes(root):
    folder = hub_model("google-bert/bert-base-uncased")
    plan = plan_tiny(root, **{"from": "google-bert/bert-base-uncased"}, corpus="pairs")
    batch = next(plan.batches.at_length(32))
    with torch.no_grad():
        expected = stock_loss(BertForPreTraining.from_pretrained(folder), batch)
        assert_close(starting_model(plan).eval()(pack(batch))["loss"], expected, rtol=1e-5, atol=0)
    assert plan.name == "bert-base-uncased+pairs"


def test_japanese_voicing_marks_survive_training_export_and_reload(tmp_path):
    write_corpus(
        tmp_path,
        "web",
        [["かぎが壊れた。", "ガスが漏れたのか。", f"バスが{number}台遅れた。"] for number in range(20)],
        language="ja",
    )
    tokenizer = AutoTokenizer.from_pretrained(pretrain_tiny(tmp_path, steps=2).path)
    assert tokenizer("が")["input_ids"] != tokenizer("か")["input_ids"]
    assert tokenizer.decode(tokenizer("かぎが壊れた。")["input_ids"], skip_special_tokens=True) == "かぎが壊れた。"
    assert len(weights_of(tmp_path, "web")["cls.predictions.bias"]) == len(tokenizer)
