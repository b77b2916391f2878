import json
import signal
import socket
import subprocess
import sys
import time

import pytest
import yaml

from causalbert.core.errors import SettingsError
from causalbert.launch.study import launcher
from causalbert.launch.study.launcher import Launcher
from causalbert.launch.study.settings import StudySettings
from studies import study, write_project
from support import ROOT, environment, run

CONFIGS = ROOT / "launch" / "configs"

# Each start is a fork, which spares it the imports, and dies just as it would have put a finished file in its place.
KILLER = """
import fnmatch, json, os, signal, sys
import causalbert.launch.study.running, torch._dynamo
from causalbert.launch.cli import main

for target in json.loads(sys.argv[1]):
    if not os.fork():
        def kill(event, arguments):
            if event == "os.rename" and fnmatch.fnmatch(str(arguments[1]), f"*/{target}"):
                os.kill(os.getpid(), signal.SIGKILL)
        sys.addaudithook(kill)
        main(sys.argv[2:])
        os._exit(0)
    assert os.waitstatus_to_exitcode(os.wait()[1]) == -signal.SIGKILL, target
main(sys.argv[2:])
"""
KILLED_BEFORE = [
    "cache/relations-*",
    "corpora/small.web",
    "tokenizers/small.tokenizer",
    "studies/small/made.json",
    "runs/small.web/checkpoints/step-0000004",
    "runs/small.causal/model",
    "runs/small.web+pair/checkpoints/step-0000004",
    "cache/trial-*",
    "classifiers/small.mine.web+pair.*",
    "classifiers/small.mine.causal.*+bk.*",
    "reports/small",
]


def test_a_study_that_is_killed_in_each_stage_gives_the_same_results(tmp_path):
    recipe = write_project(tmp_path)
    changes = [
        "pretraining.save-every=2",
        "finetuning.save-every=2",
        "finetuning.search=true",
        "finetuning.search-rates=[1e-4, 1e-3]",
        "finetuning.also=[{checkpoints: causal, background: causal}]",
    ]
    study(recipe, tmp_path / "straight", *changes)
    arguments = ["study", recipe, "--in-process", "--workspace", tmp_path / "killed", "--set", *changes]
    said = run([sys.executable, "-c", KILLER, json.dumps(KILLED_BEFORE), *map(str, arguments)])
    assert "Resuming small.web after step 2" in said
    assert "Resuming small.mine" in said
    straight, killed = (tmp_path / one / "reports" / "small" / "results.json" for one in ("straight", "killed"))
    assert killed.read_bytes() == straight.read_bytes()


def test_training_runs_on_the_two_processes_that_accelerate_is_told_and_stops_on_a_signal(tmp_path, monkeypatch, capfd):
    recipe, workspace, config = write_project(tmp_path), tmp_path / "workspace", tmp_path / "two.yaml"
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    config.write_text(yaml.safe_dump(yaml.safe_load((CONFIGS / "ddp.yaml").read_text()) | {"main_process_port": port}))
    changes = ["arms={web: {corpus: web, steps: 200, log-every: 1}}"]
    command = [sys.executable, "-m", "causalbert.launch", "study", recipe, "--accelerate-config", config]
    command += ["--workspace", workspace, "--set", *changes]
    log = workspace / "runs" / "small.web" / "metrics.jsonl"
    with subprocess.Popen(command, env=environment(), stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not (log.exists() and log.stat().st_size):
            time.sleep(0.02)
        process.send_signal(signal.SIGTERM)
        said = process.stderr.read()
    assert process.returncode == 130, said
    assert "2 processes on CPU" in said
    assert "Saved and stopped after step" in said
    assert "Traceback" not in said

    study(recipe, workspace, *changes, until="pretraining")
    assert "Resuming small.web" in capfd.readouterr().err
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", environment()["GLOO_SOCKET_IFNAME"])
    monkeypatch.setattr(launcher, "default_config_file", str(config))
    done = study(recipe, workspace, *changes, in_process=False)
    assert "steps. 2 processes on CPU" in capfd.readouterr().err
    assert len(done.report.results["rows"]) == 1


@pytest.mark.parametrize(
    ("more", "is_launched"), [("", False), ("mixed_precision: bf16", True), ("gpu_ids: '1'", True)]
)
def test_one_process_is_launched_only_where_its_configuration_says_more(tmp_path, more, is_launched):
    (tmp_path / "one.yaml").write_text((CONFIGS / "one-gpu.yaml").read_text() + more)
    found = Launcher.of(StudySettings(recipe="demo", accelerate_config=tmp_path / "one.yaml"))
    assert bool(found.config) == is_launched


def test_a_configuration_is_understood_as_the_launcher_will(tmp_path, monkeypatch):
    def launcher_for(text):
        (tmp_path / "it.yaml").write_text(text)
        return Launcher.of(StudySettings(recipe="demo", accelerate_config=tmp_path / "it.yaml"))

    assert launcher_for("distributed_type: NO\nmixed_precision: no") == Launcher()
    assert launcher_for("distributed_type: MULTI_CPU\nnum_processes: 4").processes == 1, "only mpirun starts more"
    with pytest.raises(SettingsError, match="`gpu_ids` in quotes"):
        launcher_for("distributed_type: NO\ngpu_ids: 1")
    monkeypatch.setitem(sys.modules, "deepspeed", None)
    with pytest.raises(SettingsError, match="pip install deepspeed"):
        launcher_for((CONFIGS / "zero2.yaml").read_text())


def test_a_configuration_that_cannot_serve_is_refused_before_any_work(tmp_path):
    recipe, workspace = write_project(tmp_path), tmp_path / "workspace"
    (tmp_path / "far.yaml").write_text((CONFIGS / "ddp.yaml").read_text().replace("machines: 1", "machines: 2"))
    refusals = {
        tmp_path / "no.yaml": "Cannot read",
        tmp_path / "far.yaml": "one machine",
        CONFIGS / "zero2.yaml": "Muon|not installed",
    }
    for config, message in refusals.items():
        with pytest.raises(SettingsError, match=message):
            study(recipe, workspace, "pretraining.recipe=fast", in_process=False, accelerate_config=config)
    assert not (workspace / "corpora").exists()
