"""A model's weights under names that stay the same from one process, and one release, to the next."""

from collections.abc import Mapping

import keras
from numpy.typing import NDArray

from tfrec_denoise.errors import InputError

Weights = Mapping[str, NDArray]


def named_variables(model: keras.Layer) -> dict[str, keras.Variable]:
    """Each variable by its path of attributes. Keras's own names depend on what was built before."""
    names: dict[int, str] = {}

    def visit(value: object, path: str) -> None:
        if isinstance(value, keras.Variable):
            names.setdefault(id(value), path)
        elif isinstance(value, list | tuple | dict):
            for key, child in value.items() if isinstance(value, dict) else enumerate(value):
                visit(child, f"{path}.{key}")
        elif isinstance(value, keras.Layer | keras.random.SeedGenerator):
            for key, child in sorted(vars(value).items()):
                if not key.startswith("_") or isinstance(child, keras.Variable):
                    visit(child, f"{path}.{key.lstrip('_')}")

    visit(model, "")
    return {names.get(id(variable), f".{n}")[1:]: variable for n, variable in enumerate(model.variables)}


def get_weights(model: keras.Layer) -> dict[str, NDArray]:
    return {name: variable.numpy() for name, variable in named_variables(model).items()}


def set_weights(model: keras.Layer, weights: Weights) -> None:
    for name, variable in named_variables(model).items():
        value = weights.get(name)
        if value is None or value.shape != variable.shape:
            raise InputError(
                f"The stored weights do not fit the model: {name} is missing or has another shape."
            )
        variable.assign(value)
