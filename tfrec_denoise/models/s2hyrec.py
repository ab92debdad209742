"""S²HyRec: self-supervised hypergraph sequential recommendation."""

from typing import Annotated, Any, ClassVar, Literal, Self

import keras
import numpy as np
import tensorflow as tf
from numpy.random import Generator
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from tfrec_denoise.config import Share
from tfrec_denoise.data.batches import Batch, Examples, predicting
from tfrec_denoise.data.graph import SlicedGraph
from tfrec_denoise.data.interactions import Interactions, ranges
from tfrec_denoise.data.split import Split
from tfrec_denoise.layers.graph import as_sparse_tensor, propagate
from tfrec_denoise.layers.s2hyrec import (
    CrossViewLoss,
    Hypergraph,
    LatestAttention,
    PooledSequence,
    SequenceAttention,
    SliceAttention,
    sigma,
)
from tfrec_denoise.layers.sequences import lengths_of, mean
from tfrec_denoise.layers.user_vectors import UserVectors
from tfrec_denoise.models.base import Forward, Recommender
from tfrec_denoise.models.config import ModelConfig

_ROWS_PER_CHUNK = 4096
_SEQUENCE_BRANCHES = {"latest": LatestAttention, "attention": SequenceAttention, "pooled": PooledSequence}


