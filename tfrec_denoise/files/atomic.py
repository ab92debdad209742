"""Writing that leaves either the old file or the whole new one."""

import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml
from filelock import FileLock, Timeout

from tfrec_denoise.errors import InputError
from tfrec_denoise.files.places import PRIVATE_FILE, copy_permissions


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Write a file as a draft, which takes its place once it is safely on disk.

    Args:
        path: the file. If it exists, it keeps its permissions, and the draft is private meanwhile.

    Yields:
        The path to write to, which has the same ending.
    """
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file.")
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex[:8]}.{path.name}")
    try:
        if path.exists():
            draft.touch(PRIVATE_FILE)
        yield draft
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
        if path.exists():
            copy_permissions(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Be the only process that writes somewhere. The lock goes with the process, however that ends.

    Args:
        path: the place. The lock is a hidden file beside it.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(path.with_name(f".{path.name.lstrip('.')}.lock")).acquire(blocking=False)
    except Timeout:
        raise InputError(f"Another process is writing to {path}. Wait for it, or choose another folder.") from None
    with lock:
        yield


def write_json(path: Path, content: Any, indent: int | None = 2) -> None:
    """Replace a JSON file whole.

    Args:
        path: the file.
        content: plain values, with finite numbers.
        indent: the spaces for each level, or None for one line.
    """
    with replacing(path) as draft:
        draft.write_text(json.dumps(content, indent=indent, allow_nan=False) + "\n", encoding="utf-8")


def read_json(path: Path) -> Any:
    """Read a file that `write_json` wrote.

    Args:
        path: the file.

    Returns:
        Its content.
    """
    return json.loads(path.read_text(encoding="utf-8"))


def write_yaml(path: Path, content: dict[str, Any]) -> None:
    """Replace a YAML file whole.

    Args:
        path: the file.
        content: plain values by name, in the order to write them in.
    """
    with replacing(path) as draft:
        draft.write_text(yaml.safe_dump(content, sort_keys=False), encoding="utf-8")


def read_yaml(path: str | Path) -> dict[str, Any]:
    """Read a user's file of `key: value` lines. JSON is YAML too.

    Args:
        path: the file.

    Returns:
        Its values by name.
    """
    try:
        content = yaml.safe_load(Path(path).read_bytes()) or {}
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(content, dict):
        raise InputError(f"{path} must hold lines of the form `key: value`.")
    return {str(key): value for key, value in content.items()}
