"""Which devices train, and how the processes of a cluster stay alike."""

import json
import os
from functools import cache

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray


def _cluster_and_task() -> tuple[dict, dict]:
    config = json.loads(os.environ.get("TF_CONFIG") or "{}")
    return config.get("cluster", {}), config.get("task", {})


def is_chief() -> bool:
    """Whether `TF_CONFIG` makes this process the one that writes, as it is when there is no cluster."""
    cluster, task = _cluster_and_task()
    return not cluster or (task["type"], task["index"]) == ("chief" if "chief" in cluster else "worker", 0)


@cache
def _cluster_strategy() -> tf.distribute.Strategy:
    """A process can join a cluster only once."""
    return tf.distribute.MultiWorkerMirroredStrategy()


def make_strategy(all_devices: bool) -> tf.distribute.Strategy:
    """The cluster in `TF_CONFIG` if there is one; else this machine's devices, or just one of them."""
    cluster, _ = _cluster_and_task()
    if cluster:
        return _cluster_strategy()
    if not all_devices:
        return tf.distribute.get_strategy()
    devices = tf.config.list_logical_devices("GPU") or tf.config.list_logical_devices("CPU")
    return tf.distribute.MirroredStrategy([device.name for device in devices])


def chiefs_value(strategy: tf.distribute.Strategy, array: NDArray) -> NDArray:
    """The chief's `array` of floats, in every process of a cluster. All must call this, with arrays of one shape.

    Unlike processors round differently. Each would otherwise start from its own weights, gate other events, and
    take its own number of steps.
    """
    if not isinstance(strategy, tf.distribute.MultiWorkerMirroredStrategy):
        return array

    def contribution(replica: tf.distribute.experimental.ValueContext) -> tf.Tensor:
        return tf.constant(array if replica.replica_id_in_sync_group == 0 else np.zeros_like(array))

    return np.asarray(strategy.reduce("SUM", strategy.experimental_distribute_values_from_function(contribution), None))
