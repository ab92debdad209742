"""Fetching a public data set into its folder."""

import logging
import sys
from dataclasses import dataclass
from pathlib import Path

from tfrec_denoise.errors import InputError


@dataclass(frozen=True)
class Download:
    url: str
    md5: str | None = None


def fetch(download: Download, folder: Path) -> None:
    """A file that is already in the folder and has the right checksum is only unzipped."""
    import pooch  # slow to import, and needed once

    name = download.url.rpartition("/")[2]
    pooch.get_logger().setLevel(logging.WARNING)
    if not (folder / name).exists():
        print(f"Downloading {download.url}, under its publisher's terms.", file=sys.stderr)
    try:
        pooch.retrieve(
            download.url,
            known_hash=download.md5 and f"md5:{download.md5}",
            fname=name,
            path=folder,
            processor=pooch.Unzip(extract_dir=".") if name.endswith(".zip") else None,
            progressbar=True,
        )
    except (OSError, ValueError) as error:
        cause = "its checksum is not the published one" if "hash" in str(error) else f"{error!s:.200}"
        raise InputError(
            f"Could not download {download.url}: {cause}. Get the file in a browser, and put it in {folder}. "
            "If you have it elsewhere, give --data-dir or set TFREC_DENOISE_DATA."
        ) from None
