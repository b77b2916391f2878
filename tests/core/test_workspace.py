import json
import shutil

import pytest

from causalbert.core.artifacts import Artifact, Identity, Input
from causalbert.core.cards import escaped
from causalbert.core.contents import files_in
from causalbert.core.errors import ArtifactError, InputError, SettingsError
from causalbert.core.shards import shard_paths
from causalbert.core.staging import staged_folder
from causalbert.core.workspace import Workspace
from support import pretrain_tiny


def produce(root, text="one", name="thing", inputs=None, **options):
    def write(folder):
        (folder / "text").write_text(text)
        if text == "fails":
            raise InputError("no good")
        return {"letters": len(text)}

    return Workspace(root).produce(name, Identity("corpus", {"text": text}, inputs or {}), write, **options)


def test_the_same_command_reuses_its_artifact(tmp_path):
    (produce(tmp_path).path / "text").write_text("touched")
    assert (produce(tmp_path, overwrite=True).path / "text").read_text() == "touched"


def test_another_fingerprint_is_refused_with_the_difference(tmp_path):
    produce(tmp_path, inputs={"source": Input("old.txt", "aa")})
    with pytest.raises(ArtifactError, match=r"text: was 'one', now 'two'\n  source: was old.txt \(aa\), now new.txt"):
        produce(tmp_path, "two", inputs={"source": Input("new.txt", "bb")})
    assert (produce(tmp_path, "two", overwrite=True).path / "text").read_text() == "two"


def test_a_failed_overwrite_keeps_the_old_artifact_and_leaves_nothing_else(tmp_path):
    folder = produce(tmp_path).path
    with pytest.raises(InputError):
        produce(tmp_path, "fails", overwrite=True)
    assert list(folder.parent.iterdir()) == [folder]
    assert (folder / "text").read_text() == "one"


def test_nothing_overwrites_its_own_input(tmp_path):
    first = produce(tmp_path)
    with pytest.raises(ArtifactError, match="own input"):
        produce(tmp_path, "two", inputs={"parent": first.as_input()}, overwrite=True)


def test_overwrite_removes_only_what_we_made(tmp_path):
    theirs = tmp_path / "corpora" / "thing" / "notes.txt"
    theirs.parent.mkdir(parents=True)
    theirs.write_text("mine")
    with pytest.raises(ArtifactError, match="did not make it"):
        produce(tmp_path, overwrite=True)
    assert theirs.read_text() == "mine"


def test_files_and_links_added_to_an_artifact_outlive_it(tmp_path):
    folder, elsewhere = produce(tmp_path).path, tmp_path / "elsewhere"
    for path in (folder / "notes.txt", folder / "plots" / "a.png", elsewhere / "big"):
        path.parent.mkdir(exist_ok=True)
        path.write_text("mine")
    (folder / "link").symlink_to(elsewhere)
    (folder / "broken").symlink_to(tmp_path / "gone")
    for text in ("two", "three"):
        produce(tmp_path, text, overwrite=True)
        assert files_in(folder) == ["broken", "link", "manifest.json", "notes.txt", "plots/a.png", "text"]
        assert (folder / "text").read_text() == text and (folder / "link" / "big").read_text() == "mine"


def test_nothing_is_removed_that_no_manifest_lists(tmp_path):
    folder = produce(tmp_path).path
    (folder / "metrics.jsonl").write_text("mine")
    manifest = json.loads((produce(tmp_path, "two", overwrite=True).path / "manifest.json").read_text())
    del manifest["files"]
    (folder / "manifest.json").write_text(json.dumps(manifest))
    produce(tmp_path, "three", overwrite=True)
    assert [(folder / name).read_text() for name in ("text", "kept/text", "kept/metrics.jsonl")] == [
        "three",
        "two",
        "mine",
    ]


def test_a_new_run_keeps_the_notes_and_nothing_of_the_old_one(root):
    folder = pretrain_tiny(root, steps=2, save_every=1).path.parent
    (folder / "model" / "notes.txt").write_text("mine")
    shutil.copytree(folder / "model", folder / "best")
    copied = [f"best/{name}" for name in files_in(folder / "best")]
    with staged_folder(folder):
        pass
    assert files_in(folder) == [*copied, "kept/model/notes.txt"]


def test_a_link_to_an_artifact_is_replaced_and_one_to_an_empty_folder_is_filled(tmp_path):
    theirs, link = produce(tmp_path / "theirs").path, tmp_path / "corpora" / "thing"
    link.parent.mkdir()
    link.symlink_to(theirs)
    for text in ("two", "three"):
        produce(tmp_path, text, overwrite=True)
    assert (theirs / "text").read_text() == "one" and list(link.parent.iterdir()) == [link]
    (tmp_path / "disk").mkdir()
    link.with_name("big").symlink_to(tmp_path / "disk")
    produce(tmp_path, name="big")
    assert (tmp_path / "disk" / "text").read_text() == "one"


def test_text_in_a_card_stays_text():
    assert escaped("<b>|\x1b[2J\u202e\udcff\n#") == r"\<b\>\|\\x1b\[2J\\u202e\\udcff \#"


@pytest.mark.parametrize("name", ["../out", "/tmp/out", "a/b", "..", ".hidden", "", "a\n"])
def test_a_name_cannot_leave_its_folder(name, tmp_path):
    with pytest.raises(SettingsError, match="cannot name"):
        produce(tmp_path, name=name)


def test_a_missing_artifact_lists_those_that_exist(tmp_path):
    produce(tmp_path)
    with pytest.raises(ArtifactError, match=r"has: thing.\nTo make it: causalbert corpus build other"):
        Workspace(tmp_path).open("corpus", "other")


def test_a_later_format_is_refused(tmp_path):
    manifest = produce(tmp_path).path / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format_version": 99}))
    with pytest.raises(ArtifactError, match="format 99"):
        Artifact.read(manifest.parent)


def test_a_lost_shard_is_noticed(root):
    corpus = Workspace(root).open("corpus", "web")
    shard_paths(corpus)[0].unlink()
    with pytest.raises(ArtifactError, match="holds 0 documents"):
        shard_paths(corpus)
