"""The models by name. Importing this module does not start TensorFlow."""

from pkgutil import resolve_name
from typing import Any

from tfrec_denoise.errors import unknown_name

BACKBONES: dict[str, str | type] = {
    "gru4rec": "backbones.gru4rec:GRU4Rec",
    "narm": "backbones.narm:NARM",
    "stamp": "backbones.stamp:STAMP",
    "caser": "backbones.caser:Caser",
    "sasrec": "backbones.sasrec:SASRec",
    "bert4rec": "backbones.bert4rec:BERT4Rec",
}
MODELS: dict[str, str | type] = {
    "s2hyrec": "s2hyrec:S2HyRec",
    "hsd": "hsd:HSD",
    "popularity": "baselines.popularity:Popularity",
    "transitions": "baselines.transitions:Transitions",
    "dsan": "baselines.dsan:DSAN",
    "fmlp": "baselines.fmlp:FMLP",
    "lightgcn": "baselines.lightgcn:LightGCN",
    "srgnn": "baselines.srgnn:SRGNN",
    "selfgnn": "baselines.selfgnn:SelfGNN",
    "biasmf": "baselines.biasmf:BiasMF",
}


def register_backbone(name: str, backbone: type) -> None:
    """Make a `Backbone` subclass available as `model=name`, and behind HSD as `backbone=name`."""
    BACKBONES[name] = backbone


def find(name: str, kind: str = "model") -> Any:
    """The class that a model's or a backbone's name stands for."""
    known = BACKBONES if kind == "backbone" else MODELS | BACKBONES
    if str(name) not in known:
        raise unknown_name(kind, str(name), known)
    entry = known[name]
    return resolve_name(f"tfrec_denoise.models.{entry}") if isinstance(entry, str) else entry
