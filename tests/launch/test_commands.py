import json
import os
import pty
import re
import subprocess
import sys
from contextlib import suppress
from pkgutil import resolve_name

import pytest

from causalbert.launch.cli import COMMANDS, main
from support import SAMPLE, environment, launch_command, run


def modules_loaded_by(*arguments):
    script = "import sys\nfrom causalbert.launch.cli import main\ntry: main()\nfinally: print(*sys.modules)"
    return set(run([sys.executable, "-c", script, *map(str, arguments)]).split())


@pytest.mark.parametrize("name", COMMANDS)
def test_help_documents_every_setting_and_loads_nothing_heavy(name):
    settings = resolve_name(f"causalbert.{COMMANDS[name].settings}")
    assert all(field.description for field in settings.model_fields.values())
    assert resolve_name(f"causalbert.{COMMANDS[name].function}").__doc__
    loaded = modules_loaded_by(*name.split(), "--help")
    assert "--workspace" in loaded
    assert not loaded & {"torch", "numpy", "pyarrow", "datatrove", "transformers"}


def test_corpus_commands_load_no_torch_and_training_loads_no_corpus_library(tmp_path):
    build = ["corpus", "build", "causal", "--source", SAMPLE / "web.jsonl", "--workers", 1, "--workspace", tmp_path]
    assert "torch" not in modules_loaded_by(*build)
    train = ["pretrain", "--corpus", "causal", "--size", "tiny", "--steps", 1, "--workspace", tmp_path]
    assert not modules_loaded_by(*train) & {"datatrove", "sentencex", "transformers"}


def test_a_mistake_ends_in_a_message_and_exit_code_2(root, capsys):
    """The workspace has corpora of its own, so `causal` must not mean the sample."""
    with pytest.raises(SystemExit, match="2"):
        main(["pretrain", "--corpus", "causal", "--workspace", str(root)])
    assert capsys.readouterr().err.startswith("error: There is no corpus 'causal'")
    assert not (root / "sample").exists()
    with pytest.raises(SystemExit, match="2"):
        main(["corpus", "biuld"])
    assert "corpus build" in capsys.readouterr().err


def test_without_a_corpus_the_run_script_trains_on_the_sample_and_draws_its_bar(tmp_path):
    ours, theirs = pty.openpty()
    command = launch_command([], "pretrain/run.py", "--corpus", "causal", "--minutes", 0.03)
    with subprocess.Popen(
        command, cwd=tmp_path, env=environment(TERM="xterm"), stdout=theirs, stderr=theirs
    ) as process:
        os.close(theirs)
        said = b""
        with suppress(OSError), os.fdopen(ours, "rb", buffering=0) as terminal:
            while chunk := terminal.read(4096):
                said += chunk
    assert process.returncode == 0
    assert re.search(r"bundled sample.*━[^\n]*tokens/s[^\n]*\d:\d\d:\d\d", said.decode(), re.DOTALL)
    assert [path.name for path in (tmp_path / "workspace").iterdir()] == ["sample"]
    assert (
        "mechanics only" in (tmp_path / "workspace" / "sample" / "runs" / "causal" / "model" / "README.md").read_text()
    )


def test_the_demo_compares_five_arms_offline(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    done = subprocess.run(
        [sys.executable, "-m", "causalbert.launch", "demo"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert "nanobind" not in done.stderr, "Triton warned at the exit"
    assert all(part in done.stdout for part in ("web+pair", "Average precision", "model-written", "mechanics only"))
    assert (tmp_path / done.stdout.split()[-1]).read_text().lower().startswith("<!doctype html>")
    sample = tmp_path / "workspace" / "sample" / "demo"
    results = json.loads((sample / "reports" / "demo" / "results.json").read_text())
    assert [row["checkpoint"] for row in results["rows"]] == ["wiki", "web", "causal", "web+web", "web+pair"]
    assert results["sample"]
    assert all(row["average_precision"] > 0.6 for row in results["rows"]), "chance is 0.41"
    assert len({path.read_bytes() for path in sample.glob("runs/*/model/tokenizer.json")}) == 1
    # The README's next command works on the sample too.
    main(["pretrain", "--corpus", "causal", "--steps", "1", "--workspace", str(tmp_path / "workspace")])
    assert len(list(tmp_path.rglob("runs/*causal/model"))) == 2
