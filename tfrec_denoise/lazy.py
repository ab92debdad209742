"""Names that are imported on first use, so that `--help` waits for neither pandas nor TensorFlow."""

import sys
from pkgutil import resolve_name
from types import ModuleType
from typing import Any


def export_lazily(package: str, names_by_module: dict[str, list[str]]) -> None:
    """Give a package the names that some of its modules define."""
    homes = {name: module for module, names in names_by_module.items() for name in names}

    class LazyPackage(ModuleType):
        def __getattr__(self, name: str) -> Any:
            if name not in homes:
                raise AttributeError(f"module {package!r} has no attribute {name!r}")
            return resolve_name(f"{package}.{homes[name]}:{name}")

        def __setattr__(self, name: str, value: Any) -> None:
            # Importing the command `tfrec_denoise.tune` must not hide the function of that name.
            if not (name in homes and isinstance(value, ModuleType)):
                super().__setattr__(name, value)

        def __dir__(self) -> list[str]:
            return sorted({*super().__dir__(), *homes})

    sys.modules[package].__class__ = LazyPackage
