import json
import logging
from argparse import Namespace
from pathlib import Path

from tfrec_denoise.errors import InputError
from tfrec_denoise.files.tables import output_path, write_table
from tfrec_denoise.run.arguments import id_list, ids_in_text
from tfrec_denoise.run.run import load

logger = logging.getLogger(__name__)


def _ids(text: str | None, file: Path | None = None) -> list[str] | None:
    """The ids of a flag and of its file together, or None if neither was given."""
    if text is None and file is None:
        return None
    return ids_in_text(text or "") + (id_list(file) if file else [])


def run(args: Namespace) -> None:
    for_one = args.history is not None or args.user is not None
    if [for_one, args.all_users, args.users_file is not None].count(True) != 1:
        raise InputError("Say whom to recommend for: --history, --user (or both), or else --all-users or --users-file.")
    if not for_one and not args.out:
        raise InputError("--all-users and --users-file need --out FILE.")
    trained = load(args.run)
    inputs = trained.record.inputs.including(args.titles or None, args.exclude_file, args.allow_file, args.users_file)
    if args.out:
        output_path(args.out, inputs)
    options = {
        "k": args.k,
        "seen_items": args.seen_items,
        "exclude": _ids(args.exclude, args.exclude_file),
        "allow": _ids(args.allow, args.allow_file),
        "titles": args.titles or None,
    }
    if not for_one:
        trained.write_recommendations(args.out, args.users_file, unknown_users=args.unknown_users, **options)
        logger.info(f"The recommendations are in {args.out}")
        return

    frame = trained.recommend(_ids(args.history), args.user, **options)
    if frame.attrs["unknown_items"]:
        logger.warning(f"Skipped {frame.attrs['unknown_items']} items that the run does not know.")
    if frame.attrs["is_fallback"]:
        logger.warning("The history has no known item, so these are the most popular items.")
    if args.out:
        write_table(args.out, [frame], inputs=inputs)
    elif args.json:
        titles = {"titles": frame["title"].fillna("").tolist()} if args.titles else {}
        lists = {"items": frame["item_id"].tolist(), "scores": frame["score"].tolist()}
        print(json.dumps(lists | titles | frame.attrs))
    else:
        print(frame.to_string(index=False, na_rep="") if len(frame) else "No item is eligible.")
