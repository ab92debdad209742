"""What the models on the user-item graph share."""

from typing import Any, ClassVar, NamedTuple

import keras
import numpy as np
import tensorflow as tf
from numpy.random import Generator
from numpy.typing import NDArray
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt

from tfrec_denoise.config import Share
from tfrec_denoise.data.batches import Batch, Examples, predicting
from tfrec_denoise.data.graph import SlicedGraph, WholeGraph
from tfrec_denoise.data.interactions import Interactions, ranges
from tfrec_denoise.data.split import Split
from tfrec_denoise.layers.graph import as_tensors
from tfrec_denoise.layers.sequences import lengths_of, mean
from tfrec_denoise.layers.user_vectors import UserVectors
from tfrec_denoise.models.base import Forward, Recommender
from tfrec_denoise.models.config import SAMPLED_PROTOCOL, ModelConfig

_MOST_ROWS_A_STEP = 2_000_000  # of the node table; up to here, exact steps are worth their time
_FAN_OUT = 5


class GraphConfig(ModelConfig):
    batch_size: PositiveInt = 512
    learning_rate: PositiveFloat = 5e-3
    patience: PositiveInt = 8
    users_per_epoch: PositiveInt = 10_000
    recent_targets: PositiveInt = 6  # a user's positive is one of their last so many items
    slices: PositiveInt = 3  # T
    graph_layers: PositiveInt = 2  # L_g
    edge_dropout: Share = 0.3
    fan_out: NonNegativeInt = 0  # the neighbours that a node hears in training, in each layer and slice; 0 for all
    hide_targets: bool = True  # take a training target, and what follows it, out of the graph

    paper: ClassVar[dict[str, Any]] = SAMPLED_PROTOCOL | {
        "max_length": 200,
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
        events = split.events
        large = self.slices * (events.num_users + events.num_items) > _MOST_ROWS_A_STEP
        return super().rules(split) | {
            # An epoch has one example a user, so few users need small batches to make enough steps.
            "batch_size": int(np.clip(events.num_users // 8, 32, self.batch_size)),
            "fan_out": _FAN_OUT if large and self.can_sample else 0,
        }

    @property
    def can_sample(self) -> bool:
        return True


class Views(NamedTuple):
    """What the graph says of some users, or of some items. Each is [n, width]."""

    fused: tf.Tensor  # the vectors that scores use
    sequence_input: tf.Tensor | None = None  # what the sequence branch reads of an item, if not `fused`
    parts: tuple[tf.Tensor, ...] = ()  # for the model's own terms of the loss


class GraphModel(Recommender):
    """Training computes `views` for a batch's nodes. `refresh` computes them for all nodes and stores them,
    so that scoring never touches the graph. A query is the user's vector plus a `sequence` branch, if any.
    """

    config: GraphConfig
    normalizes_graph: ClassVar[bool] = False

    def __init__(
        self, config: GraphConfig, num_users: int, num_items: int, sequence: keras.Layer | None, **kwargs: Any
    ) -> None:
        super().__init__(config, num_users, num_items, **kwargs)
        self.nodes, width = num_users + num_items + 1, config.width
        self.node_table = self.add_weight((config.slices * self.nodes, width), "glorot_uniform", name="node_table")
        self.sequence = sequence
        self.user_vectors = UserVectors(num_users, width, trainable=False)
        self.item_vectors = self.add_weight((num_items + 1, width), "zeros", trainable=False)
        if sequence is not None:
            self.sequence_inputs = self.add_weight((num_items + 1, width), "zeros", trainable=False)

    def views(self, table: tf.Tensor, field: Batch, training: bool) -> tuple[Views, Views]:
        """The views of `field["user"]` and of `field["items"]`, from the node table and `field["hops"]`."""
        raise NotImplementedError

    def penalty(self, users: Views, items: Views, batch: Batch) -> tf.Tensor | float:
        return 0.0

    def graphs(self) -> dict[str, SlicedGraph]:
        """The graphs that `views` reads, by the key of their hops in a field."""
        return {"hops": self.events.derived(SlicedGraph, self.config.slices, self.normalizes_graph)}

    def item_matrix(self) -> tf.Tensor:
        return tf.convert_to_tensor(self.item_vectors.value)  # gathering from the variable would slow its reads

    def call(self, history: tf.Tensor, user: tf.Tensor) -> tf.Tensor:
        lengths = lengths_of(history)
        query = self.user_vectors(user, mean(tf.gather(self.item_matrix(), history), lengths))
        if self.sequence is not None:
            query += self.sequence(tf.gather(self.sequence_inputs.value, history), lengths)  # S²HyRec's Eq. 17
        return query

    def observe(self, events: Interactions) -> None:
        super().observe(events)
        self.graphs()

    def examples(self, rng: Generator) -> Examples:
        events, config = self.events, self.config
        users = rng.permutation(np.flatnonzero(events.lengths >= 2))[: config.users_per_epoch]
        choices = np.clip(events.lengths[users] - 3, 1, config.recent_targets)
        return predicting(events, events.offsets[users + 1] - 1 - rng.integers(choices), config.max_length)

    def complete(self, batch: Batch, rng: Generator) -> Batch:
        """Renumber the batch's items from 0, ranked ones first, and cut out the graph that its nodes need."""
        config, users = self.config, batch["user"]
        ranked = np.union1d(batch["target"], batch["pool"])
        items = ranked if self.sequence is None else np.concatenate([ranked, np.setdiff1d(batch["history"], ranked)])
        row_of = np.zeros(self.num_items + 1, np.int32)
        row_of[items] = np.arange(len(items))
        hidden: NDArray | None = None
        if config.hide_targets:
            hidden = ranges(batch["event"], self.events.offsets[users + 1] - batch["event"])
        nodes = np.concatenate([users, self.num_users + items])
        rows = {key: row_of[batch[key]] for key in ("history", "target", "pool")}
        hops = {
            key: graph.hops(nodes, config.graph_layers, config.edge_dropout, rng, hidden, config.fan_out)
            for key, graph in self.graphs().items()
        }
        return batch | hops | {"items": items, "ranked": np.int32(len(ranked)), "rows": rows}

    def forward(self, batch: Batch) -> Forward:
        sampled, table = self.config.fan_out, self.node_table.value
        table = tf.gather(table, batch["hops"].inputs) if sampled else tf.convert_to_tensor(table)
        users, items = self.views(table, batch, training=True)
        queries, rows, penalty = users.fused, batch["rows"], self.penalty(users, items, batch)
        if sampled and self.config.l2:  # on the whole table, it would make the gradient dense
            penalty += 2 * self.config.l2 * tf.nn.l2_loss(table)
        if self.sequence is not None:
            history = tf.gather(self._sequence_input(items), rows["history"])
            queries += self.sequence(history, lengths_of(batch["history"]), training=True)
        positives, pool = tf.gather(items.fused, rows["target"]), tf.gather(items.fused, rows["pool"])
        return Forward(queries, positives, pool, batch["weight"], penalty)

    def build(self, history_shape: Any = None) -> None:
        """Pass one user and one item through a graph with no edge, to make the weights of `views`."""
        events = Interactions(np.zeros(self.num_users + 1, int), np.zeros(0, np.int32), self.num_items)
        self.events, one = events, np.zeros(1, np.int32)
        nodes, rng = np.array([0, self.num_users]), np.random.default_rng(0)
        field = {key: graph.hops(nodes, self.config.graph_layers, 0, rng) for key, graph in self.graphs().items()}
        self.views(self.node_table.value, as_tensors(field | {"user": one, "items": one}), training=False)
        super().build()

    def refresh(self) -> None:
        field: Batch = {"user": np.arange(self.num_users), "items": np.arange(self.num_items + 1)}
        field |= {key: WholeGraph(graph, self.config.graph_layers) for key, graph in self.graphs().items()}
        users, items = self.views(tf.convert_to_tensor(self.node_table.value), field, training=False)
        self.user_vectors.table.assign(users.fused)
        self.item_vectors.assign(items.fused)
        if self.sequence is not None:
            self.sequence_inputs.assign(self._sequence_input(items))
        super().refresh()

    def regularized_weights(self) -> list[keras.Variable]:
        table = [] if self.config.fan_out else [self.node_table]
        return table + ([] if self.sequence is None else [self.sequence.positions])

    def by_side(self, rows: tf.Tensor, field: Batch, slices: int) -> list[tf.Tensor]:
        """The rows of a field's nodes, as [slices, users, width] and [slices, items, width]."""
        rows = tf.reshape(rows, [slices, -1, self.config.width])
        return tf.split(rows, [tf.size(field["user"]), tf.size(field["items"])], 1)

    @staticmethod
    def _sequence_input(items: Views) -> tf.Tensor:
        return items.fused if items.sequence_input is None else items.sequence_input
