import re
from dataclasses import replace

import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose, assert_array_equal
from tensorflow.python.framework import kernels

import tfrec_denoise
from tfrec_denoise.data.split import TEST, TRAIN, VALID, Split, leave_one_out
from tfrec_denoise.errors import Diverged
from tfrec_denoise.evaluation.metrics import summarize
from tfrec_denoise.models.factory import make_config
from tfrec_denoise.run.fitting import configure
from tfrec_denoise.training import checkpoint
from tfrec_denoise.training.checkpoint import Checkpoint, identity_of
from tfrec_denoise.training.stages import Fitting

MAIN_MODELS = {
    "s2hyrec": {"model": "s2hyrec"},
    "s2hyrec-paper": {"model": "s2hyrec", "preset": "paper"},
    "hsd": {"model": "hsd", "backbone": "sasrec"},
    "hsd-paper": {"model": "hsd", "backbone": "bert4rec", "preset": "paper"},
}


def assert_same_weights(one, other):
    assert one.keys() == other.keys()
    for name in one:
        assert_array_equal(one[name], other[name], name)


class Stop(Exception):
    pass


def stop_after(epoch, fitting):
    def on_epoch(record):
        if record["epoch"] == epoch:
            fitting.save()
            raise Stop

    fitting.on_epoch = on_epoch
    with pytest.raises(Stop):
        fitting.run()


@pytest.fixture(
    scope="module", params=[pytest.param(n, marks=pytest.mark.xdist_group(f"loop-{n}")) for n in MAIN_MODELS]
)
def unbroken(request, log, small):
    config, split = configure(log, small(**MAIN_MODELS[request.param], epochs=3, refit_share=0.6))
    fitting = Fitting(config, split)
    return fitting, fitting.run()


def test_other_test_events_change_no_evaluated_weight(unbroken):
    fitting, weights = unbroken
    events, is_test = fitting.split.events, fitting.split.parts == TEST
    items = np.where(is_test, np.roll(events.items, 40), events.items)
    other = replace(events, items=items, times=events.times + is_test * 10**8)
    again = Fitting(fitting.config, Split(other, fitting.split.parts)).run()
    for stage in weights.keys() - {"all"}:
        assert_same_weights(weights[stage], again[stage])
    if "all" in weights:
        assert (weights["all"]["item_counts"] != again["all"]["item_counts"]).any()


def test_resuming_in_the_search_and_in_a_refit_gives_the_unbroken_weights(unbroken, tmp_path, monkeypatch):
    fitting, weights = unbroken
    monkeypatch.setattr(checkpoint, "_MOST_HELD", 0)  # finished stages then wait on disk, as a large log's do
    config, split = fitting.config, fitting.split

    def resumed():
        return Fitting(config, split, checkpoint=Checkpoint(tmp_path / "c.npz", identity_of(config, split)))

    for epoch in (2, 4) if config.refit_for_test else (2,):
        stop_after(epoch, resumed())
    last = resumed()
    for stage, again in last.run().items():
        assert_same_weights(weights[stage], again)
    assert [r["loss"] for r in last.state.history] == [r["loss"] for r in fitting.state.history]
    assert isinstance(last.state.weights["train"], dict) == (len(weights) == 1)


def test_one_trace_serves_every_batch_and_its_heavy_operations_run_on_a_gpu(unbroken, monkeypatch):
    trainer = unbroken[0].trainer
    (step,) = trainer._step._list_all_concrete_functions()
    monkeypatch.setattr(tf.config, "get_visible_devices", lambda kind: ["a GPU"])
    specs, _ = step.structured_input_signature
    graph = tf.function(trainer._distributed_step, autograph=False).get_concrete_function(*specs).graph.as_graph_def()
    operations = {node.op for nodes in [graph.node, *(f.node_def for f in graph.library.function)] for node in nodes}
    heavy = {op for op in operations if re.search("MatMul|Softmax|Segment|Gather|Scatter|Adam|Sparse|TopK", op)}
    assert {"MatMul", "ResourceApplyAdam"} <= heavy
    if not tf.test.is_built_with_cuda():
        pytest.skip("This build of TensorFlow has no GPU kernels.")
    on_gpu = {kernel.op for kernel in kernels.get_all_registered_kernels().kernel if kernel.device_type == "GPU"}
    assert heavy <= on_gpu


def test_training_stops_early_and_keeps_the_best_epoch(log, small):
    config, split = configure(
        log, small("gru4rec", epochs=60, min_epochs=0, patience=2, learning_rate=0.05, transitions=False)
    )
    fitting = Fitting(config, split)
    fitting.search()
    fitting.best_weights()
    scores = [record["valid"]["NDCG@10"] for record in fitting.state.history]
    assert len(scores) == np.argmax(scores) + 3 < 60
    assert summarize(fitting.ranker(fitting.monitored))["NDCG@10"] == max(scores) > 0.1


def test_a_slow_start_does_not_end_the_training(log, small):
    config, split = configure(log, small("stamp", epochs=60, min_epochs=5, patience=1, learning_rate=1e-20))
    fitting = Fitting(config, split)
    fitting.search()
    assert (fitting.state.best_epoch, len(fitting.state.history)) == (1, 5)


def test_a_loss_that_is_no_number_stops_the_run_and_leaves_no_run(log, small, tmp_path):
    with pytest.raises(Diverged, match="Lower learning_rate"):
        tfrec_denoise.fit(log, out=tmp_path / "run", **small("gru4rec", learning_rate=1e30))
    assert not (tmp_path / "run").exists()


def test_s2hyrec_trains_the_views_that_it_serves(log, small):
    config, split = configure(log, small("s2hyrec", dropout=0, edge_dropout=0, hide_targets=False))
    fitting = Fitting(config, split)
    trainer, model = fitting.trainer, fitting.model
    trainer.observe(split.up_to(TRAIN))
    model.refresh()
    batch = trainer.batch(trainer.plan(0)[0], 0, 0, 0)
    forward = model.forward(batch)
    assert_allclose(forward.queries, model(batch["history"], batch["user"]), atol=1e-3)
    assert_allclose(forward.pool, tf.gather(model.item_matrix(), batch["pool"]), atol=1e-4)


@pytest.mark.parametrize(
    "setting", [{"mixed_precision": True}, pytest.param({"loss": "retrieval"}, marks=pytest.mark.tfrs)]
)
def test_optional_ways_to_train_learn_too(log, small, setting, tmp_path):
    settings = small("gru4rec", epochs=12, learning_rate=0.03, transitions=False, **setting)
    metrics = tfrec_denoise.fit(log, tensorboard=tmp_path, progress=False, **settings).metrics
    assert metrics["test"]["HR@20"] > 2 * metrics["baselines"]["popularity"]["HR@20"]
    (events,) = tmp_path.glob("events.*")
    tags = {value.tag for event in tf.compat.v1.train.summary_iterator(str(events)) for value in event.summary.value}
    assert {"loss", "valid/NDCG@10"} <= tags


@pytest.mark.parametrize(("length", "share"), [(10, 1), (100, 4 / 7)])
def test_a_refit_that_adds_few_events_goes_on_with_the_running_average(events_of, length, share):
    fitting = Fitting(make_config("popularity", averaging=0.5), leave_one_out(events_of([[1] * length])))
    fitting.state.stage, fitting.state.history = VALID, [{"stage": "train"}] * 2
    assert fitting._share_of_average() == pytest.approx(share)
