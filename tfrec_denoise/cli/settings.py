"""Settings from a config file, `--set` and flags, each over the one before."""

from argparse import Namespace
from typing import Any

from tfrec_denoise.errors import InputError
from tfrec_denoise.run.storage import read_config

_FLAGS = ("model", "backbone", "preset", "epochs", "seed")
_NOT_SETTINGS = {
    "log",
    "out",
    "resume",
    "overwrite",
    "distribute",
    "tensorboard",
    "callbacks",
    "progress",
    "space",
    "tuner",
    "max_trials",
}


def gather_settings(args: Namespace) -> dict[str, Any]:
    """Merge the settings of `train` or `tune`.

    Args:
        args: the parsed flags.

    Returns:
        The model's settings and the data options, as keywords for `fit`.
    """
    settings = read_config(args.config) if args.config else {}
    for pair in args.set:
        key, equals, value = pair.partition("=")
        if not equals:
            raise InputError(f"--set takes key=value, not {pair!r}.")
        settings[key.strip().replace("-", "_")] = None if value == "null" else value
    if misplaced := _NOT_SETTINGS.intersection(settings):
        raise InputError(f"{min(misplaced)} is not a setting. See --help for the flags.")
    flags = {name: getattr(args, name) for name in _FLAGS if getattr(args, name) is not None}
    return settings | flags | args.data_options
