"""Graph functions whose results repeat exactly."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import tensorflow as tf
from tensorflow.python.eager import context


class Traced:
    """A `tf.function` that runs without Grappler's arithmetic pass, whatever the rest of the process uses.

    That pass orders sums by their nodes' names, so rounding would depend on what the process had traced before.

    Args:
        function: what to trace.
        *signature: the specs of its arguments, for one trace that serves all shapes.
    """

    def __init__(self, function: Callable[..., Any], *signature: Any) -> None:
        # TensorFlow counts traces by a function's code, and would warn of several models'. A `partial` counts alone.
        self.function = tf.function(partial(function), signature or None, autograph=False)

    def __call__(self, *arguments: Any) -> Any:
        runtime = context.context()
        callers = runtime.function_call_options  # they belong to this thread
        runtime.function_call_options = _without_arithmetic_pass(callers.executor_type, callers.config_proto_serialized)
        try:
            return self.function(*arguments)
        finally:
            runtime.function_call_options = callers


@cache
def _without_arithmetic_pass(executor_type: str | None, serialized_config: bytes) -> Any:
    config = tf.compat.v1.ConfigProto.FromString(serialized_config)
    passes = config.graph_options.rewrite_options
    passes.arithmetic_optimization = passes.OFF
    return context.FunctionCallOptions(executor_type, config)
