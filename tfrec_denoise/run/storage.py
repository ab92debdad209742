"""The run folder: what it holds, and how it comes to be there whole or not at all."""

import shutil
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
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
from tfrec_denoise.files.atomic import (
    hidden_sibling,
    locked,
    read_json,
    read_yaml,
    replacing,
    write_json,
    write_yaml,
)

FORMAT_VERSION = 1
CHECKPOINT = "checkpoint.npz"


@dataclass(eq=False)
class Record:
    """All that a run stores."""

    settings: dict[str, Any]
    log: Log
    split: Split
    weights: dict[str, Mapping[str, NDArray]]
    history: list[dict[str, Any]]
    metrics: dict[str, Any]


def is_run(folder: Path) -> bool:
    return (folder / "run.json").is_file()


def draft_of(folder: Path) -> Path:
    """Where a run lives until it is finished."""
    folder = folder.resolve()
    return folder.with_name(f"{folder.name}.partial")


def checkpoint_of(folder: Path) -> Path:
    return draft_of(folder) / CHECKPOINT


def check_writable(folder: Path, overwrite: bool, resume: bool = False) -> None:
    """Refuse a folder in which writing a run would destroy something unasked."""
    if is_run(folder):
        if not overwrite and not resume:
            raise InputError(f"{folder} holds a run already. Choose another --out, or add --overwrite.")
    elif folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} exists and is not a run, so it is left alone. Choose another --out.")
    if checkpoint_of(folder).exists() and not overwrite and not resume:
        raise InputError(f"{folder} was interrupted. Add --resume to go on, or --overwrite to start again.")


@contextmanager
def drafting(folder: Path, overwrite: bool, resume: bool = False) -> Iterator[Path]:
    """The draft of a run, which becomes `folder` when the block ends well."""
    draft, target = draft_of(folder), folder.resolve()
    with locked(target):
        check_writable(folder, overwrite, resume)
        if not resume:
            (draft / CHECKPOINT).unlink(missing_ok=True)
        draft.mkdir(exist_ok=True)
        try:
            yield draft
        except BaseException:
            if not any(draft.iterdir()):
                draft.rmdir()
            raise
        old = hidden_sibling(target)
        if is_run(target):
            target.rename(old)
        draft.replace(target)
        (target / CHECKPOINT).unlink(missing_ok=True)
        shutil.rmtree(old, ignore_errors=True)


def _write_arrays(path: Path, arrays: Mapping[str, Any]) -> None:
    with replacing(path) as draft:
        np.savez(draft, allow_pickle=False, **{name: value for name, value in arrays.items() if value is not None})


def write_record(record: Record, folder: Path) -> None:
    log, events = record.log, record.log.events
    for name, weights in record.weights.items():
        _write_arrays(folder / "weights" / f"{name}.npz", weights)
    arrays = {name: getattr(events, name) for name in ("offsets", "items", "times", "noise_labels")}
    _write_arrays(folder / "events.npz", arrays | {"parts": record.split.parts})
    write_json(folder / "ids.json", {"users": log.user_ids.tolist(), "items": log.item_ids.tolist()}, None)
    write_json(folder / "history.json", record.history)
    write_json(folder / "metrics.json", record.metrics)
    write_yaml(folder / "config.yaml", record.settings)
    libraries = {name: version(name) for name in ("keras", "numpy", "pandas", "scipy", "tensorflow")}
    about = {
        "format_version": FORMAT_VERSION,
        "versions": {"tfrec-denoise": __version__} | libraries,
        "split_hash": record.split.digest,
        "own_split": log.parts is not None,
        "weights": list(record.weights),
        "source": log.source,
        "data_options": log.config.model_dump(mode="json", exclude_none=True),
        "data_summary": log.summary,
    }
    write_json(folder / "run.json", about)


@contextmanager
def reporting_damage(what: object) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{what} is damaged ({error}). Restore it from a copy, or train again.") from None


def read_record(folder: Path) -> Record:
    """Weights are read when they are first used."""
    if not is_run(folder):
        unfinished = draft_of(folder).is_dir()
        fix = "It is unfinished: repeat its command with --resume." if unfinished else "Give a folder that train wrote."
        raise InputError(f"{folder} is not a run. {fix}")
    with reporting_damage(f"The run {folder}"):
        about = read_json(folder / "run.json")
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
        return Record(
            read_yaml(folder / "config.yaml"),
            log,
            Split(events, parts),
            {name: np.load(folder / "weights" / f"{name}.npz", allow_pickle=False) for name in about["weights"]},
            read_json(folder / "history.json"),
            read_json(folder / "metrics.json"),
        )
