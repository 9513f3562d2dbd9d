"""A training step at a size that needs a GPU. It is declared by shapes, and is only compiled."""

from dataclasses import dataclass
from typing import Any

from phasebench.workload import Array, Inputs, Mode, Workload

LAYERS, WIDTH, ROWS = 24, 8192, 32_768
RATE = 0.01


@dataclass(frozen=True)
class LargeMLP(Workload):
    gpus: int
    version = "1"

    def inputs(self) -> Inputs:
        import jax

        mesh = jax.sharding.Mesh(jax.devices()[: self.gpus], ("rows",))

        def shape(rows: int, *sharded: str) -> Any:
            sharding = jax.NamedSharding(mesh, jax.P(*sharded))
            return jax.ShapeDtypeStruct((rows, WIDTH), jax.numpy.bfloat16, sharding=sharding)

        batch = shape(ROWS, "rows")
        return Inputs(state=[shape(WIDTH)] * LAYERS, args=(batch, batch))

    def jax(self, mode: Mode) -> Any:
        import jax

        def layer(hidden: Array, weights: Array) -> Array:
            return jax.nn.gelu(hidden @ weights)

        def loss(layers: list[Array], x: Array, y: Array) -> Array:
            for weights in layers:
                x = jax.checkpoint(layer)(x, weights)
            return ((x - y).astype("float32") ** 2).mean()

        def step(layers: list[Array], x: Array, y: Array) -> tuple[list[Array], Array]:
            value, gradients = jax.value_and_grad(loss)(layers, x, y)
            return [w - RATE * dw for w, dw in zip(layers, gradients, strict=True)], value

        return mode.compile(step, donate=["layers"])
