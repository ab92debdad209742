"""LightGCN (He et al., SIGIR 2020)."""

from typing import Annotated, Any, ClassVar

import tensorflow as tf
from pydantic import Field

from tfrec_denoise.data.batches import Batch
from tfrec_denoise.data.graph import WholeGraph
from tfrec_denoise.layers.graph import propagate
from tfrec_denoise.models.graph import GraphConfig, GraphModel, Views


class LightGCNConfig(GraphConfig):
    slices: Annotated[int, Field(ge=1, le=1)] = 1
    """It has one graph of all time."""

    # It knows no order, so any event will do as a target.
    defaults: ClassVar[dict[str, Any]] = {"graph_layers": 3, "recent_targets": 1_000_000}
    paper: ClassVar[dict[str, Any]] = {"loss": "bpr", "l2": 1e-6, "edge_dropout": 0.0, "rate_decay": 1.0}


class LightGCN(GraphModel):
    """The mean of a node's own vector and of each round of averaging over its neighbours."""

    config_class = LightGCNConfig
    normalizes_graph = True

    def views(self, table: tf.Tensor, field: Batch, training: bool) -> tuple[Views, Views]:
        depth = self.config.graph_layers
        hops = field["hops"]
        spread = propagate(table, hops, tf.identity)
        own = table if isinstance(hops, WholeGraph) else tf.gather(table, hops.rows[: tf.shape(spread)[0]])
        users, items = self.by_side((own + depth * spread) / (depth + 1), field, 1)
        return Views(users[0]), Views(items[0])
