"""What a search writes, and what it leaves alone."""

import shutil

import pytest

import tfrec_denoise
from tfrec_denoise import InputError
from tfrec_denoise.files.atomic import read_yaml
from tfrec_denoise.search.oracles import Outcome
from tfrec_denoise.search.tuner import Tuner


@pytest.fixture
def out(tmp_path):
    return tmp_path / "search"


@pytest.fixture
def tune(command, log_file, out, tmp_path, monkeypatch):
    """Runs a quick search in which each trial beats the one before."""
    monkeypatch.setattr(Tuner, "run_trial", lambda _, trial: Outcome(trial.hyperparameters["seed"] / 10))
    space = tmp_path / "space.yaml"
    space.write_text("seed: [1, 2, 3]")
    flags = ["--dataset", log_file, "--model", "popularity", "--space", space, "--tuner", "grid", "--out", out]
    return lambda max_trials, *more: command("tune", *flags, "--max-trials", max_trials, *more)


def test_best_yaml_trains_on_the_data_of_the_search(tune, command, log_file, log, out, tmp_path):
    assert tune(1, "--min-user-events", 15)[0] == 0
    assert command("train", "--dataset", log_file, "--config", out / "best.yaml", "--out", tmp_path / "run")[0] == 0
    searched, trained = tfrec_denoise.load(out / "best").record, tfrec_denoise.load(tmp_path / "run").record
    assert trained.split.digest == searched.split.digest
    assert len(trained.log.user_ids) < len(log.user_ids)


def test_a_new_winner_replaces_the_searchs_own_results_only(tune, out):
    tune(1)
    tune(2)
    assert not list(out.glob("*kept*"))
    for name in ("best.yaml", "trials.csv", "best/notes.txt", "notes.txt"):
        (out / name).write_text("mine")
    assert tune(3)[0] == 0
    for name in ("best-kept-1.yaml", "trials-kept-1.csv", "best-kept-1/notes.txt", "notes.txt"):
        assert (out / name).read_text() == "mine"
    assert read_yaml(out / "best.yaml")["seed"] == tfrec_denoise.load(out / "best").config.seed == 3


@pytest.mark.parametrize(
    ("flag", "name"), [("--space", "best.yaml"), ("--config", "best.yaml"), ("--dataset", "best/log.csv")]
)
def test_an_input_where_the_search_writes_is_refused(tune, out, log_file, tmp_path, flag, name):
    tune(1)
    (tmp_path / "config.yaml").write_text("model: popularity")
    original = log_file if flag == "--dataset" else tmp_path / f"{flag[2:]}.yaml"
    shutil.copyfile(original, out / name)
    status, _, message = tune(2, flag, out / name)
    assert status == 2
    assert "would write there" in message
    assert (out / name).read_bytes() == original.read_bytes()


@pytest.mark.parametrize("make", ["touch", "symlink_to"])
def test_a_new_search_refuses_a_folder_in_use(tune, out, tmp_path, make):
    out.mkdir()
    if make == "touch":
        (out / "trials.csv").touch()
    else:
        (out / "best").symlink_to(tmp_path / "my-run")
    assert "is not a search" in tune(1)[2]
    assert len(list(out.iterdir())) == 1


def test_a_search_with_no_winner_gives_the_reason(log, out, monkeypatch):
    monkeypatch.setattr(Tuner, "run_trial", lambda *_: Outcome(message="It diverged."))
    with pytest.raises(InputError, match=r"Every trial failed.*It diverged"):
        tfrec_denoise.tune(log, "popularity", out=out, space={"seed": [1]})
    assert not (out / "best.yaml").exists()
