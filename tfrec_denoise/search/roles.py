"""The part that this process plays in a shared search, as the environment gives it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import tensorflow as tf

from tfrec_denoise.errors import InputError
from tfrec_denoise.training.distribution import is_chief

_PORTS = range(1, 1 << 16)  # TCP's, without the 0 that means "any"


@dataclass(frozen=True)
class Role:
    name: str
    is_chief: bool
    host: str  # the chief's
    port: int


def find_role() -> Role | None:
    """The role in Keras Tuner's variables, or else in `TF_CONFIG`. A process that searches alone has none."""
    if "KERASTUNER_ORACLE_IP" in os.environ:
        return _keras_tuner_role()
    try:
        return _cluster_role() if os.environ.get("TF_CONFIG") else None
    except InputError:
        raise
    except (ValueError, KeyError, IndexError, TypeError, AttributeError) as error:
        raise InputError(f"TF_CONFIG does not describe a cluster and a task ({error}). Mend it, or unset it.") from None


def _keras_tuner_role() -> Role:
    for variable in ("KERASTUNER_ORACLE_PORT", "KERASTUNER_TUNER_ID"):
        if variable not in os.environ:
            raise InputError(f"KERASTUNER_ORACLE_IP is set, but {variable} is not. Set both, or neither.")
    name = os.environ["KERASTUNER_TUNER_ID"]
    return _role(name, "chief" in name, os.environ["KERASTUNER_ORACLE_IP"], os.environ["KERASTUNER_ORACLE_PORT"])


def _cluster_role() -> Role | None:
    resolver = tf.distribute.cluster_resolver.TFConfigClusterResolver()
    jobs = resolver.cluster_spec().as_dict()
    if sum(map(len, jobs.values())) <= 1:
        return None
    address = (jobs.get("chief") or jobs["worker"])[0]
    host, _, port = address.rpartition(":")
    return _role(f"{resolver.task_type}{resolver.task_id}", is_chief(), host, port)


def _role(name: str, leads: bool, host: str, port: str) -> Role:
    if not host or not port.isdecimal() or int(port) not in _PORTS:
        raise InputError(f"The chief's address, {host}:{port}, needs a host and a port from 1 to {_PORTS[-1]}.")
    return Role(name, leads, host.strip("[]"), int(port))


@contextmanager
def outside_cluster() -> Iterator[None]:
    """Hide `TF_CONFIG` from `fit`. A process that has run trials can no longer join TensorFlow's cluster."""
    cluster = os.environ.pop("TF_CONFIG", None)
    try:
        yield
    finally:
        if cluster is not None:
            os.environ["TF_CONFIG"] = cluster
