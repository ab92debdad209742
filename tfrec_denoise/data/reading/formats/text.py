"""Unpacking and decoding a file, within the limits."""

import bz2
import gzip
import io
import json
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, NamedTuple

import pyarrow as pa

from tfrec_denoise.data.reading.formats.files import File, is_data
from tfrec_denoise.errors import InputError

MAX_LINE_LENGTH = 2**22
MAX_UNPACKED_BYTES = 32 * 2**30
MAX_PACKING_RATIO = 200  # real logs shrink by up to about 30 times
ANY_RATIO_BYTES = 64 * 2**20


class Block(NamedTuple):
    """Whole lines in UTF-8, unless the last is longer than the limit."""

    first_line: int
    content: bytes
    is_cut: bool = False


def _open_zip(path: Path) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        members = [entry for entry in archive.infolist() if not entry.is_dir()]
        members = [entry for entry in members if is_data(Path(entry.filename).name)]
        if len(members) != 1 or members[0].flag_bits & 1:
            raise InputError(f"{path} has a password or holds more than the log. Unzip it, and name the log.")
        check_unpacked_size(File(path, str(path)), members[0].file_size)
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


def check_unpacked_size(file: File, size: int) -> None:
    """Refuse a file that would fill the memory or the disk."""
    limit = min(MAX_UNPACKED_BYTES, max(ANY_RATIO_BYTES, MAX_PACKING_RATIO * file.path.stat().st_size))
    if size > limit:
        raise InputError(
            f"{file} unpacks to more than its limit of {limit >> 20:,} MiB ({MAX_PACKING_RATIO} times its "
            f"size, up to {MAX_UNPACKED_BYTES >> 30} GiB). If it is a real log, save it as plain CSV parts."
        )


@contextmanager
def reporting_damage(file: File, *faults: type[Exception]) -> Iterator[None]:
    """Turn what the libraries raise on a broken file into an `InputError`."""
    faults += (OSError, EOFError, NotImplementedError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
    try:
        yield
    except InputError:
        raise
    except PermissionError:
        raise InputError(f"{file} may not be read by this account. Change its permissions.") from None
    except faults as error:
        raise InputError(
            f"{file} is truncated, damaged or not what its name says ({error}). Copy or export it again."
        ) from None


def text_blocks(file: File, encoding: str | None) -> Iterator[Block]:
    """The file's text, with plain line breaks and no byte order mark."""
    unpack = _UNPACKERS.get(file.path.suffix.lower(), lambda plain: plain.open("rb"))
    with reporting_damage(file, UnicodeError), unpack(file.path) as stream:
        check_unpacked_size(file, file.path.stat().st_size)
        encoding = encoding or json.detect_encoding(stream.peek(4))  # any Unicode form, JSON or not
        reader = io.TextIOWrapper(stream, encoding, errors="surrogateescape")
        line, size = 1, 0
        while text := reader.read(MAX_LINE_LENGTH):
            text += reader.readline(MAX_LINE_LENGTH - _last_line_length(text) + 1)
            content = _as_utf8(text.replace("\ufeff", ""), file, line, encoding)
            size += len(content)
            check_unpacked_size(file, size)
            yield Block(line, content, is_cut=_last_line_length(text) > MAX_LINE_LENGTH)
            line += content.count(b"\n")


def whole_lines(blocks: Iterable[Block], file: File) -> Iterator[Block]:
    """The blocks, for a format that is read line by line."""
    for block in blocks:
        if block.is_cut:
            line = block.first_line + block.content.count(b"\n")
            raise InputError(
                f"{file}, line {line}: longer than the limit of {MAX_LINE_LENGTH:,} characters. Put one event a line."
            )
        yield block


def numbered_lines(block: Block) -> Iterator[tuple[int, str]]:
    """Each line that is neither empty nor a comment, with its number."""
    lines = enumerate(block.content.decode().split("\n"), block.first_line)
    return ((number, line) for number, line in lines if line.strip() and not line.startswith(("#", "//")))


def _last_line_length(text: str) -> int:
    return len(text) - text.rfind("\n") - 1


def _as_utf8(text: str, file: File, first_line: int, encoding: str) -> bytes:
    def fault(position: int, cause: str) -> InputError:
        line = first_line + text.count("\n", 0, position)
        return InputError(f"{file}, line {line}: {cause}")

    if "\0" in text:
        cause = "this is binary data, not text. Unpack it, or save the log as CSV, JSON, Parquet or xlsx."
        raise fault(text.index("\0"), cause)
    try:
        return text.encode()
    except UnicodeEncodeError as error:
        cause = f"the text is not {encoding}. Save it as UTF-8, or name its encoding, as in --encoding cp1252."
        raise fault(error.start, cause) from None
