"""`causalbert push`, and the use of what it pushed, with the real client and a hub on the loopback interface."""

import io
import json
import pickle
import re
import shutil
import socket

import pyarrow.parquet as pq
import pytest

from causalbert.core.errors import ArtifactError
from causalbert.launch.cli import main
from causalbert.launch.local_paths import FolderAliases, without_paths
from support import SAMPLE, flags, sample_documents, write_corpus

TINY = flags(steps=2, batch_size=4, max_length=48, eval_size=4, precision="fp32")
TUNING = flags(data=SAMPLE / "candidates", method="vanilla", epochs=1, batch_size=200, precision="fp32")
COMMANDS = """
import json, sys
from causalbert.launch.cli import main
for words in json.loads(sys.argv[1]):
    main(words)
"""
WITHOUT_TORCH = COMMANDS + "assert 'torch' not in sys.modules"

EVERYWHERE = {".gitattributes", "README.md", "causalbert-push.json", "manifest.json"}
TOKENIZER = {*EVERYWHERE, "tokenizer.json", "tokenizer_config.json"}
MODEL = {*TOKENIZER, "config.json", "model.safetensors"}
SHARED = {
    "models/me/bert": MODEL,
    "models/me/early": MODEL,
    "models/me/judge": {*TOKENIZER, "classifier.json", "model.safetensors", "metrics.json"},
    "models/me/words": TOKENIZER,
    "datasets/me/text": {*EVERYWHERE, "shard-000000.parquet"},
}


def words(root, *command):
    return [str(word) for word in (*command, "--workspace", root)]


def succeed(hub, *commands, program=COMMANDS, **variables):
    done = hub.python("-c", program, json.dumps(commands), **variables)
    assert done.returncode == 0, done.stderr[-4000:]
    return done.stdout + done.stderr


def refused(hub, command, **variables):
    done = hub.python("-c", COMMANDS, json.dumps([command]), **variables)
    assert done.returncode == 2 and "Traceback" not in done.stderr, done.stderr[-4000:]
    return done.stderr


def push(root, artifact, repo, *more):
    return words(root, "push", artifact, "--repo", repo, *more)


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """A corpus and a run that are both called web, a tokenizer and a classifier, among files that must stay here."""
    root, source = tmp_path_factory.mktemp("secret-workspace"), tmp_path_factory.mktemp("secret-source") / "pages.jsonl"
    pages = [
        {"text": " ".join(sentences), "id": f"{source}:{number}", "source": str(source), "url": source.as_uri()}
        for number, sentences in enumerate(sample_documents()[:40])
    ]
    source.write_text("\n".join([*map(json.dumps, pages), "{cut off"]))
    other = tmp_path_factory.mktemp("secret-third") / "page.jsonl"
    other.write_text(json.dumps({"text": " ".join(sample_documents()[40])}))
    main(words(root, "corpus", "build", "web", "--source", source, other, "--skip-damaged", "--workers", 1))
    main(words(root, "pretrain", "--corpus", "web", "--size", "tiny", "--save-every", 1, *TINY))
    main(words(root, "finetune", "judge", "--checkpoint", "web", *TUNING, "--columns", "text=text"))
    for folder in ("corpora/web", "runs/web/model", "tokenizers/default-en", "classifiers/judge"):
        (root / folder / "notes.txt").write_text("secret")
    return root


@pytest.fixture(scope="module")
def pushed(hub, root):
    return succeed(
        hub,
        push(root, "web", "me/bert"),
        push(root, root / "runs/web/checkpoints/step-0000001", "me/early"),
        push(root, "judge", "me/judge"),
        push(root, "default-en", "me/words"),
        push(root, "web", "me/text", "--kind", "corpus"),
        program=WITHOUT_TORCH,
    )


@pytest.mark.parametrize("name", SHARED)
def test_only_listed_files_go_up_in_private_without_paths_or_tokens(hub, pushed, name):
    repo = hub.repos[name]
    assert repo.private and not repo.public_commits
    assert set(repo.files) == SHARED[name]
    for file, content in repo.files.items():
        if file.endswith(".parquet"):
            content = str(pq.read_table(io.BytesIO(content)).to_pylist()).encode()
        assert not re.search(rb"secret-|text=text|hf_madeUp|PATH_OR_HUB_ID", content), file


