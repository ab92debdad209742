"""Everything that an interrupted training needs to go on as if unbroken."""

import json
import time
import weakref
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, fields
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import numpy as np

from tfrec_denoise.data.split import TRAIN, Split
from tfrec_denoise.errors import InputError
from tfrec_denoise.files.atomic import replacing
from tfrec_denoise.models.config import ModelConfig
from tfrec_denoise.models.weights import Weights

FORMAT_VERSION = 1
_TRAINING_PER_WRITING = 10
_MOST_HELD = 1 << 30  # bytes of one finished stage


@dataclass
class State:
    """Random draws, data order, curricula and temperature all follow from the epoch and the step."""

    stage: int = TRAIN  # the last part of the split that is being trained on
    history: list[dict[str, Any]] = field(default_factory=list)  # one record for each finished epoch
    best_epoch: int = 0
    best_score: float = -1.0
    weights: dict[str, Weights] = field(default_factory=dict)


def identity_of(config: ModelConfig, split: Split) -> dict[str, Any]:
    """What must stay the same for work to be resumed."""
    return config.model_dump(mode="json") | {"split_hash": split.digest}


class Checkpoint:
    """One file, replaced whole. `identity` names the settings and the data that it belongs to."""

    def __init__(self, path: Path, identity: dict[str, Any], writes: bool = True) -> None:
        self.path = path
        self.identity = identity
        self.writes = writes
        self._due = 0.0

    @property
    def is_due(self) -> bool:
        """Whether another write would keep writing under a tenth of the time."""
        return self.writes and time.monotonic() >= self._due

    def save(self, state: State) -> None:
        started = time.monotonic()
        progress = {f.name: getattr(state, f.name) for f in fields(state) if f.name != "weights"}
        header = {"format_version": FORMAT_VERSION, "identity": self.identity, "progress": progress}
        arrays: dict[str, Any] = {
            f"{group}/{name}": value for group, weights in state.weights.items() for name, value in weights.items()
        }
        for stale in self.path.parent.glob(f".*.{self.path.name}"):
            stale.unlink()
        with replacing(self.path) as draft:
            np.savez(draft, header=json.dumps(header), **arrays)
        self._due = time.monotonic() + _TRAINING_PER_WRITING * (time.monotonic() - started)

    def set_aside(self, weights: Weights) -> Weights:
        """The same weights, read from a nameless file on the run's disk if they would take much memory."""
        if not self.writes or not isinstance(weights, dict) or sum(a.nbytes for a in weights.values()) < _MOST_HELD:
            return weights
        file = TemporaryFile(dir=self.path.parent.parent)  # noqa: SIM115  (it lives as long as the weights)
        np.savez(file, **weights)
        file.seek(0)
        stored = np.load(file, allow_pickle=False)
        weakref.finalize(stored, file.close)
        return stored

    def load(self) -> State | None:
        if not self.path.exists():
            return None
        weights: dict[str, Any] = {}
        with _opened(self.path) as (header, file):
            check_unchanged(header["identity"], self.identity, self.path.parent)
            for key in file.keys() - {"header"}:
                group, name = key.split("/", 1)
                weights.setdefault(group, {})[name] = file[key]
        return State(**header["progress"], weights=weights)


def stored_identity(path: Path) -> dict[str, Any]:
    with _opened(path) as (header, _):
        return header["identity"]


@contextmanager
def _opened(path: Path) -> Iterator[tuple[dict[str, Any], Mapping[str, Any]]]:
    """A checkpoint's header, and its arrays."""
    try:
        with np.load(path, allow_pickle=False) as file:
            header = json.loads(str(file["header"]))
            if header["format_version"] > FORMAT_VERSION:
                raise InputError(f"{path} was written by a newer release. Upgrade tfrec-denoise to resume it.")
            yield header, file
    except InputError:
        raise
    except (zipfile.BadZipFile, ValueError, KeyError, EOFError) as error:
        raise InputError(f"{path} is damaged ({error}). Start again with --overwrite.") from None


def check_unchanged(before: dict[str, Any], now: dict[str, Any], where: Path) -> None:
    """Refuse to go on with work that was begun with other settings or other data."""
    changes = [
        "the data" if key == "split_hash" else f"{key} (was {value!r}, now {now.get(key)!r})"
        for key, value in before.items()
        if now.get(key) != value
    ]
    if changes:
        raise InputError(
            f"Cannot resume {where}, because this has changed: {'; '.join(changes)}. "
            "Repeat the first command, or choose another --out."
        )
