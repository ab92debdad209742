"""From a log to a trained run."""

import logging
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from tfrec_denoise import registry
from tfrec_denoise.data import Log
from tfrec_denoise.data.split import TEST, Split, split_log
from tfrec_denoise.errors import InputError
from tfrec_denoise.files.inputs import fingerprints_of
from tfrec_denoise.run import storage
from tfrec_denoise.run.folder import check_writable, checkpoint_of, drafting, is_run
from tfrec_denoise.run.run import Run, load
from tfrec_denoise.run.source import Source, read

if TYPE_CHECKING:
    from tfrec_denoise.models.config import ModelConfig

logger = logging.getLogger(__name__)


def configure(log: Log, settings: dict[str, Any], begun: dict[str, Any] | None = None) -> tuple["ModelConfig", Split]:
    """The config and the split, for new work or for work that was `begun` with those stored settings."""
    from tfrec_denoise.models.factory import make_config

    config = make_config(**settings).continuing(begun)
    split = split_log(log, config.split, config.held_out_share).checked()
    return config.adapted(split), split


def fit(
    log: Source,
    model: str | None = None,
    *,
    out: str | Path | None = None,
    resume: bool = False,
    overwrite: bool = False,
    distribute: bool = False,
    tensorboard: str | Path | None = None,
    progress: bool = True,
    **settings: Any,
) -> Run:
    """Train a model on a log, and evaluate it.

    Args:
        log: a loaded log, a DataFrame, a path, or the name of a data set.
        model: a model's name. By default a paper's data set gets that paper's model, and any other log HSD.
        out: a folder for the run. With one, training keeps a checkpoint.
        resume: go on from the checkpoint of `out`, if it has one.
        overwrite: replace the run in `out`.
        distribute: train on all of this machine's GPUs. `TF_CONFIG` needs no option.
        tensorboard: a folder for TensorBoard's logs.
        progress: show progress bars.
        **settings: the model's settings (`preset`, `backbone`, `epochs`, ...) and `load_log`'s options.

    Returns:
        The trained run.
    """
    folder = None if out is None else Path(out)
    if folder:
        check_writable(folder, overwrite, resume)
    elif resume:
        raise InputError("--resume needs the --out of the interrupted run.")
    frame = log.copy(deep=False) if isinstance(log, pd.DataFrame) else None
    log, settings = read(log, settings | ({"model": model} if model else {}))
    registry.find(settings["model"])
    files = log.summary.get("files", ())
    fingerprints = fingerprints_of(files)

    from tfrec_denoise.evaluation.ranking import Cases
    from tfrec_denoise.training.checkpoint import Checkpoint, check_unchanged, identity_of, stored_identity
    from tfrec_denoise.training.distribution import is_chief, make_strategy
    from tfrec_denoise.training.measuring import measure, measure_baselines
    from tfrec_denoise.training.stages import Fitting
    from tfrec_denoise.training.tensorboard import epoch_writer

    strategy = make_strategy(distribute)
    finished, begun = None, None
    if folder and resume and checkpoint_of(folder).exists():
        begun = stored_identity(checkpoint_of(folder))
    elif folder and resume and is_run(folder):
        finished = load(folder)
        begun = finished.record.settings | {"split_hash": finished.record.split.digest}
    config, split = configure(log, settings, begun)
    identity = identity_of(config, split)
    if folder and begun and finished:
        check_unchanged(begun, identity, folder)
        return finished
    if config.model == "s2hyrec" and log.events.times is None:
        logger.warning("The log has no times, so S²HyRec's slices are equal parts of each user's history.")

    chief = is_chief()
    with drafting(folder, overwrite, resume, files) if folder and chief else nullcontext() as draft:
        checkpoint = None
        if folder and (chief or resume):
            checkpoint = Checkpoint(checkpoint_of(folder), identity, writes=chief)
        on_epoch = epoch_writer(tensorboard) if tensorboard and chief else None
        test = Cases.of(split, TEST, config)
        baselines = measure_baselines(config, split, test)
        fitting = Fitting(config, split, strategy, checkpoint, progress and chief, on_epoch)
        weights = fitting.run()
        metrics = measure(fitting, weights, log, test) | {"baselines": baselines}
        stored = config.model_dump(mode="json")
        record = storage.Record(stored, log, split, weights, fitting.state.history, metrics, fingerprints)
        if draft:
            storage.write_record(record, draft)
    return Run(record, frame)
