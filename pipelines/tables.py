"""A table as Markdown, CSV and LaTeX."""

import re
from pathlib import Path
from typing import Any

import pandas as pd

from tfrec_denoise.files.tables import write_table


def as_markdown(table: pd.DataFrame) -> str:
    lines = [table.columns, ["---"] * table.shape[1], *table.to_numpy()]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def as_latex(table: pd.DataFrame) -> str:
    def line(cells: Any) -> str:
        return " & ".join(re.sub(r"([%&_#$])", r"\\\1", cell).replace("±", r"$\pm$") for cell in cells) + " \\\\\n"

    body = "".join(map(line, table.to_numpy()))
    return f"\\begin{{tabular}}{{{'l' * table.shape[1]}}}\n{line(table.columns)}\\hline\n{body}\\end{{tabular}}\n"


def write_tables(table: pd.DataFrame, stem: Path) -> None:
    write_table(stem.with_suffix(".csv"), [table])
    stem.with_suffix(".md").write_text(as_markdown(table), encoding="utf-8")
    stem.with_suffix(".tex").write_text(as_latex(table), encoding="utf-8")
