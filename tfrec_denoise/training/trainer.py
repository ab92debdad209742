"""A model's `train_step`, an epoch at a time, on one device or many."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass

import keras
import numpy as np
import tensorflow as tf
from tqdm.auto import tqdm

from tfrec_denoise.data.batches import Batch
from tfrec_denoise.errors import Diverged
from tfrec_denoise.layers.optimizer import FusedAdam
from tfrec_denoise.layers.tracing import Traced
from tfrec_denoise.layers.weights import Weights, named_variables
from tfrec_denoise.models.neural import NeuralRecommender
from tfrec_denoise.training.config import TrainingConfig
from tfrec_denoise.training.pipeline import Batches

_SECONDS_BEFORE_BAR = 5  # a shorter epoch needs no bar of its own


@dataclass(frozen=True)
class Epoch:
    loss: float
    seconds: float
    seconds_per_step: float  # the median, with the wait for each batch


class Trainer:
    """Compiles a model that was made under `strategy`, and calls its `train_step` with a batch for each replica.

    It stands in for `Model.fit`, which fails under `MultiWorkerMirroredStrategy`.
    """

    def __init__(
        self, model: NeuralRecommender, config: TrainingConfig, strategy: tf.distribute.Strategy | None = None
    ) -> None:
        self.model = model
        self.batches = Batches(model, config.batch_size)
        self.strategy = strategy or tf.distribute.get_strategy()
        with self.strategy.scope():
            self.optimizer = FusedAdam(config.learning_rate, config.clip_norm)
            self.optimizer.build(model.trainable_weights)
            model.compile(self.optimizer, jit_compile=False)
        self._step = Traced(self._distributed_step)
        self._dataset: tf.data.Dataset | None = None
        self._pending: Iterator[Batch] = iter(())

    def run_epoch(
        self, epoch: int, callbacks: keras.callbacks.CallbackList | None = None, progress: bool = False
    ) -> Epoch:
        """Train on the model's adapted events once. Raises `Diverged` if the loss stops being a number."""
        callbacks = callbacks or keras.callbacks.CallbackList()
        started = time.perf_counter()
        steps, batches = self._start_batches(epoch)
        losses = []
        clock = [time.perf_counter()]
        for step in tqdm(range(steps), "steps", leave=False, delay=_SECONDS_BEFORE_BAR, disable=not progress or None):
            callbacks.on_train_batch_begin(step)
            loss = float(self._step(batches))
            if not math.isfinite(loss):
                raise Diverged(f"the loss became {loss} in epoch {epoch + 1}")
            losses.append(loss)
            clock.append(time.perf_counter())
            callbacks.on_train_batch_end(step, {"loss": loss})
            if self.model.stop_training:
                break
        return Epoch(float(np.mean(losses)), clock[-1] - started, float(np.median(np.diff(clock))))

    def state_variables(self) -> dict[str, keras.Variable]:
        """The optimiser's step count and moments."""
        names = {id(variable): name for name, variable in named_variables(self.model).items()}
        state = {"steps": self.optimizer.iterations}
        slots = zip(self.model.trainable_weights, self.optimizer.means, self.optimizer.squares, strict=True)
        for weight, mean, square in slots:
            state[f"{names[id(weight)]}:mean"] = mean
            state[f"{names[id(weight)]}:square"] = square
        return state

    def set_state(self, state: Weights) -> None:
        for name, variable in self.state_variables().items():
            variable.assign(state[name])

    def reset_state(self) -> None:
        for variable in self.state_variables().values():
            variable.assign(tf.zeros(variable.shape, variable.dtype))

    def _start_batches(self, epoch: int) -> tuple[int, tf.data.Iterator]:
        """The number of an epoch's steps, and this process's share of its batches."""
        replicas = self.strategy.num_replicas_in_sync
        ids = self.strategy.experimental_distribute_values_from_function(lambda c: c.replica_id_in_sync_group)
        local_replicas = self.strategy.experimental_local_results(ids)
        plan = self.batches.plan(epoch)
        first_step = int(self.optimizer.iterations.numpy())
        steps = range(first_step, first_step + math.ceil(len(plan) / replicas))
        self._pending = self.batches.of_epoch(plan, epoch, steps, replicas, local_replicas)
        if self._dataset is None:  # one dataset serves every epoch, since making one takes a trace
            self._dataset = self.batches.dataset(lambda: self._pending, plan, prefetch=len(local_replicas))
        return len(steps), iter(self._dataset)

    def _distributed_step(self, batches: tf.data.Iterator) -> tf.Tensor:
        own = self.strategy.experimental_distribute_values_from_function(lambda _: next(batches))
        logs = self.strategy.run(tf.autograph.experimental.do_not_convert(self.model.train_step), (own,))
        return self.strategy.reduce("MEAN", logs["loss"], None)
