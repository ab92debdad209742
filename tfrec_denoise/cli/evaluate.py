import json
import logging
from argparse import Namespace

from tfrec_denoise.data import load_log
from tfrec_denoise.data.summary import describe
from tfrec_denoise.errors import InputError
from tfrec_denoise.reporting.text import metrics_table
from tfrec_denoise.run import load
from tfrec_denoise.tables import output_path, write_table

logger = logging.getLogger(__name__)


def run(args: Namespace) -> None:
    trained, other = load(args.run), None
    if args.dataset:
        other = load_log(args.dataset, **trained.log.k_core | args.data_options)
        logger.info(describe(other))
    elif args.data_options.keys() - {"data_dir"}:
        raise InputError("The run holds its own log. The data flags describe another, so add --dataset.")
    ranks = args.ranks and output_path(args.ranks, (other or trained.log).summary["files"])
    evaluation = trained.evaluate(other)
    if ranks:
        write_table(ranks, [evaluation.ranks])
    metrics = evaluation.metrics if other else trained.metrics | evaluation.metrics
    print(json.dumps(metrics, indent=2) if args.json else metrics_table(metrics))
