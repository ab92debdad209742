"""How far the two main training steps are from what the machine can multiply and move."""

from collections.abc import Callable
from functools import partial
from statistics import median
from typing import Any

import numpy as np
import pandas as pd

from pipelines.benchmark.bench import Bench, Figures, apart, median_seconds, shown
from tfrec_denoise import load_log
from tfrec_denoise.data.split import TRAIN
from tfrec_denoise.run.fitting import configure
from tfrec_denoise.runtime import start_tensorflow

_STEPS = {
    "Default model, Beauty": ("beauty", {"model": "hsd"}),
    "HSD+BERT4Rec, paper, ML-100k": ("ml-100k", {"model": "hsd", "preset": "paper"}),
    "S²HyRec, paper, pooled, Tmall-sized": (
        "tmall-sized",
        {"model": "s2hyrec", "preset": "paper", "sequence": "pooled"},
    ),
}
_SAMPLED_BATCHES = 5
_PASSES_OF_ADAM = 8  # it writes a gradient, reads that and three arrays, and writes the three


def steps_against_limits(bench: Bench) -> pd.DataFrame:
    machine, rows = bench.once("limits machine", partial(apart, _machine)), []
    for name, (dataset, settings) in _STEPS.items():
        step = bench.once(f"limits {dataset}", partial(apart, _step, bench, dataset, settings))
        if step and machine:
            multiplying, moving = step["flops"] / machine["flops"], step["bytes"] / machine["bytes"]
            rows.append(
                {
                    "step": name,
                    "mean time": shown(1000 * step["seconds"], " ms"),
                    f"products at {shown(machine['flops'] / 1e9)} GFLOP/s": shown(1000 * multiplying, " ms"),
                    f"Adam at {shown(machine['bytes'] / 1e9)} GB/s": shown(1000 * moving, " ms"),
                    "distance": shown(step["seconds"] / (multiplying + moving), "×"),
                }
            )
    return pd.DataFrame(rows)


def _machine() -> Figures:
    """The rates of a large matrix product, and of an addition in place that no cache holds."""
    start_tensorflow()
    import tensorflow as tf

    square, addend = tf.ones([2048, 2048]), tf.ones([1 << 26])
    total = tf.Variable(addend)
    return {
        "flops": 2 * 2048**3 / median_seconds(lambda: square @ square, 9),
        "bytes": 3 * 4 * (1 << 26) / median_seconds(lambda: total.assign_add(addend, read_value=False), 9),
    }


def _step(bench: Bench, dataset: str, settings: dict[str, Any]) -> Figures:
    from tfrec_denoise.training.config import TrainingConfig
    from tfrec_denoise.training.trainer import Trainer

    source = bench.log_file(dataset) if dataset == "tmall-sized" else dataset
    options = {"min_user_events": 5} if dataset == "tmall-sized" else {"data_dir": bench.data_dir}
    config, split = configure(load_log(source, **options), settings | {"transitions": False})
    model: Any = config.create_model(split.events)
    model.adapt(split.up_to(TRAIN))
    trainer = Trainer(model, config.training or TrainingConfig())
    plan = trainer.batches.plan(0)
    epochs = [trainer.run_epoch(epoch) for epoch in range(3)]
    plan.sort(key=lambda examples: examples.lengths.max())
    places = ((np.arange(_SAMPLED_BATCHES) + 0.5) * len(plan) / _SAMPLED_BATCHES).astype(int)
    batches = [trainer.batches.make(plan[place], 0, place, 0) for place in places]
    return {
        "seconds": median(epoch.seconds for epoch in epochs) / len(plan),
        "flops": np.mean([forward_flops(partial(model.batch_loss, batch)) for batch in batches]) * 3,
        "bytes": _PASSES_OF_ADAM * sum(weight.numpy().nbytes for weight in trainer.model.trainable_weights),
    }


def forward_flops(work: Callable[[], Any]) -> int:
    """The operations in the dense matrix products of eager `work`. Their gradients take twice as many."""
    from tensorflow.python.framework import op_callbacks

    counts = []

    def count(operation: str, inputs: Any, attributes: tuple, outputs: Any, *_: Any, **__: Any) -> None:
        if operation in ("MatMul", "BatchMatMulV2", "BatchMatMulV3"):
            options = dict(zip(attributes[::2], attributes[1::2], strict=True))
            inner = inputs[0].shape[-2 if options.get("transpose_a") or options.get("adj_x") else -1]
            counts.append(2 * inner * outputs[0].shape.num_elements())

    op_callbacks.add_op_callback(count)
    try:
        work()
    finally:
        op_callbacks.remove_op_callback(count)
    return sum(counts)
