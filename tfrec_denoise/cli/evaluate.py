import json
from argparse import Namespace

from tfrec_denoise.files.tables import output_path, write_table
from tfrec_denoise.reporting.text import metrics_table
from tfrec_denoise.run.run import load
from tfrec_denoise.run.storage import paths_of


def run(args: Namespace) -> None:
    trained = load(args.run)
    if args.ranks:  # a bad name fails before the work
        output_path(args.ranks, trained.record.inputs.including(args.dataset, args.later))
    evaluation = trained.evaluate(args.dataset, args.later, **args.data_options)
    if args.ranks:
        write_table(args.ranks, [evaluation.ranks], inputs=trained.record.inputs.including(*paths_of(evaluation.log)))
    metrics = evaluation.metrics if args.dataset or args.later else trained.metrics | evaluation.metrics
    print(json.dumps(metrics, indent=2) if args.json else metrics_table(metrics))
