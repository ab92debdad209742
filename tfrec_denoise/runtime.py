"""Starts TensorFlow quietly, with its fast CPU kernels, and so that results repeat."""

import gc
import importlib
import os
import platform
import sys
import tempfile
from functools import cache


@cache
def start_tensorflow() -> None:
    if "tensorflow" not in sys.modules:
        os.environ["KERAS_BACKEND"] = "tensorflow"
        os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
        if platform.machine().lower() in ("x86_64", "amd64"):
            # Off by default on many AMD processors, where it makes large operations several times faster.
            os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
        if os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3") == "3":
            _import_quietly()
    # This pass orders sums by their nodes' names, and so by how many layers the process has made before.
    options = {"arithmetic_optimization": False}
    importlib.import_module("tensorflow").config.optimizer.set_experimental_options(options)


def _import_quietly() -> None:
    """The first lines are written by C++ before it reads the log level."""
    stderr, collecting = os.dup(2), gc.isenabled()
    gc.disable()  # it would search the import's many lasting objects again and again
    with tempfile.TemporaryFile() as sink:
        os.dup2(sink.fileno(), 2)
        try:
            tensorflow = importlib.import_module("tensorflow")
            tensorflow.config.list_physical_devices()
            tensorflow.get_logger().setLevel("ERROR")
        finally:
            os.dup2(stderr, 2)
            os.close(stderr)
            if collecting:
                gc.enable()
