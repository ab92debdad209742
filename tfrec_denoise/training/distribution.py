"""Which devices train."""

import json
import os
from functools import cache

import tensorflow as tf


def _task() -> tuple[dict, dict]:
    config = json.loads(os.environ.get("TF_CONFIG") or "{}")
    return config.get("cluster", {}), config.get("task", {})


def is_chief() -> bool:
    """Whether this process is the one that writes."""
    cluster, task = _task()
    return not cluster or (task["type"], task["index"]) == ("chief" if "chief" in cluster else "worker", 0)


@cache
def _cluster_strategy() -> tf.distribute.Strategy:
    """A process can join a cluster only once."""
    return tf.distribute.MultiWorkerMirroredStrategy()


def make_strategy(all_devices: bool) -> tf.distribute.Strategy:
    """The cluster in `TF_CONFIG` if there is one; else this machine's devices, or just one of them."""
    if _task()[0]:
        return _cluster_strategy()
    if not all_devices:
        return tf.distribute.get_strategy()
    devices = tf.config.list_logical_devices("GPU") or tf.config.list_logical_devices("CPU")
    return tf.distribute.MirroredStrategy([device.name for device in devices])


def agreed(strategy: tf.distribute.Strategy, value: float) -> float:
    """The mean of every worker's value, so that unlike processors still take the same decisions."""
    if strategy.num_replicas_in_sync == 1:
        return value
    values = strategy.experimental_distribute_values_from_function(lambda _: tf.constant(value, tf.float64))
    return float(strategy.reduce("MEAN", values, None))
