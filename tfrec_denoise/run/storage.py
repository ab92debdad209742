"""What a run stores, and in which files."""

import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tfrec_denoise import __version__
from tfrec_denoise.data import DataConfig, Log
from tfrec_denoise.data.interactions import Interactions
from tfrec_denoise.data.split import Split
from tfrec_denoise.errors import InputError
from tfrec_denoise.files.atomic import read_json, read_yaml, replacing, write_json, write_yaml
from tfrec_denoise.files.inputs import Fingerprint, Inputs
from tfrec_denoise.run.folder import ABOUT, draft_of, files_in
from tfrec_denoise.run.folder import checkpoint_of as checkpoint_of
from tfrec_denoise.run.folder import is_run as is_run

FORMAT_VERSION = 1


@dataclass(eq=False)
class Record:
    """All that a run stores."""

    settings: dict[str, Any]  # the model's; the data options are in `log.config`
    log: Log
    split: Split
    weights: dict[str, Mapping[str, NDArray]]
    history: list[dict[str, Any]]
    metrics: dict[str, Any]
    log_fingerprints: list[Fingerprint] = field(default_factory=list)  # of the log's files, when they were read

    @property
    def inputs(self) -> Inputs:
        """The files that the run was made from, which no output may replace."""
        return Inputs(fingerprints=tuple(self.log_fingerprints)).including(*paths_of(self.log))


def paths_of(log: Log) -> list[str]:
    """Where a log was read from.

    Args:
        log: any log.

    Returns:
        Its files, held-out ones included, and the folder of its parts if it was named by one.
    """
    is_path = log.source is not None and Path(log.source).is_absolute()
    return [*log.summary.get("files", ()), *([str(log.source)] if is_path else [])]


def read_config(path: str | Path) -> dict[str, Any]:
    """Read a file of settings.

    Args:
        path: a user's own file, or a run's `config.yaml`.

    Returns:
        The settings, with the run's data options even if it is from a release that kept them in `run.json` alone.
    """
    settings, folder = read_yaml(path), Path(path).parent
    if Path(path).name != "config.yaml" or not is_run(folder):
        return settings
    with reporting_damage(f"The run {folder}"):
        about = read_json(folder / ABOUT)
        return settings if "files" in about else about["data_options"] | settings


def _write_arrays(path: Path, arrays: Mapping[str, Any]) -> None:
    with replacing(path) as draft:
        np.savez(draft, allow_pickle=False, **{name: value for name, value in arrays.items() if value is not None})


def write_record(record: Record, folder: Path) -> None:
    """Write a run's files, with `run.json` last.

    Args:
        record: the run.
        folder: the draft that `drafting` gave.
    """
    log, events = record.log, record.log.events
    data_options = log.config.model_dump(mode="json", exclude_none=True)
    for name, weights in record.weights.items():
        _write_arrays(folder / "weights" / f"{name}.npz", weights)
    arrays = {name: getattr(events, name) for name in ("offsets", "items", "times", "noise_labels")}
    _write_arrays(folder / "events.npz", arrays | {"parts": record.split.parts})
    write_json(folder / "ids.json", {"users": log.user_ids.tolist(), "items": log.item_ids.tolist()}, None)
    write_json(folder / "history.json", record.history)
    write_json(folder / "metrics.json", record.metrics)
    write_yaml(folder / "config.yaml", record.settings | data_options)
    libraries = {name: version(name) for name in ("keras", "numpy", "pandas", "scipy", "tensorflow")}
    about = {
        "format_version": FORMAT_VERSION,
        "versions": {"tfrec-denoise": __version__} | libraries,
        "split_hash": record.split.digest,
        "own_split": log.parts is not None,
        "weights": list(record.weights),
        "source": log.source,
        "data_options": data_options,
        "data_summary": log.summary,
        "log_fingerprints": [fingerprint._asdict() for fingerprint in record.log_fingerprints],
        "files": files_in(folder),
    }
    write_json(folder / ABOUT, about)


@contextmanager
def reporting_damage(what: object) -> Iterator[None]:
    """Turn what the libraries raise on a broken file into an `InputError`.

    Args:
        what: the message's name for the thing that is read.
    """
    try:
        yield
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{what} is damaged ({error}). Restore it from a copy, or train again.") from None


def read_record(folder: Path) -> Record:
    """Open a run's files.

    Args:
        folder: the run's folder.

    Returns:
        The run. Its weights are read when they are first used.
    """
    if not is_run(folder):
        unfinished = draft_of(folder).is_dir()
        fix = "It is unfinished: repeat its command with --resume." if unfinished else "Give a folder that train wrote."
        raise InputError(f"{folder} is not a run. {fix}")
    with reporting_damage(f"The run {folder}"):
        about = read_json(folder / ABOUT)
        if about["format_version"] > FORMAT_VERSION:
            raise InputError(f"{folder} was written by a newer release. Upgrade tfrec-denoise to open it.")
        ids = read_json(folder / "ids.json")
        with np.load(folder / "events.npz", allow_pickle=False) as file:
            arrays = dict(file)
        parts = arrays.pop("parts")
        events = Interactions(num_items=len(ids["items"]), **arrays)
        log = Log(
            events,
            pd.Index(ids["users"], dtype="str"),
            pd.Index(ids["items"], dtype="str"),
            source=about["source"],
            config=DataConfig(**about["data_options"]),
            summary=about["data_summary"],
            parts=parts if about["own_split"] else None,
        )
        config = read_yaml(folder / "config.yaml")
        return Record(
            {key: value for key, value in config.items() if key not in DataConfig.model_fields},
            log,
            Split(events, parts),
            {name: np.load(folder / "weights" / f"{name}.npz", allow_pickle=False) for name in about["weights"]},
            read_json(folder / "history.json"),
            read_json(folder / "metrics.json"),
            [Fingerprint(**stored) for stored in about.get("log_fingerprints", ())],
        )
