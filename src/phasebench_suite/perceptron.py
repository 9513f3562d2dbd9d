"""The network that both MLP workloads train: ReLU layers and a mean squared error."""

from collections.abc import Callable
from typing import Any

import numpy as np

from phasebench.workload import Array

# Each layer is its weights, of shape (in, out), and its biases.
Layers = list[tuple[Array, Array]]


def predict(layers: Layers, x: Array, relu: Callable[[Array], Array]) -> Array:
    for weights, biases in layers[:-1]:
        x = relu(x @ weights + biases)
    weights, biases = layers[-1]
    return x @ weights + biases


def reference_loss_and_gradients(layers: Layers, x: Array, y: Array) -> tuple[Array, Layers]:
    """The chain rule, a layer at a time. It shares no code with the programs that it checks."""

    def descend(depth: int, below: Array) -> tuple[Array, Layers, Array]:
        if depth == len(layers):
            return np.mean((below - y) ** 2), [], 2 * (below - y) / y.size
        weights, biases = layers[depth]
        z = below @ weights + biases
        active = (z > 0) | (depth == len(layers) - 1)
        loss, gradients, slope = descend(depth + 1, z * active)
        slope = slope * active
        return loss, [(below.T @ slope, slope.sum(axis=0)), *gradients], slope @ weights.T

    return descend(0, x)[:2]


def numpy_loss_and_gradients(layers: Layers, x: Array, y: Array) -> tuple[Array, Layers]:
    activations = [x]
    for index, (weights, biases) in enumerate(layers):
        z = activations[-1] @ weights
        z += biases
        activations.append(np.maximum(z, 0, out=z) if index < len(layers) - 1 else z)
    error = activations.pop() - y
    delta = error * (2 / error.size)
    gradients = []
    for (weights, _), below in zip(reversed(layers), reversed(activations), strict=True):
        gradients.append((below.T @ delta, delta.sum(axis=0)))
        if below is not x:
            delta = delta @ weights.T
            delta *= below > 0
    return np.mean(error * error), gradients[::-1]


def jax_loss_and_gradients() -> Any:
    import jax

    def loss(layers: Layers, x: Array, y: Array) -> Array:
        error = predict(layers, x, jax.nn.relu) - y
        return (error * error).mean()

    return jax.value_and_grad(loss)


def nabla_loss_and_gradients() -> Any:
    import nabla

    def loss(layers: Layers, x: Array, y: Array) -> Array:
        error = predict(layers, x, nabla.relu) - y
        return nabla.mean(error * error)

    # Deferred, so that the forward pass, the backward pass and the update form one graph.
    return nabla.value_and_grad(loss, realize=False)


def torch_loss_and_gradients() -> Any:
    import torch

    def loss(layers: Layers, x: Array, y: Array) -> Array:
        error = predict(layers, x, torch.relu) - y
        return (error * error).mean()

    gradients_and_loss = torch.func.grad_and_value(loss)
    return lambda layers, x, y: gradients_and_loss(layers, x, y)[::-1]


def nabla25_loss_and_gradients() -> Any:
    import nabla

    def loss(layers: Layers, x: Array, y: Array) -> Array:
        error = predict(layers, x, nabla.relu) - y
        return nabla.mean(error * error)

    return nabla.value_and_grad(loss, argnums=0)
