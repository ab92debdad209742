"""Each epoch's figures as TensorBoard scalars."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import tensorflow as tf


def epoch_writer(folder: str | Path) -> Callable[[dict[str, Any]], None]:
    writer = tf.summary.create_file_writer(str(folder))

    def write(record: dict[str, Any]) -> None:
        valid = {f"valid/{name}": value for name, value in record.get("valid", {}).items()}
        with writer.as_default():
            for name, value in ({"loss": record["loss"], "seconds": record["seconds"]} | valid).items():
                # `tf.summary.scalar` would need TensorBoard installed where the training runs.
                metadata = tf.compat.v1.SummaryMetadata(plugin_data={"plugin_name": "scalars"})
                tf.summary.write(name, tf.constant(value, tf.float32), record["epoch"], metadata)
        writer.flush()

    return write
