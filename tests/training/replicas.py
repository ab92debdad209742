"""Run by test_distribution.py: one step on two replicas, against one process that averages two gradients."""

import sys

import numpy as np

import tfrec_denoise
from tfrec_denoise.runtime import start_tensorflow

start_tensorflow()

import tensorflow as tf  # noqa: E402

from tfrec_denoise.data.demo import simulate  # noqa: E402
from tfrec_denoise.run.fitting import configure  # noqa: E402
from tfrec_denoise.training.distribution import make_strategy  # noqa: E402
from tfrec_denoise.training.stages import Fitting  # noqa: E402

if sys.argv[1] == "devices":
    (cpu,) = tf.config.list_physical_devices("CPU")
    tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
strategy = make_strategy(all_devices=True)
assert strategy.num_replicas_in_sync == 2
log = tfrec_denoise.load_log(simulate(users=120))

for settings in (
    {"model": "s2hyrec", "hyperedges": 8},
    {"model": "hsd", "backbone": "stamp", "clip_norm": 0.5},
):
    config, split = configure(log, {"preset": "paper", "width": 16, "max_length": 8, "batch_size": 64} | settings)
    shared, alone = Fitting(config, split, strategy).trainer, Fitting(config, split).trainer
    alone.model.set_weights(shared.model.get_weights())
    for trainer in (shared, alone):
        trainer.observe(split.up_to(0))
    shared.run_epoch(0)

    weights, gradients = alone.model.trainable_weights, []
    first, second = alone.plan(0)
    for index, examples in enumerate((first, second)):
        with tf.GradientTape() as tape:
            loss = alone.loss(alone.batch(examples, 0, index, 0))
        gradients.append([tf.convert_to_tensor(gradient) for gradient in tape.gradient(loss, weights)])
    alone.optimizer.apply([(one + other) / 2 for one, other in zip(*gradients, strict=True)], weights)

    # Adam's first moment is the gradient itself, so this checks its scale, which the update would hide.
    expected, got = ({k: v.numpy() for k, v in t.state_variables().items()} for t in (alone, shared))
    for name in expected:
        np.testing.assert_allclose(
            got[name], expected[name], atol=1e-7 + 1e-3 * np.abs(expected[name]).max(), err_msg=name
        )
    for ours, theirs, mean in zip(shared.model.trainable_weights, weights, alone.optimizer.means, strict=True):
        clear = np.abs(mean.numpy()) > 1e-5  # Adam turns a gradient that is only rounding into a whole step
        np.testing.assert_allclose(ours.numpy()[clear], theirs.numpy()[clear], atol=1e-5)
    print(config.model, "agrees")
