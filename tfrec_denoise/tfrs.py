"""The bridge to TensorFlow Recommenders, and the only module that imports it."""

import os
from typing import TYPE_CHECKING, Any

import numpy as np

import tfrec_denoise.models  # noqa: F401  (starts TensorFlow on Keras 3, before the switch below)
from tfrec_denoise.data.batches import Batch
from tfrec_denoise.data.interactions import Interactions
from tfrec_denoise.errors import InputError
from tfrec_denoise.models.config import NetworkConfig
from tfrec_denoise.models.neural import Forward
from tfrec_denoise.training.losses import RankingLoss

if TYPE_CHECKING:
    from tfrec_denoise.run.run import Run

import tensorflow as tf

# TFRS is written on `tf.keras`, which this makes Keras 2. The rest of the package imports `keras` itself.
os.environ["TF_USE_LEGACY_KERAS"] = "1"
try:
    import tensorflow_recommenders as tfrs
except (ImportError, AttributeError, ValueError) as error:
    raise InputError(
        f"TensorFlow Recommenders could not be imported ({error}). It needs the `tfrs` extra, no `scann`, and "
        "TF_USE_LEGACY_KERAS=1 set before anything uses `tf.keras`."
    ) from error


class RetrievalLoss(RankingLoss):
    """`tfrs.tasks.Retrieval`: the batch's other targets are the negatives, corrected for their popularity."""

    def __init__(self, config: NetworkConfig, events: Interactions, removes_seen: bool) -> None:
        super().__init__(config, events, removes_seen)
        self.task = tf.function(tfrs.tasks.Retrieval(remove_accidental_hits=True))  # it needs AutoGraph

    def negatives(self, batch: Batch, rng: np.random.Generator) -> Batch:
        chance = self.events.item_counts[batch["target"]] / len(self.events)
        return {"pool": batch["target"][:1], "sampling_chance": chance.astype(np.float32)}

    def __call__(self, forward: Forward, batch: Batch) -> tf.Tensor:
        return self.task(
            forward.queries,
            forward.positives,
            sample_weight=forward.weights,  # its loss is a sum
            candidate_sampling_probability=batch["sampling_chance"],
            candidate_ids=batch["target"],
            compute_metrics=False,
        )


def query_function(run: "Run") -> Any:
    """A `tf.function` from histories of text ids [batch, any], padded with "", to query vectors."""
    from tfrec_denoise.serving.signatures import Signatures, input_spec

    return tf.function(Signatures(run.model, run.log, k=1).query, [input_spec("history")], autograph=False)


def brute_force_index(run: "Run", k: int = 10) -> Any:
    """A `BruteForce` index of the served item matrix, which takes `query_function`'s vectors.

    It ranks by the dot product alone: without the transition counts, and without removing seen items.
    """
    index = tfrs.layers.factorized_top_k.BruteForce(k=k)
    return index.index(tf.convert_to_tensor(run.model.item_matrix())[1:], tf.constant(run.log.item_ids.tolist()))
