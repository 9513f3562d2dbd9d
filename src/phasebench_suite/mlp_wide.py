"""AdamW on a wide network, where arithmetic and memory traffic cost more than dispatch."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from phasebench.workload import Array, Distance, Inputs, Mode, Program, Trace, Workload, leaves

from . import perceptron
from .perceptron import Layers

WIDTHS = (1, 256, 1024, 2048, 2048, 1024, 256, 1)
BATCH = 512
WARM_UP_STEPS, TIMED_STEPS = 3, 500
RATE, BETA1, BETA2, EPSILON, DECAY = 0.001, 0.9, 0.999, 1e-8, 0.01
MAX_GRADIENT_NORM = 1.0

# The layers, AdamW's two moments, and the step number as an array, so that it never recompiles.
State = tuple[Layers, Layers, Layers, Array]


def _target(x: Array) -> Array:
    return np.sin(16 * np.pi * x) / 2 + 0.5


def _paired(flat: Any) -> Layers:
    return list(zip(flat[::2], flat[1::2], strict=True))


def _clip_by_where(xp: Any, norm: Array) -> Array:
    # nabla has no `minimum`.
    return xp.where(norm > MAX_GRADIENT_NORM, MAX_GRADIENT_NORM / norm, xp.ones_like(norm))


def _clip_by_maximum(xp: Any, norm: Array) -> Array:
    # In eager nabla 25, comparing two scalars gives an array of the wrong shape.
    return MAX_GRADIENT_NORM / xp.maximum(norm, MAX_GRADIENT_NORM)


def _training_step(xp: Any, loss_and_gradients: Any, clip_of: Any = _clip_by_where) -> Any:
    """One step as a pure function. `xp` is numpy, jax.numpy, nabla or torch."""

    def step(state: State, x: Array, y: Array) -> tuple[State, Array]:
        layers, first, second, count = state
        loss, gradients = loss_and_gradients(layers, x, y)
        squares = [xp.sum(g * g) for g in leaves(gradients)]
        norm = xp.sqrt(sum(squares[1:], squares[0]))
        clip = clip_of(xp, norm)
        count = count + 1.0
        first_bias = 1.0 - xp.exp(count * math.log(BETA1))
        second_bias = 1.0 - xp.exp(count * math.log(BETA2))
        updated = []
        for p, m, v, g in zip(*map(leaves, (layers, first, second, gradients)), strict=True):
            g = g * clip
            m = m * BETA1 + g * (1 - BETA1)
            v = v * BETA2 + g * g * (1 - BETA2)
            direction = (m / first_bias) / (xp.sqrt(v / second_bias) + EPSILON)
            updated.append((p - (direction + p * DECAY) * RATE, m, v))
        layers, first, second = map(_paired, zip(*updated, strict=True))
        return (layers, first, second, count), loss

    return step


def _step_in_place(state: State, x: Array, y: Array) -> tuple[State, Array]:
    """NumPy cannot fuse, so it reuses each gradient's memory instead of making temporaries."""
    layers, first, second, count = state
    loss, gradients = perceptron.numpy_loss_and_gradients(layers, x, y)
    norm = math.sqrt(sum(float(np.vdot(g, g)) for g in leaves(gradients)))
    clip = MAX_GRADIENT_NORM / max(norm, MAX_GRADIENT_NORM)
    count += 1
    first_bias, second_bias = 1 - BETA1 ** float(count), 1 - BETA2 ** float(count)
    for p, m, v, g in zip(*map(leaves, (layers, first, second, gradients)), strict=True):
        g *= clip * (1 - BETA1)
        m *= BETA1
        m += g
        g *= g
        g *= (1 - BETA2) / (1 - BETA1) ** 2
        v *= BETA2
        v += g
        np.sqrt(v, out=g)
        g += EPSILON * math.sqrt(second_bias)
        np.divide(m, g, out=g)
        g *= RATE * math.sqrt(second_bias) / first_bias
        p *= 1 - RATE * DECAY
        p -= g
    return state, loss


def _initial_layers() -> Layers:
    random = np.random.default_rng(42)
    return [
        (
            random.standard_normal((fan_in, fan_out), np.float32) * math.sqrt(2 / fan_in),
            np.zeros(fan_out, np.float32),
        )
        for fan_in, fan_out in pairwise(WIDTHS)
    ]


def _flat(layers: Layers) -> Array:
    return np.concatenate([leaf.ravel() for leaf in leaves(layers)])


@dataclass(frozen=True)
class WideMLP(Workload):
    version = "1"
    # Training is chaotic, so only the first steps can be compared.
    checked_calls = 3
    whole_run_calls = (WARM_UP_STEPS, TIMED_STEPS)

    def memory(self, framework: str) -> int:
        return (4 if framework.startswith("nabla") else 2) << 30

    def inputs(self) -> Inputs:
        layers = _initial_layers()
        first, second = ([(np.zeros_like(w), np.zeros_like(b)) for w, b in layers] for _ in "mv")
        x = np.random.default_rng(43).random((WARM_UP_STEPS + TIMED_STEPS, BATCH, 1))
        batches = list(zip(x.astype(np.float32), _target(x).astype(np.float32), strict=True))
        return Inputs(state=(layers, first, second, np.zeros((), np.float32)), batches=batches)

    def reference(self, *arguments: Any) -> Any:
        return _training_step(np, perceptron.reference_loss_and_gradients)(*arguments)

    def distances(self, actual: Trace, expected: Trace) -> Iterator[Distance]:
        losses = np.array(actual.outputs)
        yield Distance("loss", np.abs(losses / expected.outputs - 1).max(), 2e-3)
        # Three steps move the parameters little, so an error is held against the movement.
        start, goal = _flat(_initial_layers()), _flat(expected.state[0])
        miss = np.linalg.norm(_flat(actual.state[0]) - goal) / np.linalg.norm(goal - start)
        yield Distance("parameter update", float(miss), 2e-2)
        yield Distance.between("step number", actual.state[3], expected.state[3], 0)

    def summarise(self, state: State) -> dict[str, Any]:
        x = np.linspace(0, 1, 1000).reshape(-1, 1)
        fit = perceptron.predict(state[0], x, lambda z: np.maximum(z, 0)).ravel()
        target = _target(x).ravel()
        return {
            "fit": fit.tolist(),
            "target": target.tolist(),
            "test_loss": float(np.mean((fit - target) ** 2)),
            "correlation": float(np.corrcoef(fit, target)[0, 1]),
        }

    def numpy(self, mode: Mode) -> Program:
        return Program(_step_in_place)

    def jax(self, mode: Mode) -> Program:
        import jax.numpy as jnp

        step = _training_step(jnp, perceptron.jax_loss_and_gradients())
        return Program(mode.compile(step, donate=[0]))

    def nabla(self, mode: Mode) -> Program:
        import nabla

        return Program(mode.compile(_training_step(nabla, perceptron.nabla_loss_and_gradients())))

    def nabla25(self, mode: Mode) -> Program:
        import nabla

        step = _training_step(nabla, perceptron.nabla25_loss_and_gradients(), _clip_by_maximum)
        return Program(mode.compile(step))

    def torch(self, mode: Mode) -> Program:
        import torch

        return Program(mode.compile(_training_step(torch, perceptron.torch_loss_and_gradients())))
