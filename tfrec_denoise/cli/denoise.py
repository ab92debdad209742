from argparse import Namespace
from pathlib import Path

import numpy as np

from tfrec_denoise.errors import InputError
from tfrec_denoise.files.tables import output_path
from tfrec_denoise.run.run import load


def run(args: Namespace) -> None:
    trained = load(args.run)
    outputs = [path for path in (args.out, args.cleaned) if path]
    if len({Path(path).resolve() for path in outputs}) < len(outputs):
        raise InputError(f"--out and --cleaned are both {Path(args.out)}. Give each its own file.")
    rows = 0 if args.dataset else len(trained.log.events)
    for path in outputs:  # what can be refused before the work is
        output_path(path, trained.record.inputs.including(args.dataset), rows if path == args.out else 0)

    denoised = trained.denoise(args.dataset, threshold=args.threshold, **args.data_options)
    output_path(args.out, denoised.inputs, len(denoised.chances))  # so that a refusal leaves both files as they were
    if args.cleaned:
        denoised.write_cleaned(args.cleaned)
    denoised.write_scores(args.out)
    scored, flagged = np.isfinite(denoised.chances).sum(), denoised.is_noise.sum()
    print(
        f"Scored {scored:,} of {len(denoised.chances):,} rows. About {np.nanmean(denoised.chances):.1%} look "
        f"like noise; {flagged:,} ({flagged / scored:.1%}) have a chance above {denoised.threshold:g} and are flagged."
    )
