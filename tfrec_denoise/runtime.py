"""What the package asks of TensorFlow and Keras. It leaves alone whatever the caller has chosen."""

import os
import platform
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import cache

from tfrec_denoise.errors import InputError

# Entered while TensorFlow is imported. A command, which owns its process, uses it to start quietly.
around_start: Callable[[], AbstractContextManager] = nullcontext


def suggest_tensorflow_defaults() -> None:
    """Fill in the variables that TensorFlow reads as it starts, unless they are set."""
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
    if platform.machine().lower() in ("x86_64", "amd64"):
        # Off by default on many AMD processors, where it makes large operations several times faster.
        os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")


@cache
def start_tensorflow() -> None:
    """Import Keras, and refuse any backend but TensorFlow."""
    fix = "tfrec-denoise needs Keras on TensorFlow. Set KERAS_BACKEND=tensorflow before Keras is imported."
    try:
        with around_start():
            import keras
    except ImportError as error:
        raise InputError(f"Keras did not start ({error}). {fix}") from error
    if keras.backend.backend() != "tensorflow":
        raise InputError(f"Keras runs on {keras.backend.backend()} here. {fix}")
