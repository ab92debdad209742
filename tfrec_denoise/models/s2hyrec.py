"""S²HyRec: Self-Supervised Hypergraph Sequential Recommendation (Liu et al.)."""

from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

import keras
import tensorflow as tf
from pydantic import Field, NonNegativeFloat, PositiveFloat, model_validator

from tfrec_denoise.config import Depth, Share, Size
from tfrec_denoise.data.batches import Batch
from tfrec_denoise.data.graph import SlicedGraph
from tfrec_denoise.data.interactions import Interactions
from tfrec_denoise.layers import s2hyrec as layers
from tfrec_denoise.layers.graph import SliceFusion, propagate, with_mean
from tfrec_denoise.layers.randomness import uniform
from tfrec_denoise.layers.s2hyrec import sigma
from tfrec_denoise.models.graph import GraphConfig, GraphModel, Views

_SIDES = ("users", "items")
_NODES_FOR_GRAM = 4096  # many times the width, and so a close estimate
_SEQUENCES = {"latest": layers.LatestAttention, "attention": layers.SequenceAttention, "pooled": layers.PooledSequence}


class AttentiveGraphConfig(GraphConfig):
    slice_heads: Size = 16
    """The heads of the attention over slices."""
    attention_layers: Depth = 1
    """L_a: the layers of the sequence branch."""
    sequence_heads: Size = 2
    """The heads of the sequence branch."""
    ssl_weight: NonNegativeFloat = 1e-6
    """ε₁: the weight of the self-supervised loss."""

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
    """What gives the global intent. The other two values are the paper's ablations."""
    hyperedges: Size = 512
    """M: the hyperedges of each hypergraph."""
    hypergraph_layers: Annotated[int, Field(ge=0, le=64)] = 3
    """The residual layers over hyperedges, in Eq. 4."""
    normalize_gram: bool = True
    """Scale Eq. 3's EᵀE to norm 1, which keeps training stable. Sampled neighbourhoods always do."""
    slice_fusion: Literal["attention", "sum", "gru"] = "attention"
    """What joins the slices. The other two values are the paper's ablations."""
    sequence: Literal["latest", "attention", "pooled", "none"] = "latest"
    """`attention` is Eq. 13-15, `latest` reads Eq. 14 at the last position, and `pooled` is the released code."""
    alpha: Annotated[float, Field(ge=0, le=1)] = 0.5
    """α: the global view's share in Eq. 16."""
    dropout: Share = 0.5
    """The share of hyperedges that a training step leaves out."""
    temperature: PositiveFloat = 0.1
    """τ of the contrastive loss."""

    paper: ClassVar[dict[str, Any]] = {"sequence": "attention", "normalize_gram": False}

    @property
    def can_sample(self) -> bool:
        return self.global_view != "graph"

    @model_validator(mode="after")
    def _one_graph_is_sampled(self) -> Self:
        if self.fan_out and not self.can_sample:
            raise ValueError("global_view=graph reads the whole graph, and so needs fan_out=0")
        return self


