import json
import random
import shutil

import pytest

from causalbert.finetune.critical_errors.features import ENTITY_TYPES
from causalbert.finetune.critical_errors.settings import TrainSettings
from causalbert.finetune.critical_errors.training import train_detector

WORDS = ["rain", "the", "water", "and", "of", "road", "in", "wind"]
QUICK = {"epochs": 1, "batch_size": 16, "learning_rate": 2e-3, "precision": "fp32"}


def made_up(count, seed, *, telling):
    """Every feature gives the label away. With `telling`, so does a word that the translation adds."""
    draw = random.Random(seed)
    for number in range(count):
        is_error, source = number % 4 == 0, " ".join(draw.choices(WORDS, k=7))
        starts = [0, *(at + 1 for at, character in enumerate(source) if character == " ")]
        entities = [[start, start + 2, name] for start, name in zip(starts, ENTITY_TYPES, strict=True)]
        yield {
            "id": f"{seed}-{number}",
            "source": source,
            "translation": f"because {source}" if is_error and telling else source,
            "scores": [int(is_error), int(is_error), draw.choice([0, 1, 3])],
            "source_toxicity": 0.9 if is_error else 0.1,
            "source_sentiment": 0.0,
            "translation_sentiment": -0.8 if is_error else 0.5,
            "source_entities": [],
            "translation_entities": entities if is_error else [],
        }


def write_task(folder, pairs, *, telling):
    for number, pair in enumerate(pairs):
        for seed, (part, count) in enumerate({"train": 96, "dev": 40}.items(), 2 * number):
            rows = made_up(count, seed, telling=telling)
            (folder / f"{pair}.{part}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return folder


@pytest.fixture(scope="session")
def task(tmp_path_factory):
    """In languages for which no feature model is a default, so that nothing is downloaded."""
    return write_task(tmp_path_factory.mktemp("task"), ["xx-yy", "xx-zz"], telling=True)


@pytest.fixture(scope="session")
def features_only(tmp_path_factory):
    return write_task(tmp_path_factory.mktemp("features-only"), ["xx-yy"], telling=False)


@pytest.fixture(scope="session")
def quick(checkpoint, task):
    return QUICK | {"checkpoint": checkpoint, "data": task}


@pytest.fixture
def train(quick, tmp_path):
    def train(name="it", **changes):
        return train_detector(TrainSettings(name=name, workspace=tmp_path, **quick | changes))

    return train


@pytest.fixture(scope="session")
def stock_classifier(checkpoint, tmp_path_factory):
    """Makes a tiny, random sequence classifier of any type with transformers. Returns the model and its folder."""

    def make(model_type, labels, **options):
        import torch
        from transformers import AutoConfig, AutoModelForSequenceClassification

        sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 32}
        options |= {"vocab_size": 601, "initializer_range": 0.3, "id2label": dict(enumerate(labels)), "pad_token_id": 0}
        torch.manual_seed(0)
        model = AutoModelForSequenceClassification.from_config(AutoConfig.for_model(model_type, **sizes, **options))
        model.save_pretrained(folder := tmp_path_factory.mktemp(model_type))
        for file in checkpoint.glob("tokenizer*"):
            shutil.copy(file, folder)
        return model.eval(), folder

    return make
