import importlib
import pkgutil
import re
from pathlib import Path

import pytest

import tfrec_denoise.layers
import tfrec_denoise.models

ROOT = Path(__file__).parents[1]


def exists(name):
    """Whether a name is a folder or a dotted path in the package, or is defined among the models or layers."""
    if name.endswith("/"):
        return (ROOT / "tfrec_denoise" / name).is_dir()
    packages = tfrec_denoise.layers, tfrec_denoise.models
    modules = [each.name for p in packages for each in pkgutil.walk_packages(p.__path__, f"{p.__name__}.")]
    head, *rest = name.split(".")
    if (ROOT / "tfrec_denoise" / head).is_dir():
        return bool(pkgutil.resolve_name(f"tfrec_denoise.{name}"))
    found = [getattr(importlib.import_module(module), head, None) for module in modules]
    return any(thing is not None and all(hasattr(thing, part) for part in rest) for thing in found)


@pytest.mark.parametrize("page", ["hsd.md", "s2hyrec.md"])
def test_every_name_in_the_equation_tables_exists(page):
    table = (ROOT / "docs" / page).read_text(encoding="utf-8").split("| Eq. |")[1].split("\n\n")[0]
    names = re.findall(r"`(.+?)`", table)
    assert len(names) > 10
    assert [name for name in names if not exists(name)] == []
