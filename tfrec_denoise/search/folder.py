"""A search's folder: what it holds, and how nothing of the user's is lost there."""

import hashlib
import itertools
import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tfrec_denoise.errors import InputError
from tfrec_denoise.files.atomic import read_json, write_json
from tfrec_denoise.run.folder import draft_of
from tfrec_denoise.run.storage import reporting_damage
from tfrec_denoise.run.upgrade import FORMAT_VERSION, Stored, upgrade

logger = logging.getLogger(__name__)


class SearchFolder:
    """The paths under `--out`, and what `search.json` says of them."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self.about = self.path / "search.json"
        self.oracle = self.path / "oracle.json"
        self.checkpoints = self.path / "checkpoints"
        self.trials = self.path / "trials.csv"
        self.best_config = self.path / "best.yaml"
        self.best_run = self.path / "best"
        self.identity: dict[str, Any] | None = None  # what a stored search was begun with
        self.old_defaults: dict[str, Any] = {}  # those that it keeps from the release that began it
        self._digests: dict[str, str] = {}  # of each result, as the search left it

    def check_inputs(self, inputs: Iterable[object]) -> None:
        """Refuse a path among `inputs` that lies where the search writes."""
        files = (self.about, self.oracle, self.trials, self.best_config)
        folders = (self.checkpoints, self.best_run, draft_of(self.best_run))
        written = [path.resolve() for path in files + folders]
        paths = [Path(given).expanduser() for given in inputs if isinstance(given, str | Path)]
        for path in paths:
            if any(path.resolve().is_relative_to(place) for place in written):
                raise InputError(f"The search reads {path}, and would write there. Move it, or choose another --out.")

    def read(self) -> None:
        """Take in `search.json`, if there is one."""
        if not self.about.exists():
            return
        with reporting_damage(self.about):
            about = read_json(self.about)
            stored = Stored(about["format_version"], about["identity"], about.get("old_defaults", {}))
            stored = upgrade(stored, self.path)
            self.identity = dict(stored.settings)
            self.old_defaults = stored.old_defaults
            self._digests = dict(about.get("digests", {}))

    def begin(self, identity: dict[str, Any]) -> None:
        """Start a search here, unless the folder holds something else."""
        visible = self.path.rglob("[!.]*")
        if self.path.is_file() or any(entry.is_symlink() or not entry.is_dir() for entry in visible):
            raise InputError(f"{self.path} exists and is not a search, so it is left alone. Choose another --out.")
        self.identity = identity
        self._write_about()

    @contextmanager
    def renewing(self, result: Path) -> Iterator[None]:
        """Let the block replace `result`. One that is not as the search left it is first given another name."""
        if result.is_symlink() or (result.exists() and _digest(result) != self._digests.get(result.name)):
            spare = _spare_name(result)
            result.rename(spare)
            logger.warning(f"{result} may hold changes of yours, so it is kept as {spare}.")
        yield
        self._digests[result.name] = _digest(result)
        self._write_about()

    def _write_about(self) -> None:
        about = {"format_version": FORMAT_VERSION, "identity": self.identity, "old_defaults": self.old_defaults}
        write_json(self.about, about | {"digests": self._digests})


def _digest(path: Path) -> str:
    """A hash of a file, or of all the names and files in a folder."""
    if path.is_file():
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    if path.is_symlink() or not path.is_dir():
        return "neither a file nor a folder"
    listing = [(entry.name, _digest(entry)) for entry in sorted(path.iterdir())]
    return hashlib.sha256(repr(listing).encode()).hexdigest()


def _spare_name(path: Path) -> Path:
    names = (path.with_stem(f"{path.stem}-kept-{number}") for number in itertools.count(1))
    return next(name for name in names if not name.exists() and not name.is_symlink())
