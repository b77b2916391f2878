import gc
import os

# Tests run side by side, and a bit-for-bit comparison needs the CPU and the same threads in every process.
os.environ["OMP_NUM_THREADS"] = "1"
os.environ["CUDA_VISIBLE_DEVICES"] = ""

import shutil

import pytest

from causalbert.tokenizer.settings import TokenizerSettings
from causalbert.tokenizer.training import train_tokenizer
from support import ROOT, sample_documents, write_corpus


def pytest_collection_finish():
    """Spares the garbage collector all that the test files imported."""
    gc.freeze()


def pytest_sessionfinish():
    """Triton warns at the exit of whatever stays frozen."""
    gc.unfreeze()


@pytest.fixture(scope="session")
def prepared(tmp_path_factory):
    """A workspace with the corpora `web` and `pairs`, and the default tokenizer. Tests must not change it."""
    root = tmp_path_factory.mktemp("prepared")
    documents = sample_documents()
    write_corpus(root, "web", documents)
    write_corpus(root, "pairs", [one[at : at + 2] for one in documents for at in (0, 2, 4)], kind="pairs")
    # An odd size, so that two processes can't shard the weights evenly.
    train_tokenizer(TokenizerSettings(name="default-en", corpus="web", vocab_size=601, workspace=root))
    return root


@pytest.fixture
def root(prepared, tmp_path):
    """A copy of `prepared` for one test."""
    return shutil.copytree(prepared, tmp_path / "workspace")


@pytest.fixture(scope="session")
def checkpoint(prepared, tmp_path_factory):
    """The folder of a tiny, briefly pre-trained model."""
    from causalbert.pretrain.settings import PretrainSettings
    from causalbert.pretrain.training import pretrain

    root = shutil.copytree(prepared, tmp_path_factory.mktemp("pretrained") / "workspace")
    settings = {"size": "tiny", "steps": 30, "batch_size": 8, "max_length": 64, "learning_rate": 1e-3}
    return pretrain(PretrainSettings(corpus="web", workspace=root, **settings)).path


@pytest.fixture(scope="session")
def shared_data():
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the public data in ../shared")
    return folder
