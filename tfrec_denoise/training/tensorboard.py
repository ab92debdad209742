"""Each epoch's figures as TensorBoard scalars."""

from pathlib import Path

import keras
import tensorflow as tf


class ScalarWriter(keras.callbacks.Callback):
    """Unlike Keras's `TensorBoard`, it does not need TensorBoard installed where the training runs."""

    def __init__(self, folder: str | Path) -> None:
        super().__init__()
        self.writer = tf.summary.create_file_writer(str(folder))

    def on_epoch_end(self, epoch: int, logs: dict[str, float] | None = None) -> None:
        metadata = tf.compat.v1.SummaryMetadata(plugin_data={"plugin_name": "scalars"})
        with self.writer.as_default():
            for name, value in (logs or {}).items():
                tf.summary.write(name.replace("val_", "valid/"), tf.constant(value, tf.float32), epoch + 1, metadata)
        self.writer.flush()
