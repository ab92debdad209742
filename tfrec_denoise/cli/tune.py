import logging
from argparse import Namespace

from tfrec_denoise.cli.settings import gather_settings
from tfrec_denoise.reporting.text import metrics_table
from tfrec_denoise.search.folder import SearchFolder
from tfrec_denoise.search.tuning import tune

logger = logging.getLogger(__name__)


def run(args: Namespace) -> None:
    folder = SearchFolder(args.out)
    folder.check_inputs([args.config])
    flags = {name: getattr(args, name) for name in ("out", "space", "tuner", "max_trials")}
    search = tune(args.dataset, **flags, **gather_settings(args))
    if search is None:
        return
    trials = search.trials.drop(columns="message")
    print(trials.to_string(index=False, na_rep=""), end="\n\n")
    print(metrics_table(search.best.metrics))
    logger.info(f"The best config is {folder.best_config}, and its run is {folder.best_run}")
