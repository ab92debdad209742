import json
from argparse import Namespace

from tfrec_denoise.reporting.text import metrics_table
from tfrec_denoise.run import load
from tfrec_denoise.tables import output_path, write_table


def run(args: Namespace) -> None:
    trained = load(args.run)
    evaluation = trained.evaluate(args.dataset, **args.data_options)
    if args.ranks:
        inputs = [*trained.log.summary["files"], *evaluation.log.summary["files"]]
        write_table(output_path(args.ranks, inputs), [evaluation.ranks])
    metrics = evaluation.metrics if args.dataset else trained.metrics | evaluation.metrics
    print(json.dumps(metrics, indent=2) if args.json else metrics_table(metrics))
