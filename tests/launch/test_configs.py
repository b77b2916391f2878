"""Every shipped launcher file is run: on CPU processes, and the Slurm script with stand-ins for Slurm's programs."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
import time

import pytest
import yaml

from support import ROOT, environment, flags, launch_command, metrics, run, sample_documents, write_corpus

CONFIGS = ROOT / "launch" / "configs"
SETUPS = {
    "one-gpu.yaml": "1 process on CPU, PyTorch",
    "ddp.yaml": "2 processes on CPU, DDP",
    "zero1.yaml": "2 processes on CPU, DeepSpeed ZeRO-1",
    "zero2.yaml": "2 processes on CPU, DeepSpeed ZeRO-2",
    "zero3.yaml": "2 processes on CPU, DeepSpeed ZeRO-3",
    "zero3-offload.yaml": "2 processes on CPU, DeepSpeed ZeRO-3",
}

# As srun does, it starts the tasks and exits with their highest status, which is 128 plus the signal for a killed one.
SRUN = """
import itertools, os, pathlib, subprocess, sys
command = list(itertools.dropwhile(lambda word: word.startswith("--"), sys.argv[1:]))
places = [{"SLURM_PROCID": rank, "SLURM_LOCALID": rank} for rank in "01"]
tasks = [subprocess.Popen(command, env=os.environ | place) for place in places]
pathlib.Path("tasks").write_text(" ".join(str(task.pid) for task in tasks))
sys.exit(max(status if (status := task.wait()) >= 0 else 128 - status for task in tasks))
"""
SCONTROL = """
import pathlib, sys
if sys.argv[1:] == ["show", "hostnames", "node[1-2]"]:
    print("127.0.0.1\\nsecond-node")
else:
    pathlib.Path("scontrol-call").write_text(" ".join(sys.argv[1:]))
