"""Whether the quotes of a delimited file enclose its values, or are part of them."""

import re
from dataclasses import dataclass, field
from mmap import mmap

import pyarrow as pa
import pyarrow.compute as pc

from tfrec_denoise.data.reading.formats.files import File
from tfrec_denoise.errors import InputError

# Values seldom hold these separators, so many programs that write them never quote.
_OFTEN_UNQUOTED = ("\t", "|", "::")
_DOUBLED, _ESCAPED = r'[^"\n]|""', r'[^"\\\n]|\\.'  # what a quoted value is made of
QUOTE_IT = 'Put quotes round the whole value, and double those within it, as in """Odd"" Band".'
_MOST = 0.75  # a comment or two may lie among the rows
_TAIL = re.compile(rb"[^\n]*")
_QUOTED = re.compile(rb'"(?:[^"]++|"")*+"')


@dataclass(frozen=True)
class Quoting:
    """`continued_lines` start inside a value, and are counted from 1."""

    is_used: bool
    continued_lines: list[int] = field(default_factory=list)
    has_backslashes: bool = False  # a quote within a value is written \", as Spark does


def find_quoting(text: mmap, separator: str, delimiter: bytes, width: int, file: File, first_line: int) -> Quoting:
    """Look at every quote, since Arrow lets a stray one swallow lines, or vanish, in silence.

    `text` has the table's rows, from `first_line` of the file on, with the one byte `delimiter` for each `separator`.
    """
    if text.find(b'"') < 0:
        return Quoting(False)
    is_optional = separator in _OFTEN_UNQUOTED
    edges = rb"\x%02x\n" % ord(delimiter)
    is_regular = _is_regular(text, edges, _DOUBLED)
    if not is_regular and _is_regular(text, edges, _ESCAPED) and not re.search(rb"\\[^\"\\]", text):
        return Quoting(True, has_backslashes=True)

    opens = rb'(?<![^%b])"' % edges
    closes = rb"(?![^%b])" % edges if is_optional else rb" *(?![^%b])" % edges
    quoted_whole = opens + rb'(?:[^"\n]++|"")*+"' + closes
    within_a_value = rb'(?<=[^%b])"' % edges
    harmless = re.compile(rb'(?:[^"]++|%b)*+' % (quoted_whole if is_optional else quoted_whole + b"|" + within_a_value))

    continued_lines: list[int] = []
    line, counted = 1, 0
    end = len(text) if is_regular else 0
    while (start := harmless.match(text, end).end()) < len(text):  # type: ignore[union-attr]
        line += text[counted:start].count(b"\n")
        counted = start
        value = _QUOTED.match(text, start) if re.compile(opens).match(text, start) else None
        if value and re.compile(closes).match(text, value.end()) and not _spans_rows(text, value, delimiter, width):
            continued_lines += range(line + 1, line + 1 + value[0].count(b"\n"))
            end = value.end()
            continue
        is_quoted_word = value is not None and b"\n" not in value[0]  # as in `"Odd" Band`
        if is_optional or (is_quoted_word and not _quotes_a_whole_value(text, opens, closes)):
            return Quoting(False)
        raise InputError(f"{file}, line {first_line + line - 1}: {_fault(value)}")
    return Quoting(not is_optional or _quotes_have_a_purpose(text, opens, edges), continued_lines)


def _quotes_a_whole_value(text: mmap, opens: bytes, closes: bytes) -> bool:
    """A value may also open on one line and close on another."""
    return bool(re.search(opens + rb'(?:[^"]++|"")*+"' + closes, text))


def _fault(value: re.Match | None) -> str:
    if value is None:
        return "a quote opens and never closes. Close or remove it."
    if b"\n" in value[0]:
        return "a stray quote swallows the lines after it. Close or remove it."
    return f"a value goes on after the quotes of {value[0].decode()[:60]}. {QUOTE_IT}"


def _is_regular(text: mmap, edges: bytes, inside: str) -> bool:
    """Whether each quote belongs to a value quoted whole, on one line. Arrow tells this several times sooner."""
    value = rf'(?:"(?:{inside})*"|[^"{edges.decode()}]*)'
    offsets = pa.array([0, len(text)], pa.int64()).buffers()[1]
    whole = pa.Array.from_buffers(pa.large_binary(), 1, [None, offsets, pa.py_buffer(text)])
    return pc.match_substring_regex(whole, f"^{value}(?:[{edges.decode()}]{value})*$")[0].as_py()


def _spans_rows(text: mmap, value: re.Match, delimiter: bytes, width: int) -> bool:
    """Whether the lines that a quoted value touches are whole rows. Prose puts a space after its commas."""
    start = text.rfind(b"\n", 0, value.start()) + 1
    end = _TAIL.match(text, value.end()).end()  # type: ignore[union-attr]
    lines = text[start:end].split(b"\n")
    is_prose = delimiter == b" " or (delimiter in b",;" and delimiter + b" " in value[0])
    are_rows = [line.count(delimiter) == width - 1 for line in lines if line.strip()]
    return not is_prose and sum(are_rows) >= _MOST * len(are_rows)


def _quotes_have_a_purpose(text: mmap, opens: bytes, edges: bytes) -> bool:
    """A program quotes whole columns, or the values that need it. A title such as "Heroes" is neither."""
    is_needed = re.search(opens + rb'(?:"|[^",%b]*+(?:""|[,%b]))' % (edges, edges), text)
    line_without = re.search(rb'(?m)^(?=[^\n]*\w)[^"\n]++$', text)
    return bool(is_needed) or line_without is None
