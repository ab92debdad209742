"""Names that are imported on first use, so that `--help` waits for neither pandas nor TensorFlow."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any


def exports(package: str, names_by_module: dict[str, list[str]]) -> Callable[[str], Any]:
    """A package's `__getattr__`."""
    homes = {name: module for module, names in names_by_module.items() for name in names}

    def get(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return resolve_name(f"{package}.{homes[name]}:{name}")

    return get
