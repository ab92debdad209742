"""Results for a terminal."""

from typing import Any


def metrics_table(metrics: dict[str, Any]) -> str:
    """The figures of `metrics.json`, under their protocol."""
    rows = {part.replace("_", " "): metrics[part] for part in ("valid", "test_before_refit", "test") if part in metrics}
    rows |= {f"test, {name}": figures for name, figures in metrics.get("baselines", {}).items()}
    protocol = metrics["protocol"]
    sample = f"{protocol['evaluated_targets']:,} of " * (protocol["evaluated_targets"] < protocol["test_targets"])
    lines = [
        f"Model: {metrics['model']}, preset {protocol['preset']}",
        f"Protocol: {protocol['split']} split, {sample}{protocol['test_targets']:,} test targets, ranked among "
        f"{protocol['candidates']}, seen items {protocol['seen_items']}, ties {protocol['ties']}"
        + ", refitted with the validation events"
        * protocol["refit_with_validation"],
        "",
        " " * 18 + "".join(f"{name:>9}" for name in metrics["test"]),
    ]
    lines += [f"{label:<18}" + "".join(f"{value:9.4f}" for value in row.values()) for label, row in rows.items()]
    return "\n".join(lines)
