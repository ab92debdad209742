"""S²HyRec: Self-Supervised Hypergraph Sequential Recommendation (Liu et al.)."""

from typing import Annotated, Any, ClassVar, Literal, Self

import keras
import tensorflow as tf
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from tfrec_denoise.config import Share
from tfrec_denoise.data.batches import Batch
from tfrec_denoise.data.graph import SlicedGraph
from tfrec_denoise.layers import s2hyrec as layers
from tfrec_denoise.layers.graph import SliceFusion, propagate, with_mean
from tfrec_denoise.layers.randomness import uniform
from tfrec_denoise.layers.s2hyrec import sigma
from tfrec_denoise.models.graph import GraphConfig, GraphModel, Views

_NODES_FOR_GRAM = 4096
_SEQUENCES = {"latest": layers.LatestAttention, "attention": layers.SequenceAttention, "pooled": layers.PooledSequence}


class AttentiveGraphConfig(GraphConfig):
    slice_heads: PositiveInt = 16
    attention_layers: PositiveInt = 1  # L_a
    sequence_heads: PositiveInt = 2
    ssl_weight: NonNegativeFloat = 1e-6  # ε₁

    @model_validator(mode="after")
    def _heads_divide_width(self) -> Self:
        if self.width % self.slice_heads or self.width % self.sequence_heads:
            raise ValueError(
                f"slice_heads={self.slice_heads} and sequence_heads={self.sequence_heads} "
                f"must divide width={self.width}"
            )
        return self


class S2HyRecConfig(AttentiveGraphConfig):
    global_view: Literal["hypergraph", "graph", "none"] = "hypergraph"
    hyperedges: PositiveInt = 512  # M
    hypergraph_layers: NonNegativeInt = 3
    slice_fusion: Literal["attention", "sum", "gru"] = "attention"
    # "attention" is Eq. 13-15, "latest" reads Eq. 14 at the last position, "pooled" is the released code.
    sequence: Literal["latest", "attention", "pooled", "none"] = "latest"
    alpha: Annotated[float, Field(ge=0, le=1)] = 0.5
    dropout: Share = 0.5
    temperature: PositiveFloat = 0.1  # τ

    paper: ClassVar[dict[str, Any]] = {"sequence": "attention"}

    @property
    def can_sample(self) -> bool:
        return self.global_view != "graph"

    @model_validator(mode="after")
    def _one_graph_is_sampled(self) -> Self:
        if self.fan_out and not self.can_sample:
            raise ValueError("global_view=graph reads the whole graph, and so needs fan_out=0")
        return self


def _slice_fusion(config: S2HyRecConfig) -> SliceFusion:
    if config.slice_fusion == "attention":
        return layers.SliceAttention(config.slice_heads)
    return layers.SliceSum() if config.slice_fusion == "sum" else layers.SliceGRU(config.width)


class S2HyRec(GraphModel):
    """Fuses a hypergraph view and a time-sliced graph view of users and items with a sequence encoder.

    Users and items each have their own hypergraph and their own attention over slices.
    """

    config_class = S2HyRecConfig
    config: S2HyRecConfig

    def __init__(self, config: S2HyRecConfig, num_users: int, num_items: int, **kwargs: Any) -> None:
        branch = _SEQUENCES.get(config.sequence)
        sequence = branch(config.max_length, config.attention_layers, config.sequence_heads) if branch else None
        super().__init__(config, num_users, num_items, sequence, **kwargs)
        self.slice_fusions = [_slice_fusion(config) for _ in ("users", "items")]
        sides = ("users", "items") if config.global_view == "hypergraph" else ()
        self.hypergraphs = [
            layers.Hypergraph(
                config.hyperedges, config.hypergraph_layers, config.dropout, normalize=bool(config.fan_out)
            )
            for _ in sides
        ]
        self.cross_view_loss = layers.CrossViewLoss(config.temperature)
        self.cross_view_loss(tf.ones([1, config.width]), tf.ones([1, config.width]))

    def graphs(self) -> dict[str, SlicedGraph]:
        whole = {"whole": self.events.derived(SlicedGraph, 1, True)} if self.config.global_view == "graph" else {}
        return super().graphs() | whole

    def views(self, table: tf.Tensor, field: Batch, training: bool) -> tuple[Views, Views]:
        sampled = training and self.config.fan_out
        table, overall = (table, None) if sampled else with_mean(table, self.config.slices)  # the mean is Eq. 2's E
        sliced = self.by_side(propagate(table, field["hops"], sigma), field, self.config.slices)  # Eq. 6-8
        temporal = [fusion.fuse(x, training) for fusion, x in zip(self.slice_fusions, sliced, strict=True)]
        if self.config.global_view == "none":
            return Views(temporal[0]), Views(temporal[1])
        if self.config.global_view == "graph":
            wide = [x[0] for x in self.by_side(propagate(overall, field["whole"], sigma), field, 1)]
        else:
            sides = self._sampled_sides(table, field) if sampled else self._sides(overall, field)
            wide = [
                sigma(tf.matmul(own, hypergraph(every, training=training)))  # Eq. 5
                for hypergraph, (own, every) in zip(self.hypergraphs, sides, strict=True)
            ]
        users, items = map(self._fused, temporal, wide)
        return users, items

    def penalty(self, users: Views, items: Views, batch: Batch) -> tf.Tensor | float:
        """Eq. 11, over the batch's users and its positive and negative items."""
        if not self.config.ssl_weight or not users.parts:
            return 0.0
        ranked = [view[: batch["ranked"]] for view in items.parts]
        return self.config.ssl_weight * (self.cross_view_loss(*users.parts) + self.cross_view_loss(*ranked))

    def regularized_weights(self) -> list[keras.Variable]:
        return super().regularized_weights() + [hypergraph.w for hypergraph in self.hypergraphs]

    def _sides(self, overall: tf.Tensor, field: Batch) -> list[tuple[tf.Tensor, tf.Tensor]]:
        """For users and for items: E of the field's nodes, and E of all of them."""
        tables, chosen = tf.split(overall, [self.num_users, self.num_items + 1]), (field["user"], field["items"])
        return [(tf.gather(table, rows), table) for table, rows in zip(tables, chosen, strict=True)]

    def _sampled_sides(self, table: tf.Tensor, field: Batch) -> list[tuple[tf.Tensor, tf.Tensor]]:
        """`_sides`, with a sample in place of all nodes. Its EᵀE is theirs but for scale, and takes no gradient."""
        slices, sides = self.config.slices, []
        own = self.by_side(table[: field["hops"].matrices[-1].dense_shape[0]], field, slices)
        for rows, first, count in zip(own, (0, self.num_users), (self.num_users, self.num_items + 1), strict=True):
            nodes = first + tf.cast(uniform([_NODES_FOR_GRAM]) * count, tf.int64) % count
            sample = tf.gather(self.node_table.value, self.nodes * tf.range(slices, dtype=tf.int64)[:, None] + nodes)
            sides.append((tf.reduce_mean(rows, 0), tf.stop_gradient(tf.reduce_mean(sample, 0))))
        return sides

    def _fused(self, temporal: tf.Tensor, global_view: tf.Tensor) -> Views:
        fused = (1 - self.config.alpha) * temporal + self.config.alpha * global_view  # Eq. 16
        return Views(fused, None if self.config.sequence == "pooled" else temporal, (temporal, global_view))
