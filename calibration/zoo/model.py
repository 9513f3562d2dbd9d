"""A small library of the kind that users have. `calibration.causes` plants changes in a copy."""

import jax
import jax.numpy as jnp
import numpy as np

jax.config.update("jax_enable_x64", True)
NEWTON_STEPS = 12


def attention(params, x):
    queries, keys, values = (x @ params[name] for name in ("query", "key", "value"))
    scores = queries @ keys.swapaxes(-1, -2) / 8
    weights = jax.nn.softmax(scores)
    return x + weights @ values


def loss(params, x, y):
    hidden = jax.nn.gelu(attention(params, x) @ params["up"])
    errors = (hidden @ params["down"] - y) ** 2
    return errors.mean()


@jax.jit
def _train(params, x, y):
    value, gradients = jax.value_and_grad(loss)(params, x, y)
    return jax.tree.map(lambda p, g: p - 0.01 * g, params, gradients), value


def train(params, x, y):
    params, value = _train(params, x, y)
    return params, value


def _diffuse_once(grid):
    around = sum(jnp.roll(grid, shift, axis) for shift in (1, -1) for axis in (0, 1))
    return 0.6 * grid + 0.1 * around


def diffuse(grid):
    grid = jax.lax.fori_loop(0, 40, lambda _, grid: _diffuse_once(grid), grid)
    return jnp.tanh(grid)


def _add_rows(table, rows, updates):
    return table.at[rows].add(updates), updates.sum()


add_rows = jax.jit(_add_rows, donate_argnums=0)


def running_sums(rows):
    def step(i, carry):
        sums, checksum = carry
        updated = sums.at[i].set(sums[i - 1] + rows[i])
        return updated, checksum + updated[0, 0]

    return jax.lax.fori_loop(1, len(rows), step, (rows, jnp.float32(0)))


def square_root(x):
    def step(_, guess):
        return (guess + x / guess) / 2

    return jax.lax.fori_loop(0, NEWTON_STEPS, step, x)


def black_scholes(spot, years):
    spread = 0.2 * jnp.sqrt(years)
    upper = (jnp.log(spot) + 0.05 * years) / spread
    discount = jnp.exp(-0.03 * years)
    return spot * jax.nn.sigmoid(1.7 * upper) - discount * jax.nn.sigmoid(1.7 * (upper - spread))


def smooth(signal):
    spectrum = jnp.fft.rfft(signal)
    return jnp.fft.irfft(spectrum * 0.5)[:8]


def score(network, x):
    outputs = jax.vmap(network)(x)
    return outputs.sum()


def _distances(points, centres):
    cross = points @ centres.T
    return (points**2).sum(1)[:, None] - 2 * cross + (centres**2).sum(1)


def inertia(points, centres):
    nearest = _distances(points, centres).min(1)
    return np.sum(nearest)
