import gc
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

import tfrec_denoise
from tfrec_denoise.cli import main
from tfrec_denoise.data.demo import simulate
from tfrec_denoise.data.interactions import Interactions, offsets_of
from tfrec_denoise.runtime import start_tensorflow

ROOT = Path(__file__).parents[1]

# The models here are tiny: threads would only get in the way of the other test processes.
os.environ.setdefault("TF_NUM_INTRAOP_THREADS", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
start_tensorflow()
gc.freeze()  # spares each collection a search of TensorFlow's own objects

settings.register_profile("repeatable", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("repeatable")


@pytest.fixture(scope="session")
def frame():
    """A small synthetic log."""
    return simulate(users=150)[["user_id", "item_id", "timestamp"]]


@pytest.fixture(scope="session")
def log(frame):
    return tfrec_denoise.load_log(frame, min_user_events=5, min_item_events=5)


@pytest.fixture(scope="session")
def log_file(frame, log, tmp_path_factory):
    """The events of `log`, and no others."""
    path = tmp_path_factory.mktemp("log") / "clicks.csv"
    frame[frame.user_id.isin(log.user_ids) & frame.item_id.isin(log.item_ids)].to_csv(path, index=False)
    return path


@pytest.fixture(scope="session")
def small():
    """Settings that make any model quick to train."""

    def settings_for(model, **settings):
        tiny = {"model": model, "width": 16, "max_length": 12, "epochs": 2, "batch_size": 64}
        if model == "s2hyrec":
            tiny |= {"hyperedges": 8}
        if model in ("s2hyrec", "selfgnn"):
            tiny |= {"slice_heads": 4}
        if model in ("sasrec", "bert4rec") or settings.get("backbone") in ("sasrec", "bert4rec"):
            tiny |= {"inner_size": 16}
        if model == "caser" or settings.get("backbone") == "caser":
            tiny |= {"max_length": 4}
        return tiny | settings

    return settings_for


@pytest.fixture(scope="session")
def events_of():
    def make(histories, num_items=None, times=None):
        items = np.array([item for history in histories for item in history], np.int32)
        offsets = offsets_of(np.array([len(history) for history in histories]))
        return Interactions(offsets, items, num_items or int(items.max()), times and np.array(times))

    return make


@pytest.fixture
def command(capsys):
    """Runs a command in this process, and returns its exit status, stdout and stderr."""

    def run(*arguments):
        capsys.readouterr()
        return main([str(argument) for argument in arguments]), *capsys.readouterr()

    return run


@pytest.fixture(scope="session")
def docs_code():
    """The fenced block of a docs page that holds some text."""

    def find(page, text):
        blocks = re.findall(r"```\w*\n(.*?)```", (ROOT / "docs" / page).read_text(encoding="utf-8"), re.DOTALL)
        return next(block for block in blocks if text in block)

    return find


@pytest.fixture(scope="session")
def run_folder(log_file, small, tmp_path_factory):
    """A default run, with its refits and its noise detector."""
    folder = tmp_path_factory.mktemp("default") / "run"
    tfrec_denoise.fit(log_file, out=folder, progress=False, **small("hsd", backbone="sasrec"))
    return folder


@pytest.fixture(scope="session")
def run(run_folder):
    return tfrec_denoise.load(run_folder)


@pytest.fixture
def loopback_only():
    """Starts commands in one network namespace that has no interface but loopback."""
    if not shutil.which("ip") or not shutil.which("unshare") or subprocess.run(["unshare", "-n", "true"]).returncode:
        pytest.skip("A network namespace needs Linux, iproute2 and root.")
    holder = subprocess.Popen(
        ["unshare", "-n", "sh", "-c", "ip link set lo up; echo; exec sleep 900"], stdout=subprocess.PIPE
    )
    holder.stdout.readline()
    started = [holder]

    def start(command, **environment):
        direct = {key: value for key, value in os.environ.items() if "proxy" not in key.lower()}
        inside = ["nsenter", "-t", str(holder.pid), "-n", *map(str, command)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        started.append(subprocess.Popen(inside, env=direct | environment, **pipes))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()
