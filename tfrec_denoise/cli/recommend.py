import csv
import json
import logging
from argparse import Namespace

from tfrec_denoise.data import read_titles
from tfrec_denoise.errors import InputError
from tfrec_denoise.files.tables import output_path, write_table
from tfrec_denoise.run.run import load

logger = logging.getLogger(__name__)


def _ids(text: str | None) -> list[str] | None:
    """Ids between commas or on lines. One that holds a comma goes in double quotes."""
    if text is None:
        return None
    return [cell for line in csv.reader(text.splitlines(), skipinitialspace=True) for cell in line if cell]


def run(args: Namespace) -> None:
    if args.all_users == (args.history is not None or args.user is not None):
        raise InputError("Say whom to recommend for: --history, --user (or both), or else --all-users.")
    if args.all_users and not args.out:
        raise InputError("--all-users needs --out FILE.")
    trained = load(args.run)
    options = {
        "k": args.k,
        "seen_items": args.seen_items,
        "exclude": _ids(args.exclude),
        "allow": _ids(args.allow),
    }
    options["titles"] = args.titles and read_titles(args.titles)
    if args.all_users:
        trained.write_recommendations(args.out, **options)
        logger.info(f"Wrote the items of {trained.log.events.num_users:,} users to {args.out}")
        return

    frame = trained.recommend(_ids(args.history), args.user, **options)
    if frame.attrs["unknown_items"]:
        logger.warning(f"Skipped {frame.attrs['unknown_items']} items that the run does not know.")
    if frame.attrs["is_fallback"]:
        logger.warning("The history has no known item, so these are the most popular items.")
    if args.out:
        write_table(output_path(args.out, trained.log.summary["files"]), [frame])
    elif args.json:
        titles = {"titles": frame["title"].fillna("").tolist()} if args.titles else {}
        lists = {"items": frame["item_id"].tolist(), "scores": frame["score"].tolist()}
        print(json.dumps(lists | titles | frame.attrs))
    else:
        print(frame.to_string(index=False, na_rep="") if len(frame) else "No item is eligible.")