"""
RECORDING_RANK = """
import json, os, pathlib, signal, sys, time
signal.signal(signal.SIGTERM, lambda *_: sys.exit(130))
seen = {"arguments": sys.argv[1:], "variables": dict(os.environ)}
pathlib.Path(f"rank-{os.environ['RANK']}").write_text(json.dumps(seen))
time.sleep(float(os.environ.get("SECONDS_TO_RUN", 0)))
sys.exit(int(os.environ.get("STATUS", 0)))
"""


@pytest.fixture
def training(tmp_path):
    write_corpus(tmp_path, "web", sample_documents()[:30])
    return flags(workspace=tmp_path, corpus="web", size="tiny", batch_size=4, max_length=32, eval_size=4, log_every=1)


def test_the_documented_command_finds_the_files_and_all_are_tested(tmp_path):
    program = re.search(r'CONFIGS=\$\(python -c "(.*)"\)', (ROOT / "docs" / "distributed.md").read_text())[1]
    folder = run([sys.executable, "-c", program], cwd=tmp_path).strip()
    assert set(os.listdir(folder)) == {*SETUPS, "deepspeed.json", "slurm.sh"}  # noqa: PTH208


@pytest.mark.parametrize("name", SETUPS)
def test_accelerate_file_trains(name, training, tmp_path):
    if "DeepSpeed" in SETUPS[name]:
        pytest.importorskip("deepspeed")
    launcher = ["--config_file", CONFIGS / name]
    said = run(launch_command(launcher, "pretrain/run.py", *training, "--steps", 2), cwd=tmp_path)
    assert SETUPS[name] in said
    assert [row["step"] for row in metrics(tmp_path, "web")] == [1, 2]


def test_offloading_is_spelled_as_accelerate_reads_it():
    """Accelerate passes over a key that it does not know, and on CPUs a run would look the same without these."""
    from accelerate.commands.launch import launch_command_parser

    options = yaml.safe_load((CONFIGS / "zero3-offload.yaml").read_text())["deepspeed_config"]
    parsed = launch_command_parser().parse_args([*(f"--{key}={value}" for key, value in options.items()), "run.py"])
    assert (parsed.offload_optimizer_device, parsed.offload_param_device) == ("cpu", "cpu")


class Cluster:
    def __init__(self, folder):
        self.folder = folder
        self.jobs = []
        (folder / "bin").mkdir()
        self.install("srun", SRUN)
        self.install("scontrol", SCONTROL)

    def install(self, name, source):
        (self.folder / "bin" / name).write_text(f"#!{sys.executable}{source}")
        (self.folder / "bin" / name).chmod(0o755)

    def submit(self, *arguments, **variables):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        slurm = {"JOB_ID": 77, "JOB_NODELIST": "node[1-2]", "NTASKS": 2, "NTASKS_PER_NODE": 2, "CPUS_PER_TASK": 1}
        env = environment(MASTER_PORT=str(port), **{f"SLURM_{name}": str(value) for name, value in slurm.items()})
        env |= {"PATH": f"{self.folder / 'bin'}{os.pathsep}{env['PATH']}", **variables}
        (self.folder / "scontrol-call").write_text("")
        with (self.folder / "output").open("w") as output:
            command = ["bash", CONFIGS / "slurm.sh", *arguments]
            options = {"stdout": output, "stderr": output, "start_new_session": True}
            self.jobs.append(subprocess.Popen(command, env=env, cwd=self.folder, **options))
        return self.jobs[-1]

    def read(self, name):
        return (self.folder / name).read_text() if (self.folder / name).exists() else ""

    def wait_for(self, *names):
        deadline = time.monotonic() + 300
        while not all(map(self.read, names)):
            assert self.jobs[-1].poll() is None and time.monotonic() < deadline, self.read("output")
            time.sleep(0.02)

    def signal_tasks(self, number):
        for task in self.read("tasks").split():
            os.kill(int(task), number)


@pytest.fixture
def cluster(tmp_path):
    cluster = Cluster(tmp_path)
    yield cluster
    for job in cluster.jobs:
        if job.poll() is None:
            os.killpg(job.pid, signal.SIGKILL)


def test_slurm_job_saves_at_the_warning_requeues_and_goes_on(cluster, training, tmp_path):
    pytest.importorskip("deepspeed")
    # Without the prefix "B:", Slurm sends the warning to the tasks.
    warning = re.search(r"^#SBATCH --signal=([A-Z]+)@\d+$", (CONFIGS / "slurm.sh").read_text(), re.MULTILINE)[1]
    command = ["pretrain", *training, "--steps", "50"]
    job = cluster.submit(*command)
    cluster.wait_for("tasks", "runs/web/metrics.jsonl")
    cluster.signal_tasks(signal.Signals[f"SIG{warning}"])
    job.wait(300)
    assert cluster.read("scontrol-call") == "requeue 77", cluster.read("output")
    assert "2 processes on CPU, DDP" in cluster.read("output")
    stopped_at = re.search(r"Saved and stopped after step (\d+)", cluster.read("output"))[1]

    status = cluster.submit(*command, DEEPSPEED_CONFIG=str(CONFIGS / "deepspeed.json")).wait(300)
    assert (status, cluster.read("scontrol-call")) == (0, ""), cluster.read("output")
    assert f"Resuming web after step {stopped_at}." in cluster.read("output")
    assert "2 processes on CPU, DeepSpeed ZeRO-3" in cluster.read("output")
    assert [row["step"] for row in metrics(tmp_path, "web")] == list(range(1, 51))


@pytest.mark.parametrize("status", [0, 1, 2, 137, 143])
def test_finished_or_failed_job_is_not_requeued(cluster, status):
    cluster.install("causalbert", RECORDING_RANK)
    assert cluster.submit("pretrain", STATUS=str(status)).wait(60) == status
    assert cluster.read("scontrol-call") == ""


def test_cancelled_job_waits_for_the_save_and_is_not_requeued(cluster):
    cluster.install("causalbert", RECORDING_RANK)
    job = cluster.submit("pretrain", SECONDS_TO_RUN="60")
    cluster.wait_for("tasks", "rank-0", "rank-1")
    job.terminate()
    cluster.signal_tasks(signal.SIGTERM)
    assert (job.wait(60), cluster.read("scontrol-call")) == (130, "")


def test_ranks_get_their_places_and_the_arguments_as_typed(cluster):
    cluster.install("causalbert", RECORDING_RANK)
    arguments = ["pretrain", "--corpus", "my corpus", "$(echo expanded)", "`echo x`; it's", '"', "*", ""]
    assert cluster.submit(*arguments, ZERO_STAGE="2", MASTER_PORT="").wait(60) == 0
    for rank in "01":
        seen = json.loads(cluster.read(f"rank-{rank}"))
        assert seen["arguments"] == arguments
        place = {"LOCAL_RANK": rank, "WORLD_SIZE": "2", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": "20077"}
        deepspeed = {"ACCELERATE_USE_DEEPSPEED": "true", "ACCELERATE_DEEPSPEED_ZERO_STAGE": "2"}
        assert (place | deepspeed).items() <= seen["variables"].items()


def test_script_without_a_command_shows_its_usage(cluster):
    assert cluster.submit().wait(60) == 2
    assert cluster.read("output").startswith("usage: sbatch")