def test_paths_are_hidden_in_the_copy_alone(hub, root, pushed):
    here = pq.read_table(root / "corpora/web/shard-000000.parquet")
    there = pq.read_table(io.BytesIO(hub.repos["datasets/me/text"].files["shard-000000.parquet"]))
    assert "secret-source" in here["source"][0].as_py()
    assert "pages.jsonl, line 41" in (root / "corpora/web/manifest.json").read_text()
    assert b"line 41" not in hub.repos["datasets/me/text"].files["manifest.json"]
    assert there["id"][1].as_py() == "folder-1/pages.jsonl:1"
    assert there.drop_columns(["id", "source", "url"]) == here.drop_columns(["id", "source", "url"])


def test_each_cards_snippet_runs(hub, pushed):
    cards = [hub.repos[name].files["README.md"].decode() for name in SHARED]
    snippets = [re.search(r"```python\n(.*?)```", card, re.DOTALL)[1] for card in cards]
    done = hub.python("-c", "\n".join(snippets))
    assert done.returncode == 0, done.stderr[-4000:]
    filled, _, predicted, encoded, sentences = done.stdout.splitlines()
    assert "token_str" in filled and "probability" in predicted and "token_type_ids" in encoded
    assert sample_documents()[0][0] in sentences


def test_hub_ids_give_the_results_of_the_local_artifacts(hub, root, pushed, tmp_path):
    def study(workspace, corpus, tokenizer, model, classifier):
        predictions = workspace / "predictions.jsonl"
        commands = [
            ["pretrain", *flags(name="new", corpus=corpus, tokenizer=tokenizer, size="tiny"), *TINY],
            ["pretrain", *flags(name="child", corpus=corpus), "--from", model, *TINY],
            ["finetune", "tuned", "--checkpoint", model, *TUNING],
            ["predict", SAMPLE / "candidates/dev.jsonl", *flags(classifier=classifier, output=predictions)],
            ["tokenizer", "train", "again", "--corpus", corpus],
            ["corpus", "build", "wiki", *flags(source=SAMPLE / "web.jsonl", match=corpus, exclude=corpus, workers=1)],
            ["corpus", "export", corpus, "--output", workspace / "corpus.txt"],
            ["corpus", "show", corpus, "--examples", 0],
        ]
        return [words(workspace, *command) for command in commands]

    local = [root / folder for folder in ("corpora/web", "tokenizers/default-en", "runs/web", "classifiers/judge")]
    succeed(hub, *study(tmp_path / "a", *local), *study(tmp_path / "b", "me/text", "me/words", "me/bert", "me/judge"))
    for result in (
        "runs/new/model/model.safetensors",
        "runs/child/model/model.safetensors",
        "classifiers/tuned/model.safetensors",
        "predictions.jsonl",
        "tokenizers/again/tokenizer.json",
        "corpora/wiki/shard-000000.parquet",
        "corpus.txt",
    ):
        assert (tmp_path / "a" / result).read_bytes() == (tmp_path / "b" / result).read_bytes(), result


def test_files_changed_under_the_same_manifest_are_another_input(hub, pushed):
    model = hub.create("models/me/edited", hub.repos["models/me/bert"].files)
    corpus = hub.create("datasets/me/edited", hub.repos["datasets/me/text"].files)
    program = """
import pathlib, sys
from causalbert.core.workspace import Workspace
workspace = Workspace(pathlib.Path("nothing"))
print(workspace.find("model", sys.argv[1]).fingerprint, workspace.open("corpus", sys.argv[2]).fingerprint)
"""

    def fingerprints(*references, **variables):
        done = hub.python("-c", program, *references, **variables)
        assert done.returncode == 0, done.stderr[-4000:]
        return set(done.stdout.split())

    before, pinned = fingerprints("me/edited", "me/edited"), [f"me/edited@{repo.head}" for repo in (model, corpus)]
    model.commit({"model.safetensors": hub.repos["models/me/early"].files["model.safetensors"]})
    corpus.commit({"shard-000000.parquet": b"other text"})
    after = fingerprints("me/edited", "me/edited")
    assert not before & after
    assert fingerprints(*pinned) == before
    assert fingerprints("me/edited", "me/edited", HF_HUB_OFFLINE="1") == after


