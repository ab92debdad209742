import json
from argparse import Namespace

from tfrec_denoise.files.tables import output_path, write_table
from tfrec_denoise.reporting.text import metrics_table
from tfrec_denoise.run.run import load


def run(args: Namespace) -> None:
    trained = load(args.run)
    ranks = args.ranks and output_path(args.ranks, trained.log.summary["files"])  # a bad name fails before the work
    evaluation = trained.evaluate(args.dataset, **args.data_options)
    if ranks:
        write_table(output_path(ranks, evaluation.log.summary["files"]), [evaluation.ranks])
    metrics = evaluation.metrics if args.dataset else trained.metrics | evaluation.metrics
    print(json.dumps(metrics, indent=2) if args.json else metrics_table(metrics))
