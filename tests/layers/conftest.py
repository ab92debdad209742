from types import SimpleNamespace

import numpy as np
import pytest


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def normal(rng):
    return lambda *shape: rng.normal(size=shape).astype(np.float32)


@pytest.fixture
def randomized(normal):
    """Builds a layer, then draws all its weights, so that no zero bias or unit gain hides a fault."""

    def build(layer, *inputs):
        layer(*inputs)
        for weight in layer.weights:
            weight.assign(0.4 * normal(*weight.shape) if weight.shape else 0.1)
        return layer

    return build


@pytest.fixture
def plain():
    """Building blocks in plain NumPy, which read a layer's weights."""

    def linear(layer, x):
        return x @ layer.kernel.numpy() + (layer.bias.numpy() if layer.use_bias else 0)

    def norm(layer, x):
        standard = (x - x.mean(-1, keepdims=True)) / x.std(-1, keepdims=True)
        return standard * layer.gain.numpy() + layer.bias.numpy()

    def attention(layer, x, heads, causal=False):
        q, k, v = (np.split(linear(to, x), heads, 1) for to in (layer.to_query, layer.to_key, layer.to_value))
        results = []
        for head in range(heads):
            weights = np.exp(q[head] @ k[head].T / np.sqrt(q[head].shape[1]))
            weights = np.tril(weights) if causal else weights
            results.append(weights / weights.sum(1, keepdims=True) @ v[head])
        return np.hstack(results)

    return SimpleNamespace(
        linear=linear,
        norm=norm,
        attention=attention,
        sigmoid=lambda x: 1 / (1 + np.exp(-x)),
        sigma=lambda x: np.maximum(0.5 * x, x),
    )
