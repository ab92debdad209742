"""A model's weights under names that stay the same from one process, and one release, to the next."""

from collections.abc import Mapping
from typing import Any

import keras
import tensorflow as tf
from numpy.typing import NDArray

from tfrec_denoise.errors import InputError

Weights = Mapping[str, NDArray]
_VARIABLES = keras.Variable, tf.Variable


def named_variables(model: keras.Layer) -> dict[str, Any]:
    """Each variable by its path of attributes. Keras's own names depend on what was built before."""
    found: dict[int, tuple[str, Any]] = {}

    def visit(value: object, path: tuple[str, ...]) -> None:
        if isinstance(value, _VARIABLES):
            found.setdefault(id(value), (".".join(path), value))
        elif isinstance(value, list | tuple | dict):
            for key, child in value.items() if isinstance(value, dict) else enumerate(value):
                visit(child, (*path, str(key)))
        elif isinstance(value, keras.Layer | keras.random.SeedGenerator):
            for key, child in sorted(vars(value).items()):
                if not key.startswith("_") or isinstance(child, _VARIABLES):
                    visit(child, (*path, key.lstrip("_")))

    visit(model, ())
    for place, variable in enumerate(model.variables):  # those that a custom layer keeps out of sight
        visit(variable, (str(place),))
    return dict(found.values())


def get_weights(model: keras.Layer, known: Weights | None = None) -> dict[str, NDArray]:
    """Copies of the weights. Those that the caller holds already, as `known`, are not copied again."""
    known = known or {}
    return {name: known[name] if name in known else value.numpy() for name, value in named_variables(model).items()}


def set_weights(model: keras.Layer, weights: Weights) -> None:
    for name, variable in named_variables(model).items():
        value = weights.get(name)
        if value is None or not tf.TensorShape(variable.shape).is_compatible_with(value.shape):
            raise InputError(f"The stored weights do not fit the model: {name} is missing or has another shape.")
        variable.assign(value)