def test_only_data_is_downloaded(hub):
    data = {"config.json": b"{}", "vocab.txt": b"a", "bpe.codes": b"a b", "model.safetensors": b"weights"}
    hub.create("models/me/mixed", data | {"pytorch_model.bin": pickle.dumps({}), "code.py": b"", "old/a.json": b""})
    program = (
        "from causalbert.core import hub; print(*(one.name for one in hub.download('model', 'me/mixed').iterdir()))"
    )
    assert set(hub.python("-c", program).stdout.split()) == set(data)


def test_visibility_follows_the_flag_and_changes_at_the_safe_moment(hub, root):
    repo = hub.create("models/me/open", {}, private=False)
    assert "was public, and is now private" in succeed(hub, push(root, "default-en", "me/open"))
    assert repo.private and "tokenizer.json" in repo.files and repo.head not in repo.public_commits
    succeed(hub, push(root, "default-en", "me/open", "--public"), push(root, "default-en", "me/new", "--public"))
    assert not repo.private and not hub.repos["models/me/new"].private


def test_a_history_that_names_annotators_is_not_made_public(hub, root, tmp_path):
    named = shutil.copytree(root / "classifiers/judge", tmp_path / "named") / "classifier.json"
    named.write_text(json.dumps(json.loads(named.read_text()) | {"annotators": {"Ann": 1.0}}))
    succeed(hub, push(root, named.parent, "me/named"), push(root, "judge", "me/named"))
    assert "names the annotators" in refused(hub, push(root, "judge", "me/named", "--public"))
    assert hub.repos["models/me/named"].private


def test_a_push_removes_our_stale_files_and_keeps_everyone_elses(hub, tmp_path):
    corpus = write_corpus(tmp_path, "old", sample_documents()[:3]).path
    (corpus / "00000.parquet").rename(corpus / "old.parquet")
    write_corpus(tmp_path, "new", sample_documents()[:2])
    repo = hub.create("datasets/me/kept", {"LICENSE.txt": b"mine"})
    succeed(hub, push(tmp_path, "old", "me/kept"))
    assert "old.parquet" in repo.files
    repo.commit({"README.md": b"edited"})
    assert "README.md was written or edited there" in succeed(hub, push(tmp_path, "new", "me/kept"))
    assert set(repo.files) == {*EVERYWHERE, "00000.parquet", "LICENSE.txt"} and repo.files["README.md"] == b"edited"

    repo.commit({"00000.parquet": b"edited"})
    assert "holds 00000.parquet" in refused(hub, push(tmp_path, "new", "me/kept"))
    succeed(hub, push(tmp_path, "new", "me/kept", "--overwrite"))
    assert b"edited" not in repo.files.values() and repo.files["LICENSE.txt"] == b"mine"


def test_foreign_files_that_would_be_read_with_ours_stop_the_push(hub, root):
    repo = hub.create("models/me/theirs", {"vocab.txt": b"theirs"}, private=False)
    assert "would be read as part of the model" in refused(hub, push(root, "web", "me/theirs", "--overwrite"))
    assert len(repo.commits) == 1 and not repo.private


def test_a_tokenizer_does_not_replace_a_model_unasked(hub, root, pushed):
    repo = hub.create("models/me/both", hub.repos["models/me/bert"].files)
    assert "holds a model" in refused(hub, push(root, "default-en", "me/both"))
    succeed(hub, push(root, "default-en", "me/both", "--overwrite"))
    assert set(repo.files) == TOKENIZER


def test_a_shared_name_means_the_model_and_says_so(pushed):
    assert "web names a model and a corpus. Taking the model. For the corpus, add --kind corpus." in pushed


