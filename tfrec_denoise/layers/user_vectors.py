"""User vectors, for users that training has met and for those it has not."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

_RIDGE = 1e-3  # as a share of the mean variance: just enough to make the solution unique


class UserVectors(keras.Layer):
    """A table of user vectors. User -1, the unknown, gets a linear estimate from a summary of the history."""

    def __init__(
        self, num_users: int, width: int, initializer: Any = "zeros", trainable: bool = True, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.table = self.add_weight((num_users, width), initializer, trainable=trainable, name="table")
        self.slope = self.add_weight((width, width), "zeros", trainable=False, name="slope")
        self.intercept = self.add_weight((width,), "zeros", trainable=False, name="intercept")
        self.built = True

    def call(self, user: tf.Tensor, summary: tf.Tensor) -> tf.Tensor:
        """user [batch], summary [batch, width] -> [batch, width]."""
        estimate = tf.matmul(summary, self.slope) + self.intercept
        return tf.where(user[:, None] >= 0, tf.gather(self.table, tf.maximum(user, 0)), estimate)

    def learn_estimate(self, users: NDArray, summaries: NDArray) -> None:
        """Fit the estimate by ridge regression on known users."""
        x = summaries.astype(np.float64)
        y = tf.gather(self.table, users).numpy()
        centred = x - x.mean(0)
        gram = centred.T @ centred
        penalty = _RIDGE * np.trace(gram) / len(gram) + 1e-30
        slope = np.linalg.solve(gram + penalty * np.eye(len(gram)), centred.T @ y)
        self.slope.assign(slope)
        self.intercept.assign(y.mean(0) - x.mean(0) @ slope)
