"""What users have stored must open in every later release. The fixtures are synthetic, and are never rewritten."""

import json
import shutil
from pathlib import Path

import pytest

import tfrec_denoise
from tfrec_denoise.data.split import leave_one_out
from tfrec_denoise.models.factory import make_config

FORMAT_1 = Path(__file__).with_name("format-1")
EXPECTED = json.loads((FORMAT_1 / "expected.json").read_text())
SETTINGS = {"model": "gru4rec", "width": 4, "max_length": 6, "transitions": False, "progress": False}


@pytest.fixture
def stored_log():
    return tfrec_denoise.load(FORMAT_1 / "run-hsd").log


@pytest.mark.parametrize("name", EXPECTED)
def test_a_run_gives_the_scores_that_it_gave(name):
    run = tfrec_denoise.load(FORMAT_1 / name)
    assert run.evaluate().metrics["test"] == pytest.approx(run.metrics["test"], abs=0.05)
    assert run.recommend(user="u0001", k=3)["score"].tolist() == pytest.approx(EXPECTED[name], rel=1e-3)


def test_a_checkpoint_resumes(stored_log, tmp_path, caplog):
    shutil.copytree(FORMAT_1 / "interrupted.partial", tmp_path / "run.partial")
    with caplog.at_level("INFO", "tfrec_denoise"):
        run = tfrec_denoise.fit(stored_log, out=tmp_path / "run", resume=True, epochs=2, **SETTINGS)
    assert not run.config.warm_start
    assert "Resuming after epoch" in caplog.text


def test_a_search_goes_on(stored_log, tmp_path):
    shutil.copytree(FORMAT_1 / "search", tmp_path / "search")
    space = {"dropout": [0.1, 0.2, 0.3]}
    search = tfrec_denoise.tune(
        stored_log, out=tmp_path / "search", space=space, tuner="grid", max_trials=2, epochs=1, **SETTINGS
    )
    assert search.trials.sort_values("trial")["dropout"].tolist() == [0.1, 0.2]
    assert not search.best.config.warm_start


def test_newer_defaults_leave_stored_work_as_it_was(events_of):
    split = leave_one_out(events_of([[1, 2, 3, 4] * 100_000], num_items=500_000))
    changed = {"warm_start", "min_epochs", "max_evaluated"}
    stored = tfrec_denoise.load(FORMAT_1 / "run-hsd").record.settings
    new, old = (make_config("hsd").continuing(begun).adapted(split) for begun in (None, stored))
    assert new.model_dump(include=changed) == {"warm_start": True, "min_epochs": 4, "max_evaluated": 20_000}
    assert old.model_dump(include=changed) == {"warm_start": False, "min_epochs": 12, "max_evaluated": 100_000}
    stored = tfrec_denoise.load(FORMAT_1 / "run-s2hyrec").record.settings
    graph_split = leave_one_out(events_of([[1, 2, 3, 4]], num_items=1_000_000))
    config = make_config("s2hyrec", slice_heads=stored["slice_heads"])
    assert [config.continuing(begun).adapted(graph_split).fan_out for begun in (None, stored)] == [5, 0]
