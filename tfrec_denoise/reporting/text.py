"""Results for a terminal."""

from typing import Any

import pandas as pd


def describe_protocol(protocol: dict[str, Any]) -> str:
    """The `protocol` entry of `metrics.json`, as a line to print beside its figures."""
    evaluated, available = protocol["evaluated_targets"], protocol["test_targets"]
    sample = f"a sample of {evaluated:,} of " if evaluated < available else ""
    refit = ", refitted with the validation events" if protocol["refit_with_validation"] else ""
    seen = protocol.get("targets_already_seen")
    left_out = f" ({seen:,} more were left out, since the run has learnt from them)" if seen else ""
    if earlier := protocol.get("events_not_later"):
        left_out = f" ({earlier:,} events were left out, since they are no later than the run's last)"
    return (
        f"{protocol['split']} split, {sample}{available:,} test targets{left_out}, "
        f"ranked among {protocol['candidates']}, "
        f"seen items {protocol['seen_items']}, ties {protocol['ties']}{refit}"
    )


def metrics_table(metrics: dict[str, Any]) -> str:
    """The figures of `metrics.json`, under their protocol."""
    rows = {part.replace("_", " "): metrics[part] for part in ("valid", "test_before_refit", "test") if part in metrics}
    rows |= {f"test, {name}": figures for name, figures in metrics.get("baselines", {}).items()}
    lines = [
        f"Model: {metrics['model']}, preset {metrics['protocol']['preset']}",
        f"Protocol: {describe_protocol(metrics['protocol'])}",
        "",
        " " * 18 + "".join(f"{name:>9}" for name in metrics["test"]),
    ]
    lines += [f"{label:<18}" + "".join(f"{value:9.4f}" for value in row.values()) for label, row in rows.items()]
    if "breakdown" in metrics:
        lines += ["", *_breakdown_lines(metrics["breakdown"]), *_verdicts(metrics)]
    lines += [f"Note: {recovery['message']}" for recovery in metrics.get("recoveries", ())]
    return "\n".join(lines)


def _breakdown_lines(breakdown: dict[str, dict[str, float]]) -> list[str]:
    table = pd.DataFrame.from_dict(breakdown, "index").rename_axis(columns="NDCG@10")
    return table.to_string(float_format="{:.4f}".format, formatters={"targets": "{:,}".format}).splitlines()


def _verdicts(metrics: dict[str, Any]) -> list[str]:
    own = metrics["test"]["NDCG@10"]
    return [
        f"Note: The plain list {name} beats the model here: NDCG@10 {figures['NDCG@10']:.4f} against {own:.4f}."
        for name, figures in metrics["baselines"].items()
        if figures["NDCG@10"] > own
    ]
