"""`inspect`: what was read from a log, how, and what was dropped."""

import argparse
import json

from tfrec_denoise.data import load_log
from tfrec_denoise.data.summary import aligned, describe, statistics


def run(args: argparse.Namespace) -> None:
    log = load_log(args.dataset, **args.data_options)
    facts = log.summary | statistics(log)
    if args.json:
        print(json.dumps(facts, indent=2))
        return

    files, time = facts["files"], facts["time"]
    origin = f", from {files[0]}" if files else ""
    others = f" and {len(files) - 1:,} more" if len(files) > 1 else ""
    lengths = "{min:,} to {max:,} events a user; median {median:,}, mean {mean:.1f}, 95% at most {p95:,}"
    lines = [
        ("Format", f"{facts['format']}; {facts['rows']:,} rows{origin}{others}"),
        ("History", lengths.format(**facts["history_length"])),
        (
            "Repeats",
            f"{facts['repeats']:,} events ({facts['repeat_share']:.1%}) return to an item; they are kept",
        ),
    ]
    if time:
        lines.append(("Times", f"{time['first']} to {time['last']}, read as {time['form']}"))
        lines.append(("Ties", f"{facts['tie_share']:.1%} of events have the time of the user's previous one"))
    print(describe(log), aligned(lines), sep="\n")