class _Side(NamedTuple):
    """Eq. 2's E, of users or of items."""

    own: tf.Tensor  # the rows of the field's nodes
    every: tf.Tensor  # the rows of all nodes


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

    def __init__(self, config: S2HyRecConfig, *args: Any, **kwargs: Any) -> None:
        super().__init__(config, *args, **kwargs)
        self.slice_fusions = [_slice_fusion(config) for _ in _SIDES]
        normalize = config.normalize_gram or bool(config.fan_out)
        self.hypergraphs = [
            layers.Hypergraph(config.hyperedges, config.hypergraph_layers, config.dropout, normalize)
            for _ in (_SIDES if config.global_view == "hypergraph" else ())
        ]
        self.cross_view_loss = layers.CrossViewLoss(config.temperature)
        self.cross_view_loss(tf.ones([1, config.width]), tf.ones([1, config.width]))  # only training would build it

    def make_sequence_branch(self) -> keras.Layer | None:
        config = self.config
        branch = _SEQUENCES.get(config.sequence)
        return branch(config.max_length, config.attention_layers, config.sequence_heads) if branch else None

    def graphs(self, events: Interactions) -> dict[str, SlicedGraph]:
        graphs = super().graphs(events)
        if self.config.global_view == "graph":
            graphs["whole"] = events.derived(SlicedGraph, 1, True)
        return graphs

    def views(self, table: tf.Tensor, field: Batch, training: bool) -> tuple[Views, Views]:
        config = self.config
        is_sampled = training and config.fan_out
        table, overall = (table, None) if is_sampled else with_mean(table, config.slices)  # the mean is Eq. 2's E
        sliced = self.by_side(propagate(table, field["hops"], sigma), field, config.slices)  # Eq. 6-8
        temporal = [fusion.fuse(side, training) for fusion, side in zip(self.slice_fusions, sliced, strict=True)]
        if config.global_view == "none":
            return Views(temporal[0]), Views(temporal[1])
        if config.global_view == "graph":
            global_views = [side[0] for side in self.by_side(propagate(overall, field["whole"], sigma), field, 1)]
        else:
            sides = self._sampled_sides(table, field) if is_sampled else self._sides(overall, field)
            global_views = self._global_views(sides, training)
        users, items = map(self._fused, temporal, global_views)
        return users, items

    def penalty(self, users: Views, items: Views, batch: Batch) -> tf.Tensor | float:
        """Eq. 11, over the batch's users and its positive and negative items."""
        if not self.config.ssl_weight or not users.parts:
            return 0.0
        ranked = [view[: batch["ranked"]] for view in items.parts]
        return self.config.ssl_weight * (self.cross_view_loss(*users.parts) + self.cross_view_loss(*ranked))

    def regularized_weights(self) -> list[keras.Variable]:
        return super().regularized_weights() + [hypergraph.w for hypergraph in self.hypergraphs]

    def _global_views(self, sides: list[_Side], training: bool) -> list[tf.Tensor]:
        """Eq. 5, for users and for items."""
        return [
            sigma(tf.matmul(side.own, hypergraph(side.every, training=training)))
            for hypergraph, side in zip(self.hypergraphs, sides, strict=True)
        ]

    def _sides(self, overall: tf.Tensor, field: Batch) -> list[_Side]:
        users, items = tf.split(overall, [self.num_users, self.num_items + 1])
        return [_Side(tf.gather(users, field["user"]), users), _Side(tf.gather(items, field["items"]), items)]

    def _sampled_sides(self, table: tf.Tensor, field: Batch) -> list[_Side]:
        """`_sides`, with a sample in place of all nodes. Its EᵀE is theirs but for scale, and takes no gradient."""
        own_rows = table[: field["hops"].matrices[-1].dense_shape[0]]
        users, items = self.by_side(own_rows, field, self.config.slices)
        return [
            _Side(tf.reduce_mean(users, 0), self._sample_of_nodes(0, self.num_users)),
            _Side(tf.reduce_mean(items, 0), self._sample_of_nodes(self.num_users, self.num_items + 1)),
        ]

    def _sample_of_nodes(self, first: int, count: int) -> tf.Tensor:
        """E of random nodes among the `count` from `first` on."""
        nodes = first + tf.cast(uniform([_NODES_FOR_GRAM]) * count, tf.int64) % count
        slice_starts = self.nodes * tf.range(self.config.slices, dtype=tf.int64)
        by_slice = tf.gather(self.node_table.value, slice_starts[:, None] + nodes)
        return tf.stop_gradient(tf.reduce_mean(by_slice, 0))

    def _fused(self, temporal: tf.Tensor, global_view: tf.Tensor) -> Views:
        fused = (1 - self.config.alpha) * temporal + self.config.alpha * global_view  # Eq. 16
        return Views(fused, None if self.config.sequence == "pooled" else temporal, (temporal, global_view))