@pytest.fixture
def flawed(root, tmp_path):
    shutil.copytree(root / "runs/web", tmp_path / "runs/unfinished", ignore=shutil.ignore_patterns("model"))
    shutil.copytree(root / "runs/web/model", tmp_path / "bare", ignore=shutil.ignore_patterns("*.safetensors"))
    for folder in ("runs/web", "corpora/web", "classifiers/judge"):
        shutil.copytree(root / folder, tmp_path / folder)
    shutil.copytree(root / "runs/web", tmp_path / "runs/judge")
    return tmp_path


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["web", "me/no", "--public"], "Say which to push: --kind model|corpus."),
        (["judge", "me/no"], "Say which to push: --kind model|classifier."),
        (["web", "no-owner"], "Write USER/NAME"),
        (["wbe", "me/no"], "corpus: web"),
        (["unfinished", "me/no"], "has not finished"),
        (["{}/bare", "me/no"], "it has no model.safetensors"),
        (["{}/corpora", "me/no"], "causalbert did not make it"),
        (["{}/corpora/web", "me/no", "--kind", "model"], "is a corpus, and a model is needed"),
    ],
)
def test_mistakes_are_named_before_the_hub_is_touched(hub, flawed, arguments, message):
    assert message in refused(hub, push(flawed, *(word.format(flawed) for word in arguments)))
    assert not any(name.endswith("/no") for name in hub.repos)


def test_failures_of_the_hub_name_the_way_out(hub, root, pushed, monkeypatch):
    upload, show = push(root, "web", "me/failing"), words(root, "corpus", "show", "me/missing")
    assert "hf auth login" in refused(hub, upload, HF_TOKEN="")
    assert "may not write to me/failing" in refused(hub, upload, HF_TOKEN="hf_expired")
    assert "Check the owner's name" in refused(hub, push(root, "web", "other/bert"))
    assert "The hub shows no dataset me/missing" in refused(hub, show)
    assert "has no revision me/text@v9" in refused(hub, words(root, "corpus", "show", "me/text@v9"))
    assert "HF_HUB_OFFLINE" in refused(hub, show, HF_HUB_OFFLINE="1")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        for command in (upload, show):
            assert "cannot be reached" in refused(hub, command, HF_ENDPOINT=f"http://127.0.0.1:{deaf.getsockname()[1]}")
    monkeypatch.setattr(hub, "is_full", True)
    assert "storage limit" in refused(hub, upload)
    assert set(hub.repos["models/me/failing"].files) == {".gitattributes"}


@pytest.mark.parametrize(
    ("label", "shared"),
    [
        ("/home/me/a.txt:7#2", "folder-1/a.txt:7#2"),
        ("~/notes/today", "folder-1/today"),
        ("file:///home/me/a.html", "folder-1/a.html"),
        ("C:\\Users\\me\\a.txt", "folder-1/a.txt"),
        ("me/crawl/a.jsonl.gz and 2 more", "folder-1/a.jsonl.gz and 2 more"),
        ("me/AA/wiki_00:3", "folder-1/wiki_00:3"),
        ("usr/me/wiki_00", "folder-1/wiki_00"),
        ("https://example.org/a/b.html", None),
        ("wikimedia/wikipedia/20231101.en/train/0:12", None),
        ("sample/web/weather", None),
        ("a.txt:7", None),
    ],
)
def test_labels_lose_their_folders(label, shared):
    assert FolderAliases().in_label(label) == (shared or label)


def test_labels_that_differed_still_differ():
    labels = list(map(FolderAliases().in_label, ["/a/x.txt:1", "/b/x.txt:1", "/a/x.txt:2"]))
    assert labels == ["folder-1/x.txt:1", "folder-2/x.txt:1", "folder-1/x.txt:2"]


def test_a_note_of_origin_is_dropped_and_a_path_that_matters_is_refused(tmp_path):
    file, kept = tmp_path / "tokenizer_config.json", {"sep_token": "</s>", "name": "me/bert"}
    file.write_text(json.dumps(kept | {"name_or_path": "/home/me/bert", "vocab_file": "/home/me/vocab.txt"}))
    assert without_paths(file) == kept
    file.write_text(json.dumps({"mecab_kwargs": {"mecab_option": "-d /home/me/dictionary"}}))
    with pytest.raises(ArtifactError, match="mecab_option"):
        without_paths(file)
