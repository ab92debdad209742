import itertools
import json
import logging
import re
from argparse import Namespace
from pathlib import Path

from tfrec_denoise.cli.settings import gather_settings
from tfrec_denoise.reporting.text import metrics_table
from tfrec_denoise.run.fitting import fit
from tfrec_denoise.run.folder import draft_of

logger = logging.getLogger(__name__)


def _new_folder(dataset: str) -> Path:
    name = re.sub(r"[^\w-]+", "", Path(dataset).name.split(".")[0]) or "run"
    folders = (Path("runs", f"{name}-{number}") for number in itertools.count(1))
    return next(folder for folder in folders if not folder.exists() and not draft_of(folder).exists())


def run(args: Namespace) -> None:
    out = args.out or (None if args.resume else _new_folder(args.dataset))
    flags = {name: getattr(args, name) for name in ("resume", "overwrite", "distribute", "tensorboard")}
    metrics = fit(args.dataset, out=out, **flags, **gather_settings(args)).metrics
    print(json.dumps(metrics, indent=2) if args.json else metrics_table(metrics))
    logger.info(f"The run is in {out}")
