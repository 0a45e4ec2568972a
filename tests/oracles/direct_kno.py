"""The kernel neural operator as its formulas read: every kernel is evaluated pair by pair."""

import jax
import jax.numpy as jnp
import numpy as np

from emulax.nn.operators.base import with_positions


def pair(kernel, lead, x, y):
    def at(point):
        weight, length, phase = (each[:, 0] for each in kernel.components(point[None]))
        return weight, jnp.sqrt(length**2 + kernel.space.finest**2), phase

    (a, s, p), (b, t, q), size = at(x), at(y), len(x)
    squared = jnp.sum((kernel.placed(x[None]) - kernel.placed(y[None])) ** 2)
    gibbs = jnp.sqrt(2 * s * t / (s**2 + t**2)) ** size * jnp.exp(-squared / (s**2 + t**2))
    return jnp.sum(a * b * gibbs * jnp.cos(p + lead - q) / jnp.sqrt(2 * np.pi * s * t) ** size)


def matrices(layer, factor, points):
    """Channels by points by points."""
    width = len(layer.bias)
    leads = layer.leads[factor] if layer.leads else jnp.zeros(width)
    over_pairs = jax.vmap(jax.vmap(pair, (None, None, None, 0)), (None, None, 0, None))
    return jax.vmap(over_pairs, (0, 0, None, None))(layer.banks[factor], leads, points, points)


def layers(model, h, factors, weights):
    for layer in model.layers:
        integral = h * weights[..., None]
        for axis, points in enumerate(factors):
            moved = jnp.moveaxis(integral, axis + 1, 1)
            moved = jnp.einsum("cxy,ry...c->rx...c", matrices(layer, axis, points), moved)
            integral = jnp.moveaxis(moved, 1, axis + 1)
        h = h @ layer.weights.T + layer.bias + integral
        h = h if layer is model.layers[-1] else jax.nn.gelu(h)
    return h


def on_grid(model, x, grid):
    h, factors = model.lift(with_positions(x, grid)), [axis[:, None] for axis in grid.axes]
    return model.project(layers(model, h, factors, grid.weights.reshape(grid.shape)))


def on_mesh(model, x, mesh):
    def between(kernel, rows, columns):
        one = lambda a, b: kernel(a[None], b[None])[0, 0]  # noqa: E731
        return jax.vmap(jax.vmap(one, (None, 0)), (0, None))(rows, columns)

    nodes, lifted = model.nodes, model.lift(with_positions(x, mesh))
    near = between(model.gather, mesh.points, nodes) + 1e-12
    shares = mesh.weights[:, None] * near / near.sum(axis=1, keepdims=True)
    mass = shares.sum(axis=0)
    h = jnp.einsum("pn,rpc->rnc", shares, lifted) / (mass[:, None] + 1e-3 / len(nodes))
    h = layers(model, h, [nodes], mass)
    system = between(model.scatter, nodes, nodes) + 1e-3 * jnp.eye(len(nodes))
    carried = between(model.scatter, mesh.points, nodes) @ jnp.linalg.inv(system)
    return model.project(jnp.einsum("pn,rnc->rpc", carried, h) + lifted)
