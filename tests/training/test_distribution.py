import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

REPLICAS = [sys.executable, str(Path(__file__).with_name("replicas.py"))]
AGREEMENT = "s2hyrec agrees\nhsd agrees\n"


@pytest.fixture
def workers(loopback_only):
    """Starts a command as both workers of a cluster. TensorFlow listens on every interface, so it gets only one."""

    def start(command):
        cluster = {"worker": ["127.0.0.1:23451", "127.0.0.1:23452"]}
        tasks = ({"cluster": cluster, "task": {"type": "worker", "index": index}} for index in range(2))
        return [loopback_only(command, TF_CONFIG=json.dumps(task)) for task in tasks]

    return start


def outputs(processes):
    results = [process.communicate(timeout=240) for process in processes]
    assert [process.returncode for process in processes] == [0, 0], [error[-3000:] for _, error in results]
    return [output for output, _ in results]


def test_two_devices_apply_the_mean_gradient():
    result = subprocess.run(
        [*REPLICAS, "devices"], capture_output=True, text=True, env=os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    )
    assert result.stdout == AGREEMENT, result.stderr[-3000:]


def test_two_workers_apply_the_mean_gradient(workers):
    assert outputs(workers([*REPLICAS, "workers"])) == [AGREEMENT] * 2


def test_a_cluster_that_loses_a_worker_resumes_to_the_unbroken_result(workers, log_file, tmp_path):
    def train(out):
        flags = ["--dataset", log_file, "--epochs", "6", "--out", tmp_path / out, "--resume", "--json"]
        small = ["--backbone", "gru4rec", "--set", "width=16", "max_length=8"]
        return workers([sys.executable, "-m", "tfrec_denoise.train", *flags, *small])

    processes = train("broken")
    while not (tmp_path / "broken.partial" / "checkpoint.npz").exists():
        assert processes[0].poll() is None, processes[0].communicate()[1][-3000:]
        time.sleep(0.02)
    for process in reversed(processes):
        process.kill()
        process.wait()
    assert not (tmp_path / "broken").exists()
    resumed, unbroken = (json.loads(outputs(train(out))[0]) for out in ("broken", "unbroken"))
    assert resumed["test"] == unbroken["test"]
    assert sorted(path.name for path in tmp_path.glob("[!.]*")) == ["broken", "unbroken"]
