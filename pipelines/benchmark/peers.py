"""SASRec here, in RecTools and in RecBole: the same events, model size and machine."""

import subprocess
import sys
import venv
from functools import partial
from pathlib import Path

import pandas as pd

from pipelines.benchmark.bench import Bench, Figures, shown, timed
from tfrec_denoise import load_log
from tfrec_denoise.data.split import leave_one_out
from tfrec_denoise.files.tables import write_table

OURS = "tfrec-denoise"
# Each list is one `pip install`. RecBole 1.0.1 pins versions that no longer install, so its needs are named here.
_INSTALLS = {
    "RecTools": [["rectools[torch]==0.19.0"]],
    "RecBole": [
        ["--no-deps", "recbole==1.0.1"],
        ["torch", "numpy<1.24", "pandas<2", "scipy<1.11", "scikit-learn", "colorlog", "colorama", "pyyaml"],
        ["tensorboard", "tqdm", "setuptools"],
    ],
}
_SCRIPTS = {OURS: "ours.py", "RecTools": "with_rectools.py", "RecBole": "with_recbole.py"}
_WORK = [
    ("Training until test NDCG@10 is .088, ML-100k", "ml-100k", "accuracy", "training_seconds", ["RecTools"]),
    ("An epoch, Beauty", "beauty", "speed", "epoch_seconds", ["RecTools", "RecBole"]),
    ("Top 10 for all users, Beauty", "beauty", "speed", "recommending_seconds", ["RecTools"]),
]


def compare(bench: Bench) -> pd.DataFrame:
    rows = []
    for work, dataset, task, figure, peers in _WORK:
        found = {
            name: bench.once(f"peers {dataset} {task} {name}", partial(_contest, bench, name, dataset, task))
            for name in (OURS, *peers)
        }
        for name, figures in found.items():
            seconds, ours = figures.get(figure), found[OURS].get(figure)
            row = {"work": work, "library": name, "time": shown(seconds, " s")}
            row["peak memory"] = shown(figures.get("peak_gb"), " GB")
            row["against ours"] = shown(seconds / ours, "×") if seconds and ours else ""
            row["NDCG@10 reached"] = shown(figures["ndcg"]) if "ndcg" in figures else ""
            rows.append(row)
    return pd.DataFrame(rows)


def _contest(bench: Bench, name: str, dataset: str, task: str) -> Figures:
    python = sys.executable if name == OURS else _environment(bench.folder / "environments" / name, _INSTALLS[name])
    return timed(python, Path(__file__).with_name("contestants") / _SCRIPTS[name], task, _events_file(bench, dataset))


def _environment(folder: Path, installs: list[list[str]]) -> Path:
    python, ready = folder / "bin" / "python", folder / "ready"
    if not ready.exists():
        venv.create(folder, with_pip=True)
        for arguments in installs:
            subprocess.run([python, "-m", "pip", "install", "--quiet", *arguments], check=True)
        ready.touch()
    return python


def _events_file(bench: Bench, dataset: str) -> Path:
    """The log after filtering, with positions for times, so that every library sees the same order and split."""
    events = load_log(dataset, data_dir=bench.data_dir).events
    columns = {"user_id": events.users, "item_id": events.items, "position": events.positions}
    path = bench.folder / "logs" / f"{dataset}.csv"
    write_table(path, [pd.DataFrame(columns | {"part": leave_one_out(events).parts})])
    return path
