"""A recipe's results as Markdown, CSV and LaTeX."""

import re
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pipelines.recipe import Recipe
from tfrec_denoise.evaluation.metrics import per_target
from tfrec_denoise.evaluation.significance import margin, paired_p_value
from tfrec_denoise.files import read_json
from tfrec_denoise.tables import write_table


def _figure(value: float) -> str:
    return f"{value:.4f}".removeprefix("0")


def _ndcg_by_target(outcomes: list[dict[str, Any]]) -> np.ndarray:
    ranks = np.array([outcome["ranks"] for outcome in outcomes], float)
    return np.mean([per_target(np.where(row > 0, row, np.inf))["NDCG@10"] for row in ranks], 0)


def results_table(recipe: Recipe, results: Path) -> pd.DataFrame:
    """Means over seeds with their 95% intervals, the published figure in brackets, and a paired test."""
    outcomes: dict[tuple[str, str], list] = defaultdict(list)
    for job in recipe.jobs():
        path = results / f"{job.key}.json"
        outcomes[job.dataset, job.variant] += [read_json(path)] if path.exists() else []
    rows = []
    for (dataset, variant), runs in outcomes.items():
        row = {"data": dataset, "variant": variant, "seeds": str(len(runs) or "not run")}
        for metric in recipe.metrics:
            values = np.array([run["figures"][metric] for run in runs if metric in run["figures"]])
            published = recipe.datasets[dataset].published.get(variant, {}).get(metric)
            parts = [_figure(values.mean())] if len(values) else []
            parts += [f"± {_figure(margin(values))}"] if len(values) > 1 else []
            row[metric] = " ".join(parts + ([f"[{_figure(published)}]"] if published else []))
        rival = outcomes.get((dataset, recipe.against.get(variant, "")))
        if runs and rival:
            own, other = _ndcg_by_target(runs), _ndcg_by_target(rival)
            gain, p = own.mean() / other.mean() - 1, paired_p_value(own, other)
            row["NDCG@10 against"] = f"{recipe.against[variant]}: {gain:+.1%}, p = {p:.1g}"
        rows.append(row)
    return pd.DataFrame(rows).fillna("")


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
