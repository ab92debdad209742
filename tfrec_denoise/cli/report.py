import logging
from argparse import Namespace

from tfrec_denoise.reporting.page import write_report
from tfrec_denoise.run.run import load

logger = logging.getLogger(__name__)


def run(args: Namespace) -> None:
    write_report({folder: load(folder) for folder in args.runs}, args.out, args.titles or None)
    logger.info(f"The report is {args.out}")
