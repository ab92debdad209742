"""Finding a log's files, and unpacking their text within the limits."""

import bz2
import glob
import gzip
import io
import json
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from tfrec_denoise.errors import InputError

MAX_LINE_LENGTH = 2**22
MAX_UNPACKED_BYTES = 32 * 2**30
MAX_PACKING_RATIO = 200  # real logs shrink by up to about 30 times
ANY_RATIO_BYTES = 64 * 2**20


def _is_data(path: Path) -> bool:
    """False for what systems and publishers leave beside the data: `_SUCCESS`, `.DS_Store`, `README`."""
    return not path.name.lower().startswith((".", "_", "~$", "readme", "license"))


def _open_zip(path: Path) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        members = [entry for entry in archive.infolist() if not entry.is_dir()]
        members = [entry for entry in members if _is_data(Path(entry.filename))]
        if len(members) != 1 or members[0].flag_bits & 1:
            raise InputError(f"{path} has a password or holds more than the log. Unzip it, and name the log.")
        check_unpacked_size(path, members[0].file_size)
        return archive.open(members[0])


_UNPACKERS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda path: io.BufferedReader(pa.input_stream(path)),
    ".zip": _open_zip,
}


def unpacked_name(path: Path) -> str:
    """The file's name in lower case, less any suffix of compression."""
    return (path.stem if path.suffix.lower() in _UNPACKERS else path.name).lower()


def find_files(source: str) -> list[Path]:
    """A file, or the parts in a folder or glob, with part 2 before part 10."""
    path = Path(source)
    if path.is_file():
        return [path]
    pattern = f"{glob.escape(source)}/**" if path.is_dir() else source
    matches = map(Path, glob.glob(pattern, recursive=True))  # noqa: PTH207 (the pattern is absolute)
    files = [match for match in matches if match.is_file() and _is_data(match)]
    if not files:
        raise InputError(f"Found no file at {source}. Give the path of a log, or a folder or glob of its parts.")
    return sorted(files, key=lambda file: re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(file)))


def check_unpacked_size(path: Path, size: int) -> None:
    limit = min(MAX_UNPACKED_BYTES, max(ANY_RATIO_BYTES, MAX_PACKING_RATIO * path.stat().st_size))
    if size > limit:
        raise InputError(
            f"{path} unpacks to more than its limit of {limit >> 20:,} MiB ({MAX_PACKING_RATIO} times its "
            f"size, up to {MAX_UNPACKED_BYTES >> 30} GiB). If it is a real log, save it as plain CSV parts."
        )


@contextmanager
def reporting_damage(path: Path, *faults: type[Exception]) -> Iterator[None]:
    """Turn what the libraries raise on a broken file into an `InputError`."""
    faults += (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
    try:
        yield
    except InputError:
        raise
    except PermissionError:
        raise InputError(f"{path} may not be read by this account. Change its permissions.") from None
    except faults as error:
        raise InputError(
            f"{path} is truncated, damaged or not what its name says ({error}). Copy or export it again."
        ) from None


def text_blocks(path: Path, encoding: str | None) -> Iterator[tuple[int, bytes]]:
    """The file's whole lines in blocks of UTF-8, each with the number of its first line."""
    unpack = _UNPACKERS.get(path.suffix.lower(), lambda plain: plain.open("rb"))
    with reporting_damage(path, UnicodeError, NotImplementedError), unpack(path) as stream:
        check_unpacked_size(path, path.stat().st_size)
        encoding = encoding or json.detect_encoding(stream.peek(4))  # any Unicode form, JSON or not
        text = io.TextIOWrapper(stream, encoding, errors="surrogateescape")
        line, size = 1, 0
        while block := _read_block(text):
            encoded = _checked(block.removeprefix("\ufeff"), path, line, encoding)
            size += len(encoded)
            check_unpacked_size(path, size)
            yield line, encoded
            line += encoded.count(b"\n")


def _read_block(text: IO[str]) -> str:
    """Whole lines, and if possible whole quoted fields. A line past the limit is left unfinished."""
    block = text.read(MAX_LINE_LENGTH)
    unfinished = len(block) - block.rfind("\n") - 1
    lines = [block, text.readline(MAX_LINE_LENGTH - unfinished + 1)]
    quotes = sum(line.count('"') for line in lines if '"' in line)
    room = MAX_LINE_LENGTH
    while quotes % 2 and room > 0 and lines[-1].endswith("\n"):
        lines.append(text.readline(MAX_LINE_LENGTH + 1))
        quotes += lines[-1].count('"')
        room -= len(lines[-1])
    return "".join(lines)


def _checked(block: str, path: Path, first_line: int, encoding: str) -> bytes:
    def fault(position: int, cause: str) -> InputError:
        line = first_line + block.count("\n", 0, position)
        return InputError(f"{path}, line {line}: {cause}")

    if "\0" in block:
        raise fault(block.index("\0"), "this is binary data, not text. Save the log as CSV, Parquet or xlsx.")
    if len(block) - block.rfind("\n") - 1 > MAX_LINE_LENGTH:
        raise fault(len(block), f"longer than the limit of {MAX_LINE_LENGTH:,} characters. Put one event a line.")
    try:
        return block.encode()
    except UnicodeEncodeError as error:
        raise fault(
            error.start,
            f"the text is not {encoding}. Save it as UTF-8, or name its encoding, as in --encoding cp1252.",
        ) from None
