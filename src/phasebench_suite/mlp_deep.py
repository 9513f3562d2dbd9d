"""Gradient descent on a small, deep network, where dispatch costs more than arithmetic."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from phasebench.workload import Array, Distance, Inputs, Mode, Program, Trace, Workload

from . import perceptron
from .perceptron import Layers

WIDTHS = (1, 16, 32, 64, 64, 64, 64, 32, 16, 1)
BATCH = 500
RATE = 0.01
# The loss that each call returns, as nabla's documentation publishes it.
PUBLISHED_LOSSES = {
    0: 0.364887,
    1: 0.337955,
    50: 0.127728,
    100: 0.126412,
    150: 0.125905,
    200: 0.125536,
}


def _training_step(loss_and_gradients: Any) -> Any:
    def step(layers: Layers, x: Array, y: Array) -> tuple[Layers, Array]:
        loss, gradients = loss_and_gradients(layers, x, y)
        pairs = zip(layers, gradients, strict=True)
        return [(w - dw * RATE, b - db * RATE) for (w, b), (dw, db) in pairs], loss

    return step


@dataclass(frozen=True)
class DeepMLP(Workload):
    version = "1"
    checked_calls = 3
    thorough_calls = max(PUBLISHED_LOSSES) + 1

    def inputs(self) -> Inputs:
        random = np.random.RandomState(42)
        layers = []
        for fan_in, fan_out in pairwise(WIDTHS):
            limit = np.sqrt(6 / (fan_in + fan_out))
            weights = random.uniform(-limit, limit, (fan_in, fan_out))
            layers.append((weights.astype(np.float32), np.zeros(fan_out, np.float32)))
        x = np.linspace(0, 1, BATCH).reshape(-1, 1)
        y = (np.sin(8 * np.pi * x) + 1) / 2
        return Inputs(state=layers, args=(x.astype(np.float32), y.astype(np.float32)))

    def reference(self, *arguments: Any) -> Any:
        return _training_step(perceptron.reference_loss_and_gradients)(*arguments)

    def distances(self, actual: Trace, expected: Trace) -> Iterator[Distance]:
        losses = np.array(actual.outputs)
        gaps = np.abs(losses - expected.outputs)
        # Later, a ReLU that switches one call early in float32 opens a brief gap of about 2e-5.
        yield Distance("loss", gaps.max(), 1e-5 if len(gaps) <= self.checked_calls else 1e-4)
        for call, published in PUBLISHED_LOSSES.items():
            if call < len(losses):
                gap = abs(expected.outputs[call] - published)
                yield Distance(f"the reference's published loss of call {call}", gap, 1e-4)
        yield Distance.between("parameters", actual.state, expected.state, 1e-3)

    def numpy(self, mode: Mode) -> Program:
        return Program(_training_step(perceptron.numpy_loss_and_gradients))

    def jax(self, mode: Mode) -> Program:
        return Program(mode.compile(_training_step(perceptron.jax_loss_and_gradients())))

    def nabla(self, mode: Mode) -> Program:
        return Program(mode.compile(_training_step(perceptron.nabla_loss_and_gradients())))

    def torch(self, mode: Mode) -> Program:
        return Program(mode.compile(_training_step(perceptron.torch_loss_and_gradients())))
