"""Reading the log of a `fit` or a `tune`, with the data options among its flat settings."""

import logging
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from tfrec_denoise.data import DataConfig, Log, load_log
from tfrec_denoise.data.config import with_paper_defaults
from tfrec_denoise.data.named import DATASETS
from tfrec_denoise.data.summary import describe
from tfrec_denoise.errors import InputError

logger = logging.getLogger(__name__)

DEFAULT_MODEL = "hsd"

Source: TypeAlias = Log | pd.DataFrame | str | Path


def read(source: Source, settings: dict[str, Any]) -> tuple[Log, dict[str, Any]]:
    """The log, read with the data options among `settings`, and the model's settings, its name included."""
    options = {key: value for key, value in settings.items() if key in DataConfig.model_fields}
    if isinstance(source, Log) and options:
        raise InputError(f"The log is loaded already: give {', '.join(options)} to load_log instead.")
    resolved = with_paper_defaults(options) if settings.get("preset") == "paper" else options
    log = source if isinstance(source, Log) else load_log(source, **resolved)
    logger.info(describe(log))
    named = DATASETS.get(log.summary.get("dataset") or "")
    defaults = {"model": (named and named.model) or DEFAULT_MODEL}
    if settings.get("backbone"):
        defaults["model"] = "hsd"
    settings = defaults | {key: value for key, value in settings.items() if key not in options}
    # Caser's window is part of its architecture, not a length of history.
    if named and settings.get("preset") == "paper" and "caser" not in (settings["model"], settings.get("backbone")):
        settings = named.paper_settings | settings
    return log, settings
