"""Gradient steps, an epoch at a time, on one device or many."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf
from tqdm.auto import tqdm

from tfrec_denoise.data.batches import Batch, Examples, bucketed
from tfrec_denoise.data.interactions import Interactions
from tfrec_denoise.errors import Diverged
from tfrec_denoise.layers.graph import as_tensors
from tfrec_denoise.layers.precision import mixed_precision
from tfrec_denoise.layers.randomness import seeded
from tfrec_denoise.models.base import Recommender
from tfrec_denoise.models.weights import Weights, named_variables
from tfrec_denoise.training.losses import make_loss
from tfrec_denoise.training.optimizer import FusedAdam, condensed


@dataclass(frozen=True)
class Epoch:
    loss: float
    seconds: float
    seconds_per_step: float  # the median, with the wait for each batch


def _loose_spec(value: Any) -> tf.TypeSpec:
    """A spec that leaves every size open, so that one trace serves all batches."""
    if isinstance(value, tf.SparseTensor):
        return tf.SparseTensorSpec([None, None], value.dtype)
    return tf.TensorSpec([None] * np.ndim(value), np.asarray(value).dtype)


class Trainer:
    """Trains a model that was made under `strategy`. Every random draw follows from the seed and the epoch.

    Each replica takes a batch of its own, and a step applies the mean of their gradients.
    """

    def __init__(self, model: Recommender, strategy: tf.distribute.Strategy | None = None) -> None:
        self.model = model
        self.config = model.config
        self.strategy = strategy or tf.distribute.get_strategy()
        with self.strategy.scope():
            self.optimizer = FusedAdam(self.config.learning_rate, global_clipnorm=self.config.clip_norm)
            if model.trainable_weights:
                self.optimizer.build(model.trainable_weights)
        self._step = tf.function(self._distributed_step, autograph=False)
        self._dataset: tf.data.Dataset | None = None
        self._pending: Iterator[Batch] = iter(())

    def observe(self, events: Interactions) -> None:
        """Train on these events from now on."""
        vars(self).pop("ranking_loss", None)  # it holds the last stage's events
        self.model.observe(events)
        if self.model.trainable_weights:
            self.ranking_loss = make_loss(self.config, self.model.events)

    def set_state(self, state: Weights) -> None:
        for name, variable in self.state_variables().items():
            variable.assign(state[name])

    def state_variables(self) -> dict[str, Any]:
        """The optimiser's step count and moments."""
        names = {id(variable): name for name, variable in named_variables(self.model).items()}
        state = {"steps": self.optimizer.iterations}
        slots = zip(self.model.trainable_weights, self.optimizer.means, self.optimizer.squares, strict=True)
        for weight, mean, square in slots:
            state |= {f"{names[id(weight)]}:mean": mean, f"{names[id(weight)]}:square": square}
        return state

    def plan(self, epoch: int) -> list[Examples]:
        """An epoch's batches. The first few come twice if the replicas would not come out even."""
        rng = np.random.default_rng([self.config.seed, epoch])
        batches = bucketed(self.model.examples(rng), self.config.batch_size, rng)
        count = len(batches) + -len(batches) % self.strategy.num_replicas_in_sync
        return [batches[index % len(batches)] for index in range(count)]

    def batch(self, examples: Examples, epoch: int, index: int, step: int) -> Batch:
        rng = np.random.default_rng([self.config.seed, epoch, index + 1])
        batch = self.model.batch(examples, rng) | {"epoch": epoch, "step": step}
        batch |= self.ranking_loss.negatives(batch, rng) | {"seed": rng.integers(2**31, dtype=np.int32)}
        return as_tensors(self.model.complete(batch, rng))

    def loss(self, batch: Batch) -> tf.Tensor:
        """HSD's Eq. 15 and S²HyRec's Eq. 19: the ranking loss, the model's own terms, and L2."""
        with seeded(batch["seed"]):
            forward = self.model.forward(batch)
        loss = self.ranking_loss(forward, batch) + forward.penalty
        if self.config.l2:
            squares = [tf.nn.l2_loss(weight.value) for weight in self.model.regularized_weights()]
            loss += 2 * self.config.l2 * tf.add_n(squares or [0.0])
        return loss

    def run_epoch(self, epoch: int, progress: bool = False) -> Epoch:
        started = time.perf_counter()
        self.optimizer.learning_rate = self.config.learning_rate * self.config.rate_decay**epoch
        plan = self.plan(epoch)
        batches = self._start_batches(plan, epoch)
        losses, clock = [], [time.perf_counter()]
        steps = range(len(plan) // self.strategy.num_replicas_in_sync)
        for _ in tqdm(steps, "steps", leave=False, delay=5, disable=None if progress else True):
            losses.append(float(self._step(batches)))
            clock.append(time.perf_counter())
            if not math.isfinite(losses[-1]):
                raise Diverged(
                    f"Training diverged: the loss became {losses[-1]} in epoch {epoch + 1}. "
                    f"Lower learning_rate (now {self.config.learning_rate:g}), or set clip_norm."
                )
        return Epoch(float(np.mean(losses)), clock[-1] - started, float(np.median(np.diff(clock))))

    def _local_replicas(self) -> list[int]:
        ids = self.strategy.experimental_distribute_values_from_function(lambda c: c.replica_id_in_sync_group)
        return list(self.strategy.experimental_local_results(ids))

    def _start_batches(self, plan: list[Examples], epoch: int) -> tf.data.Iterator:
        """This process's share of an epoch's batches, made in the background."""
        replicas, local = self.strategy.num_replicas_in_sync, self._local_replicas()
        first_step = int(self.optimizer.iterations.numpy())
        self._pending = (
            self.batch(examples, epoch, index, first_step + index // replicas)
            for index, examples in enumerate(plan)
            if index % replicas in local
        )
        if self._dataset is None:
            signature = tf.nest.map_structure(_loose_spec, self.batch(plan[0], epoch, 0, 0))
            dataset = tf.data.Dataset.from_generator(lambda: self._pending, output_signature=signature)
            self._dataset = dataset.prefetch(len(local))
        return iter(self._dataset)

    def _distributed_step(self, batches: tf.data.Iterator) -> tf.Tensor:
        own = self.strategy.experimental_distribute_values_from_function(lambda _: next(batches))
        return self.strategy.reduce("SUM", self.strategy.run(self._replica_step, (own,)), None)

    @tf.autograph.experimental.do_not_convert
    def _replica_step(self, batch: Batch) -> tf.Tensor:
        weights = self.model.trainable_weights
        with mixed_precision(self.config.mixed_precision):
            with tf.GradientTape() as tape:
                loss = self.loss(batch) / self.strategy.num_replicas_in_sync
            pairs = zip(tape.gradient(loss, weights), weights, strict=True)
        self.optimizer.apply_gradients([(condensed(g, w), w) for g, w in pairs if g is not None])
        return loss
