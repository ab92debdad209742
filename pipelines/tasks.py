"""The kinds of job. Each returns its `figures` and, if it ranks targets, their `ranks`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.stats import mannwhitneyu

import tfrec_denoise
from tfrec_denoise.data import DataConfig, Log
from tfrec_denoise.data.split import TRAIN, leave_one_out
from tfrec_denoise.noise.planting import plant

_NOISE_SEED = 1000  # apart from the seeds with which a detector plants its own
_HELD_OUT_EVERY = 5


def load(source: str, data_dir: Path, settings: dict[str, Any]) -> Log:
    options = {key: settings.pop(key) for key in list(settings) if key in DataConfig.model_fields}
    return tfrec_denoise.load_log(data_dir / source if "/" in source else source, data_dir=data_dir, **options)


def corrupted(log: Log, seed: int, rate: float, kind: str = "uniform", removed: bool = False) -> Log:
    """The log with noise in its training events or, if `removed`, without the events that noise would hit."""
    parts = leave_one_out(log.events).parts
    events, planted = plant(log.events, kind, rate, np.random.default_rng(_NOISE_SEED + seed), parts == TRAIN)
    if removed:
        survivors = np.bincount(events.users, ~planted & (parts == TRAIN))
        keep = ~planted | ((survivors == 0)[events.users] & (events.positions == 0))  # every target needs a past
        events, parts = events.select(keep), parts[keep]
    return replace(log, events=events, parts=parts)


def _outcome(figures: dict[str, float], ranks: np.ndarray) -> dict[str, Any]:
    return {"figures": figures, "ranks": np.where(np.isinf(ranks), 0, ranks).astype(int).tolist()}


def train(log: Log, noise: dict[str, Any] | None = None, **settings: Any) -> dict[str, Any]:
    log = corrupted(log, settings["seed"], **noise) if noise else log
    run = tfrec_denoise.fit(log, refit_for_serving=False, **settings)
    metrics = run.metrics
    groups = {part: metrics[part] for part in ("valid", "test_before_refit") if part in metrics} | metrics["baselines"]
    figures = {f"{group} {name}": value for group, values in groups.items() for name, value in values.items()}
    figures |= metrics["test"] | metrics["timing"] | metrics["noise"] | {"best_epoch": metrics["best_epoch"]}
    ranks = run.evaluate().values
    coefficients = run.evaluated_model.ranker.coefficients
    if "transitions" in coefficients:  # the network trains the same with these terms as without
        for name in ("transitions", "popularity"):
            coefficients[name].assign(0 * coefficients[name])
        figures["NDCG@10 without counts"] = run.evaluate().metrics["test"]["NDCG@10"]
    return _outcome(figures, ranks)


def detect(log: Log, seed: int, rate: float, kind: str = "uniform") -> dict[str, Any]:
    """Plant noise in the whole log, hide the labels, and see how well it is found."""
    from tfrec_denoise.noise.training import new_detector

    events, planted = plant(log.events, kind, rate, np.random.default_rng(_NOISE_SEED + seed))
    chances = new_detector(events, seed).chances_of_log(events)
    flagged = chances > 0.5
    figures = {"mean chance": chances.mean(), "flagged": flagged.mean()}
    if planted.any():
        for name, scores in (("AUC", chances), ("AUC of rarity", -events.item_counts[events.items])):
            wins = mannwhitneyu(scores[planted], scores[~planted]).statistic
            figures[name] = wins / planted.sum() / (~planted).sum()
        tenth = np.minimum(chances * 10, 9).astype(int)
        figures["calibration error"] = np.abs(np.bincount(tenth, chances - planted)).sum() / len(events)
        figures |= {"precision": planted[flagged].mean(), "recall": flagged[planted].mean()}
    return {"figures": {name: float(value) for name, value in figures.items()}}


def new_users(log: Log, **settings: Any) -> dict[str, Any]:
    """Train without a fifth of the users, and compare their test figures with the known users'."""
    from tfrec_denoise.evaluation.metrics import summarize

    held_out = log.events.users % _HELD_OUT_EVERY == 0
    run = tfrec_denoise.fit(replace(log, events=log.events.select(~held_out)), refit_for_serving=False, **settings)
    evaluation = run.evaluate(log)  # a user with no training event is unknown to the model
    is_new = held_out[evaluation.held_out.targets]
    known, new = (summarize(evaluation.values[rows])["NDCG@10"] for rows in (~is_new, is_new))
    return {"figures": {"known NDCG@10": known, "new NDCG@10": new, "share kept": new / known}}


TASKS: dict[str, Any] = {"train": train, "detect": detect, "new_users": new_users}
