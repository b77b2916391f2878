"""The same build on every executor, and after every kind of interruption, gives the same bytes."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from causalbert.core.errors import InputError
from causalbert.corpus_builders.engine import Job
from causalbert.corpus_builders.settings import EngineSettings

CLI = [sys.executable, "-c", "from causalbert.launch.cli import main; main()"]

# Stands in for Slurm by running the generated script once for each index of its array.
SBATCH = """#!/bin/bash
set -e
script="${@: -1}"
cp "$script" "$(dirname "$0")/last.slurm"
for index in $(seq 0 "$(sed -n 's/^#SBATCH --array=0-\\([0-9]*\\).*/\\1/p' "$script")"); do
    SLURM_ARRAY_TASK_ID=$index SLURM_NODELIST=localhost RUN_OFFSET=0 bash "$script" >&2
done
echo Submitted batch job 1
"""

# Even without dashboard and usage statistics, Ray asks cloud metadata services where it runs, unless this file says.
RAY_CLUSTER_FILE = "ray_bootstrap_config.yaml"
ON_RAY = """import ray
from causalbert.launch.cli import main
ray.init(address="local", num_cpus=2, include_dashboard=False, object_store_memory=80_000_000)
main()
"""


def shards(folder):
    found = {path.name: path.read_bytes() for path in folder.glob("*.parquet")}
    assert found
    return found


@pytest.fixture
def two_files(make_pages, write_source):
    """Large enough to be shared among workers."""
    pages = make_pages(2600)
    return [str(write_source(pages[half::2], f"{half}.jsonl")) for half in (0, 1)]


@pytest.mark.usefixtures("small_chunks")
@pytest.mark.parametrize("kind", ["web", "causal"])
def test_any_number_of_workers(build, make_pages, write_source, tmp_path, kind):
    pages = make_pages(300)
    source = write_source(pages + pages[:30])
    one, three = (
        build(kind, source, workers=workers, workspace=tmp_path / str(workers), dedup="near", max_sentences=900)
        for workers in (1, 3)
    )
    assert len(shards(one.path)) > 1
    assert shards(one.path) == shards(three.path)
    assert (one.counts, one.fingerprint) == (three.counts, three.fingerprint)


def test_a_workers_error_reaches_the_user(build, two_files):
    with Path(two_files[1]).open("a") as file:
        file.write("oops\n")
    with pytest.raises(InputError, match=r"1\.jsonl, line 1301"):
        build("web", two_files, workers=2)


def test_a_killed_worker_is_noticed_and_its_work_resumed(tmp_path):
    job = Job(EngineSettings(), 2, tmp_path)
    with pytest.raises(ChildProcessError, match="Repeat the command to resume"):
        job.map("Step", signal.raise_signal, [signal.SIGWINCH] * 7 + [signal.SIGKILL])
    results = list(job.map("Step", str, range(8)))
    assert None in results and results[-1] == "7"


def test_a_killed_build_resumes_inside_a_file(build, make_pages, write_source, tmp_path):
    source = write_source(make_pages(12_000))
    workspace = tmp_path / "killed"
    options = ["corpus", "build", "web", "--source", source, "--workspace", workspace, "--workers", "2"]
    with subprocess.Popen([*CLI, *options], stderr=subprocess.PIPE) as process:
        while not (reports := list(workspace.glob("cache/.pages-*/scratch/*.report"))) and process.poll() is None:
            time.sleep(0.002)
        process.kill()
        process.communicate(timeout=30)  # Returns once the workers, who share the pipe, have gone too.
    assert not list(workspace.glob("cache/pages-*")) and not (workspace / "corpora/web").exists()
    finished = reports[0].parents[1] / f"{reports[0].stem}.parquet"
    written = finished.stat().st_mtime_ns

    resumed = build("web", source, workspace=workspace)
    assert next(workspace.glob(f"cache/pages-*/{finished.name}")).stat().st_mtime_ns == written
    straight = build("web", source)
    assert (shards(resumed.path), resumed.counts) == (shards(straight.path), straight.counts)
    assert sorted(path.name for path in resumed.path.iterdir()) == ["manifest.json", *sorted(shards(straight.path))]


def test_slurm_script_runs_and_keeps_paths_as_text(build, two_files, tmp_path, monkeypatch):
    (tools := tmp_path / "bin").mkdir()
    for name, script in {"sbatch": SBATCH, "scontrol": "#!/bin/sh\necho localhost\n"}.items():
        (tools / name).write_text(script)
        (tools / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tools}{os.pathsep}{os.environ['PATH']}")
    workspace = tmp_path / "Ann's $HOME; 100%"
    corpus = build(
        "web", two_files, workspace=workspace, executor="slurm", workers=2, slurm=["partition=cpu", "time=30"]
    )
    assert shards(corpus.path) == shards(build("web", two_files).path)
    directives = [line.removeprefix("#SBATCH ") for line in (tools / "last.slurm").read_text().splitlines()]
    assert {"--partition=cpu", "--time=30", "--array=0-2%2", "--wait", "--mem-per-cpu=2G"} <= set(directives)
    assert any(line.startswith(f'--output="{workspace}%/cache/') for line in directives)


def test_ray_on_loopback(build, two_files, tmp_path):
    pytest.importorskip("ray")
    (tmp_path / RAY_CLUSTER_FILE).write_text("max_workers: 0\n")
    environment = os.environ | {
        "HOME": str(tmp_path),
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # On every system, this keeps Ray to the loopback address.
    }
    options = ["corpus", "build", "web", "--source", *two_files, "--workspace", tmp_path / "ray", "--executor", "ray"]
    subprocess.run([sys.executable, "-c", ON_RAY, *options, "--workers", "2"], env=environment, check=True, timeout=240)
    assert shards(tmp_path / "ray/corpora/web") == shards(build("web", two_files).path)
