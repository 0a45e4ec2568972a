import jax
import numpy as np
import pytest
from scipy.sparse import diags_array, eye_array, kron
from scipy.sparse.linalg import spsolve

from emulax.data.fields import Grid
from emulax.equations.reading import problem_of
from emulax.equations.stencils import GridPhysics
from emulax.nn.operators import FNO, DenseED, UNet
from emulax.training import Batches, Cosine, Split, soap, train

DARCY = {
    "unknowns": "u",
    "fields": "k",
    "equations": "-D[k * D[u, x], x] - D[k * D[u, y], y] = 10",
    "conditions": "u = 0 | boundary",
    "domain": {"x": [0, 1], "y": [0, 1]},
}


@pytest.mark.parametrize("stencil", ["central", "sobel"])
def test_residuals_of_an_exact_solution_fall_with_the_square_of_the_step(stencil):
    problem = problem_of(
        DARCY
        | {
            "equations": "D[k * D[u, x], x] + D[k * D[u, y], y] + u_x = 2 exp(x) sin(y)",
            "conditions": ["u_n = exp(1) sin(y) | x = 1, 0 < y < 1"],
        }
    )

    def errors(count):
        physics = GridPhysics(problem, (count, count), stencil)
        x, y = np.meshgrid(*physics.axes, indexing="ij")
        with jax.enable_x64(True):
            inside, wall = physics.residuals({"u": (np.exp(x) * np.sin(y))[None], "k": 1 + x[None]})
        return np.array([np.abs(inside).max(), np.abs(wall).max() / (count - 1)])

    assert np.all(np.abs(errors(21) / errors(41) - 4) < 0.5)


@pytest.mark.parametrize(
    ("operator", "sizes"),
    [
        (FNO, {"width": 12, "depth": 2, "modes": 8}),
        (UNet, {"width": 6}),
        (DenseED, {"width": 6, "depth": 1}),
    ],
)
def test_an_operator_learns_darcy_flow_without_labels(operator, sizes):
    count, rng = 13, np.random.default_rng(0)
    physics = GridPhysics(problem_of(DARCY), (count, count))
    grid = Grid(physics.axes)
    waves = np.cos(grid.points @ rng.normal(0, 3, (2, 8)) + rng.uniform(0, 6, 8))
    k = np.float32(np.exp(0.2 * rng.normal(size=(203, 8)) @ waves.T)).reshape(-1, count, count)

    def fields(network, k):
        return {"k": k, "u": network(k[..., None] - 1, grid)[..., 0]}

    network = train(
        lambda network, k, key: physics.loss(fields(network, k)),
        operator(1, 1, grid, **sizes, seed=0),
        Batches(k[3:], 8, seed=0),
        optimizer=soap(0.01),
        steps=500,
        schedule=Cosine(),
        split=Split(8),
    ).model
    predicted = jax.jit(lambda k: physics.constrained(fields(network, k))["u"])(k[:3])

    pair, same = diags_array([1.0, 1.0], offsets=[0, 1], shape=(count - 1, count)), eye_array(count)
    step = diags_array([-1.0, 1.0], offsets=[0, 1], shape=pair.shape) * (count - 1)
    free = np.flatnonzero(np.pad(np.ones((count - 2,) * 2), 1))
    for own, found in zip(k[:3], np.asarray(predicted), strict=True):
        faces = (kron(step, same), kron(pair, same)), (kron(same, step), kron(same, pair))
        matrix = sum(d.T @ diags_array(mean @ own.ravel() / 2) @ d for d, mean in faces).tocsr()
        exact = spsolve(matrix[free][:, free], np.full(len(free), 10.0))
        assert np.linalg.norm(found.ravel()[free] - exact) < 0.05 * np.linalg.norm(exact)