class S2HyRecConfig(ModelConfig):
    max_length: PositiveInt = 50
    batch_size: PositiveInt = 512
    learning_rate: PositiveFloat = 5e-3
    patience: PositiveInt = 8
    users_per_epoch: PositiveInt = 10_000
    recent_targets: PositiveInt = 6  # a user's positive is one of their last so many items
    slices: PositiveInt = 3  # T
    graph_layers: PositiveInt = 2  # L_g
    slice_heads: PositiveInt = 16
    hyperedges: PositiveInt = 512  # M
    hypergraph_layers: NonNegativeInt = 3
    # "attention" is Eq. 13-15, "latest" reads Eq. 14 at the last position, "pooled" is the released code.
    sequence: Literal["latest", "attention", "pooled"] = "latest"
    attention_layers: PositiveInt = 1  # L_a
    sequence_heads: PositiveInt = 2
    alpha: Annotated[float, Field(ge=0, le=1)] = 0.5
    dropout: Share = 0.5
    edge_dropout: Share = 0.3
    temperature: PositiveFloat = 0.1  # τ
    ssl_weight: NonNegativeFloat = 1e-6  # ε₁
    hide_targets: bool = True  # take a training target, and what follows it, out of the graph

    paper: ClassVar[dict[str, Any]] = {
        "candidates": "sampled",
        "seen_items": "remove",
        "max_length": 200,
        "sequence": "attention",
        "loss": "hinge",
        "negatives": 40,
        "learning_rate": 1e-3,
        "rate_decay": 0.96,
        "l2": 1e-2,
        "epochs": 150,
        "edge_dropout": 0.5,
        "hide_targets": False,
    }

    def rules(self, split: Split) -> dict[str, Any]:
        # An epoch has one example a user, so few users need small batches to make enough steps.
        return super().rules(split) | {"batch_size": int(np.clip(split.events.num_users // 8, 32, self.batch_size))}

    @model_validator(mode="after")
    def _heads_divide_width(self) -> Self:
        if self.width % self.slice_heads or self.width % self.sequence_heads:
            raise ValueError(
                f"slice_heads={self.slice_heads} and sequence_heads={self.sequence_heads} "
                f"must divide width={self.width}"
            )
        return self


class Side(keras.Layer):
    """The layers that users and items each have their own copy of."""

    def __init__(self, config: S2HyRecConfig, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.alpha = config.alpha
        self.hypergraph = Hypergraph(config.hyperedges, config.hypergraph_layers, config.dropout)
        self.slice_attention = SliceAttention(config.slice_heads)
        self.built = True

    def call(
        self, sliced: tf.Tensor, rows: tf.Tensor, hyperedges: tf.Tensor, training: bool = False
    ) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        """The temporal view, the global view, and their fusion (Eq. 16), each [n, width]."""
        temporal = self.slice_attention(sliced, training=training)
        global_view = sigma(tf.matmul(rows, hyperedges))  # Eq. 5
        return temporal, global_view, (1 - self.alpha) * temporal + self.alpha * global_view


class S2HyRec(Recommender):
    """Fuses a hypergraph view and a time-sliced graph view of users and items with a sequence encoder.

    Training computes the views for a batch's nodes. `refresh` computes them for all nodes and stores them,
    so that scoring never touches the graph.
    """

    config_class = S2HyRecConfig
    config: S2HyRecConfig

    def __init__(self, config: S2HyRecConfig, num_users: int, num_items: int, **kwargs: Any) -> None:
        super().__init__(config, num_users, num_items, **kwargs)
        rows, width = config.slices * (num_users + num_items + 1), config.width
        self.node_table = self.add_weight((rows, width), "glorot_uniform", name="node_table")
        self.user_side, self.item_side = Side(config), Side(config)
        self.cross_view_loss = CrossViewLoss(config.temperature)
        branch = _SEQUENCE_BRANCHES[config.sequence]
        self.sequence = branch(config.max_length, config.attention_layers, config.sequence_heads)

        self.user_vectors = UserVectors(num_users, width, trainable=False)
        self.item_vectors = self.add_weight((num_items + 1, width), "zeros", trainable=False)
        self.sequence_inputs = self.add_weight((num_items + 1, width), "zeros", trainable=False)

    def build(self, history_shape: Any = None) -> None:
        square = tf.zeros([self.config.width] * 2)
        for side in (self.user_side, self.item_side):
            side(tf.stack([square] * self.config.slices), square, side.hypergraph(square))
        self.cross_view_loss(square, square)
        super().build()

    def item_matrix(self) -> tf.Tensor:
        return self.item_vectors.value

    def call(self, history: tf.Tensor, user: tf.Tensor) -> tf.Tensor:
        lengths = lengths_of(history)
        user = self.user_vectors(user, mean(tf.gather(self.item_matrix(), history), lengths))
        return user + self.sequence(tf.gather(self.sequence_inputs.value, history), lengths)  # Eq. 17

    def observe(self, events: Interactions) -> None:
        super().observe(events)
        self.graph = events.derived(SlicedGraph, self.config.slices)

    def examples(self, rng: Generator) -> Examples:
        events, config = self.events, self.config
        users = rng.permutation(np.flatnonzero(events.lengths >= 2))[: config.users_per_epoch]
        choices = np.clip(events.lengths[users] - 3, 1, config.recent_targets)
        return predicting(events, events.offsets[users + 1] - 1 - rng.integers(choices), config.max_length)

    def complete(self, batch: Batch, rng: Generator) -> Batch:
        """Renumber the batch's items from 0, and cut out the part of the graph that they and its users need."""
        config, users = self.config, batch["user"]
        contrasted = np.union1d(batch["target"], batch["pool"])
        items = np.concatenate([contrasted, np.setdiff1d(batch["history"], contrasted)])
        row_of = np.zeros(self.num_items + 1, np.int32)
        row_of[items] = np.arange(len(items))
        hidden = None
        if config.hide_targets:
            hidden = ranges(batch["event"], self.events.offsets[users + 1] - batch["event"])
        nodes = np.concatenate([users, self.num_users + items])
        return batch | {
            "items": items,
            "contrasted": np.int32(len(contrasted)),
            "rows": {key: row_of[batch[key]] for key in ("history", "target", "pool")},
            "hops": tuple(self.graph.hops(nodes, config.graph_layers, config.edge_dropout, rng, hidden)),
        }

    def forward(self, batch: Batch) -> Forward:
        table = tf.convert_to_tensor(self.node_table.value)
        users, items, rows = batch["user"], batch["items"], batch["rows"]
        sliced = self._by_slice(propagate(table, batch["hops"], sigma))
        sliced_users, sliced_items = tf.split(sliced, [tf.size(users), tf.size(items)], 1)
        overall_users, overall_items = self._overall(table)

        def views(side: Side, sliced: tf.Tensor, overall: tf.Tensor, chosen: tf.Tensor) -> tuple[tf.Tensor, ...]:
            hyperedges = side.hypergraph(overall, training=True)
            return side(sliced, tf.gather(overall, chosen), hyperedges, training=True)

        user_temporal, user_global, user_fused = views(self.user_side, sliced_users, overall_users, users)
        item_temporal, item_global, item_fused = views(self.item_side, sliced_items, overall_items, items)
        history = tf.gather(self._sequence_input(item_temporal, item_fused), rows["history"])
        queries = user_fused + self.sequence(history, lengths_of(batch["history"]), training=True)  # Eq. 17

        contrasted = batch["contrasted"]
        ssl = self.cross_view_loss(user_temporal, user_global)  # Eq. 11
        ssl += self.cross_view_loss(item_temporal[:contrasted], item_global[:contrasted])
        positives, pool = tf.gather(item_fused, rows["target"]), tf.gather(item_fused, rows["pool"])
        return Forward(queries, positives, pool, batch["weight"], self.config.ssl_weight * ssl)

    def regularized_weights(self) -> list[keras.Variable]:
        return [
            self.node_table,
            self.sequence.positions,
            self.user_side.hypergraph.w,
            self.item_side.hypergraph.w,
        ]

    def refresh(self) -> None:
        table, nodes = tf.convert_to_tensor(self.node_table.value), self.graph.nodes
        sliced = []
        for block in (slice(start, start + nodes) for start in range(0, len(table), nodes)):
            adjacency = as_sparse_tensor(self.graph.adjacency[block, block])
            sliced.append(propagate(table[block], [adjacency] * self.config.graph_layers, sigma))
        overall_users, overall_items = self._overall(table)
        _, user_fused = self._all_views(self.user_side, [x[: self.num_users] for x in sliced], overall_users)
        temporal, fused = self._all_views(self.item_side, [x[self.num_users :] for x in sliced], overall_items)
        self.user_vectors.table.assign(user_fused)
        self.item_vectors.assign(fused)
        self.sequence_inputs.assign(self._sequence_input(temporal, fused))
        super().refresh()

    def _all_views(self, side: Side, sliced: list[tf.Tensor], overall: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Every node's temporal and fused view, a chunk at a time so that the attention stays in cache."""
        hyperedges = side.hypergraph(overall)
        chunks = (slice(start, start + _ROWS_PER_CHUNK) for start in range(0, len(overall), _ROWS_PER_CHUNK))
        views = [side(tf.stack([x[rows] for x in sliced]), overall[rows], hyperedges)[::2] for rows in chunks]
        temporal, fused = zip(*views, strict=True)
        return tf.concat(temporal, 0), tf.concat(fused, 0)

    def _by_slice(self, rows: tf.Tensor) -> tf.Tensor:
        return tf.reshape(rows, [self.config.slices, -1, self.config.width])

    def _overall(self, table: tf.Tensor) -> list[tf.Tensor]:
        """Eq. 2's E for users and for items: the mean of the slices' tables."""
        overall = tf.reduce_mean(self._by_slice(table), 0)
        return tf.split(overall, [self.num_users, self.num_items + 1])

    def _sequence_input(self, temporal: tf.Tensor, fused: tf.Tensor) -> tf.Tensor:
        return fused if self.config.sequence == "pooled" else temporal
