import logging
from argparse import Namespace

from tfrec_denoise.data import read_titles
from tfrec_denoise.reporting.page import write_report
from tfrec_denoise.run.run import load

logger = logging.getLogger(__name__)


def run(args: Namespace) -> None:
    write_report({folder: load(folder) for folder in args.runs}, args.out, args.titles and read_titles(args.titles))
    logger.info(f"The report is {args.out}")
