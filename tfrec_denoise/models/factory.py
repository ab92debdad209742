"""From settings to a config, and from a config to a model."""

from functools import cache
from typing import Any

from tfrec_denoise.errors import InputError
from tfrec_denoise.layers.randomness import seeded_weights
from tfrec_denoise.models.backbones.base import Backbone, BackboneConfig
from tfrec_denoise.models.base import Recommender
from tfrec_denoise.models.config import ModelConfig
from tfrec_denoise.models.hsd import HSDConfig
from tfrec_denoise.models.sequence import SequenceModel
from tfrec_denoise.models.supervised_hsd import SupervisedHSD
from tfrec_denoise.registry import find


@cache
def _behind_hsd(backbone: type[Backbone]) -> type[ModelConfig]:
    """One flat config with HSD's settings and its backbone's."""
    own = backbone.config_class
    return HSDConfig if issubclass(HSDConfig, own) else type(f"HSD{own.__name__}", (own, HSDConfig), {})


def make_config(model: str, **settings: Any) -> ModelConfig:
    """The config of a model by name: its preset, with `settings` on top."""
    config_class = find(model).config_class
    if config_class is HSDConfig:
        chosen = {key: settings[key] for key in ("preset", "backbone") if key in settings}
        config_class = _behind_hsd(find(HSDConfig.with_preset(model=model, **chosen).backbone, "backbone"))
    elif "backbone" in settings:
        raise InputError(f"Only hsd takes a backbone, and the model is {model}. Use --model hsd, or no --backbone.")
    return config_class.with_preset(model=model, **settings)


def make_model(config: ModelConfig, num_users: int, num_items: int) -> Recommender:
    """A model with fresh weights, drawn from the config's seed."""
    with seeded_weights(config.seed):
        model = _unbuilt(config, num_users, num_items)
        model.build((None, None))
    return model


def _unbuilt(config: ModelConfig, num_users: int, num_items: int) -> Recommender:
    kind = find(config.model)
    if isinstance(config, HSDConfig):
        kind = SupervisedHSD if config.gates == "supervised" else kind
        return kind(config, num_users, num_items, find(config.backbone, "backbone")(config))
    if isinstance(config, BackboneConfig) and issubclass(kind, Backbone):
        backbone = kind(config)
        return (backbone.standalone or SequenceModel)(config, num_users, num_items, backbone)
    return kind(config, num_users, num_items)
