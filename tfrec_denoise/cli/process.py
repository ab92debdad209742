"""Setting up a command's own process. The Python API does none of this."""

import atexit
import gc
import os
import re
import signal
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tfrec_denoise import runtime

# What TensorFlow prints on every start, and on every machine that has no NVIDIA driver (error 303).
_ROUTINE_LINES = re.compile(
    r"^(I\d{4} .*|WARNING: All log messages.*|To enable the following instructions.*"
    r"|E\d{4} .*cuInit: UNKNOWN ERROR \(303\)(\n=== Source Location Trace.*\n.*\n)?)\n",
    re.MULTILINE,
)


def set_up_process(on_interrupt: Callable[[], int] | None = None) -> None:
    """Choose Keras's backend, keep TensorFlow's routine lines off stderr, and arrange a quick exit.

    Args:
        on_interrupt: for work that survives a kill: what Ctrl-C calls before the process ends with the status that
            it returns. A `KeyboardInterrupt` inside TensorFlow can abort the process instead.
    """
    if "tensorflow" in sys.modules:  # `main` is being called from someone else's program
        return
    os.environ["KERAS_BACKEND"] = "tensorflow"
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")  # errors, such as CUDA's, still show
    runtime.around_start = _quiet_start
    if on_interrupt and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, lambda *_: os._exit(on_interrupt()))
    atexit.register(gc.freeze)  # taking TensorFlow's objects apart one by one would delay the exit


@contextmanager
def _quiet_start() -> Iterator[None]:
    gc.disable()  # it would search the import's many lasting objects again and again
    try:
        with _without_routine_lines():
            yield
            import tensorflow as tf

            tf.config.list_physical_devices()
            tf.get_logger().setLevel("ERROR")
    finally:
        gc.enable()


@contextmanager
def _without_routine_lines() -> Iterator[None]:
    """TensorFlow's first lines come from C++, before it reads its log level."""
    stderr = os.dup(2)
    with tempfile.TemporaryFile("w+", errors="replace") as captured:
        os.dup2(captured.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(stderr, 2)
            os.close(stderr)
            captured.seek(0)
            sys.stderr.write(_ROUTINE_LINES.sub("", captured.read()))
