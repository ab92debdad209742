import numpy as np
import pytest
from numpy.testing import assert_allclose

from tfrec_denoise.models import s2hyrec
from tfrec_denoise.models.factory import make_config, make_model
from tfrec_denoise.training import optimizer
from tfrec_denoise.training.trainer import Trainer


def trainer_of(log, settings):
    trainer = Trainer(make_model(make_config(**settings), log.events.num_users, log.events.num_items))
    trainer.observe(log.events)
    return trainer, trainer.batch(trainer.plan(0)[0], 0, 0, 0)


@pytest.mark.parametrize("model", ["s2hyrec", "selfgnn", "lightgcn"])
def test_a_sample_of_everything_gives_the_vectors_of_the_whole_graph(model, log, small, monkeypatch):
    monkeypatch.setattr(s2hyrec, "_NODES_FOR_GRAM", 200_000)
    settings = small(model, edge_dropout=0, hide_targets=False) | ({"dropout": 0} if model == "s2hyrec" else {})
    trainer, batch = trainer_of(log, settings | {"fan_out": 9999})
    trainer.model.refresh()
    expected = trainer.model.item_matrix().numpy()[batch["pool"]]
    assert_allclose(trainer.model.forward(batch).pool, expected, atol=0.02 * np.abs(expected).max())


def test_a_step_moves_only_the_rows_that_its_batch_reads(log, small, monkeypatch):
    monkeypatch.setattr(optimizer, "_ROWWISE_FROM", 1000)
    trainer, batch = trainer_of(log, small("s2hyrec", fan_out=1, batch_size=2, pool_size=4, l2=0.01))
    before = trainer.model.node_table.numpy()
    trainer._replica_step(batch)
    moved = np.flatnonzero((trainer.model.node_table.numpy() != before).any(1))
    assert moved.tolist() == sorted(batch["hops"].inputs)
    assert len(moved) < len(before) / 3
