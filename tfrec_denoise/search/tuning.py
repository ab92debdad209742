"""From a log and a search space to the best config and its trained run."""

import logging
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from tfrec_denoise.data import Log
from tfrec_denoise.errors import InputError
from tfrec_denoise.files.atomic import locked, read_json, read_yaml, write_json, write_yaml
from tfrec_denoise.files.tables import write_table
from tfrec_denoise.run import storage
from tfrec_denoise.run.fitting import fit
from tfrec_denoise.run.run import Run, load
from tfrec_denoise.run.source import Source, read
from tfrec_denoise.runtime import start_tensorflow

if TYPE_CHECKING:
    from tfrec_denoise.search.tuner import Tuner

logger = logging.getLogger(__name__)

FORMAT_VERSION = 1
_ABOUT = "search.json"


@dataclass(frozen=True, eq=False)
class Search:
    trials: pd.DataFrame  # best first, by validation score
    best: Run


def tune(
    log: Source,
    model: str | None = None,
    *,
    out: str | Path,
    space: dict[str, Any] | str | Path | None = None,
    tuner: str = "random",
    max_trials: int | None = None,
    progress: bool = True,
    **settings: Any,
) -> Search | None:
    """Search on validation events, then train and test the winner. The same call again resumes.

    `log`, `model` and `settings` are as for `fit`. A worker of a chief's search returns None.
    """
    if max_trials is not None and max_trials < 1:
        raise InputError(f"--max-trials must be 1 or more, not {max_trials}.")
    folder = Path(out)
    entries = read_yaml(space) if isinstance(space, str | Path) else space
    log, settings = read(log, settings | ({"model": model} if model else {}))

    start_tensorflow()
    from tfrec_denoise.search.hypermodel import RecommenderHyperModel
    from tfrec_denoise.search.oracles import make_oracle
    from tfrec_denoise.search.tuner import Tuner, is_worker
    from tfrec_denoise.training.checkpoint import identity_of

    hypermodel = RecommenderHyperModel(log, entries, **settings)
    hypermodel.begun = _stored_identity(folder)
    if tuner == "grid":
        logger.info(f"The grid has {hypermodel.space.grid_size:,} points.")
    oracle = make_oracle(tuner, hypermodel.space, hypermodel.start, max_trials, folder / "oracle.json")
    identity = identity_of(hypermodel.completed(hypermodel.start), hypermodel.split)
    identity |= {"tuner": tuner, "space": [list(entry) for entry in hypermodel.space.entries.items()]}
    with nullcontext() if is_worker() else locked(folder.resolve()):
        _claim(folder, identity, writes=not is_worker())
        if oracle.path.exists() and not is_worker():
            with storage.reporting_damage(oracle.path):
                oracle.reload()
            logger.info(f"Resuming after {len(oracle.end_order)} finished trials.")
        searcher = Tuner(oracle, hypermodel, folder)
        searcher.search()
        return None if is_worker() else _conclude(searcher, log, folder, progress)


def _stored_identity(folder: Path) -> dict[str, Any] | None:
    about = folder / _ABOUT
    if not about.exists():
        return None
    with storage.reporting_damage(about):
        stored = read_json(about)
        if stored["format_version"] > FORMAT_VERSION:
            raise InputError(f"{folder} was written by a newer release. Upgrade tfrec-denoise to resume it.")
        return dict(stored["identity"])


def _claim(folder: Path, identity: dict[str, Any], writes: bool) -> None:
    """Make sure that the folder holds this search, or nothing."""
    from tfrec_denoise.training.checkpoint import check_unchanged

    if (before := _stored_identity(folder)) is not None:
        check_unchanged(before, identity, folder)
    elif writes:
        if folder.exists() and any(entry.is_file() for entry in folder.rglob("[!.]*")):
            raise InputError(f"{folder} exists and is not a search, so it is left alone. Choose another --out.")
        write_json(folder / _ABOUT, {"format_version": FORMAT_VERSION, "identity": identity})


def _conclude(searcher: "Tuner", log: Log, folder: Path, progress: bool) -> Search:
    trials = searcher.ranking()
    write_table(folder / "trials.csv", [trials])
    if trials.at[0, "status"] != "completed":
        raise InputError(f"Every trial failed. The first said: {trials.at[0, 'message']}")
    winner = searcher.oracle.trials[trials.at[0, "trial"]]
    settings = searcher.hypermodel.config_of(winner.hyperparameters).model_dump(mode="json")
    best, written = folder / "best", folder / "best.yaml"
    unchanged = written.exists() and read_yaml(written).items() <= settings.items()  # a newer release may have more
    if not unchanged:  # more trials have found another winner
        storage.checkpoint_of(best).unlink(missing_ok=True)
        write_yaml(written, settings)
    if storage.is_run(best) and (run := load(best)).record.settings.items() <= settings.items():
        return Search(trials, run)
    logger.info(f"Training the winner, trial {winner.trial_id}.")
    resume = storage.checkpoint_of(best).exists()
    return Search(trials, fit(log, out=best, resume=resume, overwrite=True, progress=progress, **settings))
