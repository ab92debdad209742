"""A chief and its workers."""

import json
import os
import sys
from pathlib import Path

import pytest

from tfrec_denoise import InputError
from tfrec_denoise.search.roles import Role, find_role, outside_cluster

ORACLE = {"KERASTUNER_ORACLE_IP": "127.0.0.1", "KERASTUNER_ORACLE_PORT": "8000"}


def cluster(kind, index, **jobs):
    return {"TF_CONFIG": json.dumps({"cluster": jobs, "task": {"type": kind, "index": index}})}


@pytest.mark.slow
def test_only_a_dead_worker_loses_its_trial_and_failures_keep_their_messages(loopback_only, tmp_path):
    expected = {
        "sound dies": {"run by": ["sound"] * 3, "exits": [0, -9]},
        "sound suspended": {"run by": ["sound", "sound", "suspended"], "exits": [0, 0]},
        "dies": {"run by": ["chief"] * 3, "exits": [-9]},
        "unlike": {"run by": ["chief"] * 3, "exits": [2]},
        "": {"run by": ["chief"] * 3, "exits": []},
    }
    process = loopback_only([sys.executable, Path(__file__).with_name("shared_search.py"), tmp_path, *expected])
    results, progress = process.communicate(timeout=120)
    assert process.returncode == 0, progress
    assert json.loads(results) == expected


@pytest.mark.parametrize(
    ("variables", "role"),
    [
        ({}, None),
        (ORACLE | {"KERASTUNER_TUNER_ID": "chief"}, Role("chief", True, "127.0.0.1", 8000)),
        (
            ORACLE | {"KERASTUNER_TUNER_ID": "one"} | cluster("worker", 0, worker=["a:1", "b:2"]),
            Role("one", False, "127.0.0.1", 8000),
        ),
        (cluster("worker", 0, worker=["a:1"]), None),
        (cluster("worker", 0, worker=["[::1]:1", "b:2"]), Role("worker0", True, "::1", 1)),
        (cluster("worker", 0, chief=["a:1"], worker=["b:2"]), Role("worker0", False, "a", 1)),
    ],
)
def test_the_environment_gives_the_role(variables, role, monkeypatch):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert find_role() == role
    with outside_cluster():
        assert "TF_CONFIG" not in os.environ
    assert os.environ.get("TF_CONFIG") == variables.get("TF_CONFIG")


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        (ORACLE, "KERASTUNER_TUNER_ID is not"),
        (cluster("worker", 0, worker=["a", "b"]), "needs a host and a port"),
        ({"TF_CONFIG": "{"}, "TF_CONFIG does not describe"),
    ],
)
def test_a_wrong_environment_is_named(variables, message, monkeypatch):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(InputError, match=message):
        find_role()
