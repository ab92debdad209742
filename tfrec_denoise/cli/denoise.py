from argparse import Namespace
from pathlib import Path

import numpy as np

from tfrec_denoise.errors import InputError
from tfrec_denoise.files.tables import output_path
from tfrec_denoise.run.run import load


def run(args: Namespace) -> None:
    trained = load(args.run)
    inputs = [*trained.log.summary.get("files", ()), *filter(None, [args.dataset])]
    outputs = [output_path(path, inputs).resolve() for path in (args.out, args.cleaned) if path]
    if len(set(outputs)) < len(outputs):
        raise InputError(f"--out and --cleaned are both {Path(args.out)}. Give each its own file.")
    denoised = trained.denoise(args.dataset, threshold=args.threshold, **args.data_options)
    denoised.write_scores(args.out)
    if args.cleaned:
        denoised.write_cleaned(args.cleaned)
    scored, flagged = np.isfinite(denoised.chances).sum(), denoised.is_noise.sum()
    print(
        f"Scored {scored:,} of {len(denoised.chances):,} rows. About {np.nanmean(denoised.chances):.1%} look "
        f"like noise; {flagged:,} ({flagged / scored:.1%}) have a chance above {denoised.threshold:g} and are flagged."
    )
