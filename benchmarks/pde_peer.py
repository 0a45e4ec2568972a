"""DeepXDE in float64 on each problem, with the settings of its nearest example."""

import os
import time

import numpy as np
from pde_references import PI, REFERENCES, annulus, corner, measurements, relative_l2


def deepxde(name):
    os.environ["DDE_BACKEND"] = "pytorch"
    import deepxde as dde
    import torch
    from torch import cos, sin

    dde.config.set_default_float("float64")
    dde.config.set_random_seed(0)
    shapes, start = dde.geometry, time.perf_counter()
    square, unknown = shapes.Rectangle([0, 0], [1, 1]), []

    def d(u, x, axis, of=0):
        return dde.grad.jacobian(u, x, i=of, j=axis)

    def dd(u, x, axis, of=0):
        return dde.grad.hessian(u, x, component=of, i=axis, j=axis)

    def laplacian(x, u, of=0):
        return dd(u, x, 0, of) + dd(u, x, 1, of)

    def walls(domain, value=lambda x, y: 0 * x, of=0):
        return dde.icbc.DirichletBC(
            domain, lambda p: value(*p.T)[:, None], lambda _, on: on, component=of
        )

    def evolving(low, equation, initial, *more, inside=2540):
        domain = shapes.GeometryXTime(shapes.Interval(low, 1), shapes.TimeDomain(0, 1))
        first = dde.icbc.IC(domain, lambda p: initial(p[:, :1]), lambda _, on: on)
        conditions = [first, *(each(domain) for each in more)]
        return dde.data.TimePDE(domain, equation, conditions, inside, 80, 160)

    def burgers(nu, *more):
        def equation(x, u):
            return d(u, x, 1) + u * d(u, x, 0) - nu() * dd(u, x, 0)

        return evolving(-1, equation, lambda x: -np.sin(PI * x), walls, *more)

    # Burgers.py, heat.py and Laplace_disk.py share this network.
    layers, activation, steps, polish, transform = [20] * 3 + [1], "tanh", 15_000, True, None
    if name == "burgers":
        data = burgers(lambda: 0.01 / PI)
    elif name == "viscosity":
        unknown, seen = [dde.Variable(np.log(0.01))], measurements()
        points = dde.icbc.PointSetBC(np.column_stack([seen["x"], seen["t"]]), seen["u"][:, None])
        data = burgers(lambda: torch.exp(unknown[0]), lambda _: points)
    elif name == "heat":
        steps = 20_000
        data = evolving(
            0, lambda x, u: d(u, x, 1) - 0.4 * dd(u, x, 0), lambda x: np.sin(PI * x), walls
        )
    elif name == "wave":
        steps = 20_000

        def at_rest(domain):
            return dde.icbc.OperatorBC(
                domain, lambda x, u, _: d(u, x, 1), lambda p, _: np.isclose(p[1], 0)
            )

        data = evolving(
            0, lambda x, u: dd(u, x, 1) - 4 * dd(u, x, 0), lambda x: np.sin(PI * x), walls, at_rest
        )
    elif name == "allen_cahn":  # Allen_Cahn.py, whose ansatz holds the ends at -1
        steps = 40_000
        domain = shapes.GeometryXTime(shapes.Interval(-1, 1), shapes.TimeDomain(0, 1))
        data = dde.data.TimePDE(
            domain,
            lambda x, u: d(u, x, 1) - 1e-4 * dd(u, x, 0) - 5 * (u - u**3),
            [],
            8000,
            400,
            800,
        )

        def transform(p, u):
            return p[:, :1] ** 2 * cos(PI * p[:, :1]) + p[:, 1:] * (1 - p[:, :1] ** 2) * u
    elif name == "poisson":

        def equation(x, u):
            return laplacian(x, u) + 2 * PI**2 * sin(PI * x).prod(1, keepdim=True)

        data = dde.data.PDE(square, equation, walls(square), 2540, 80)
    elif name == "helmholtz":  # Helmholtz_Dirichlet_2d.py
        layers, activation, steps, polish = [150] * 3 + [1], "sin", 5000, False

        def equation(x, u):
            return laplacian(x, u) + (4 * PI) ** 2 * (u + sin(4 * PI * x).prod(1, keepdim=True))

        def transform(p, u):
            return (p * (1 - p)).prod(1, keepdim=True) * u

        data = dde.data.PDE(square, equation, [], 400, 80)
    elif name == "annulus":
        ring = shapes.Disk([0, 0], 2) - shapes.Disk([0, 0], 1)
        data = dde.data.PDE(ring, lambda x, u: laplacian(x, u), walls(ring, annulus), 2540, 80)
    elif name == "l_shape":  # Poisson_Lshape.py
        layers, steps = [50] * 4 + [1], 50_000
        room = shapes.Polygon([[0, 0], [1, 0], [1, 1], [-1, 1], [-1, -1], [0, -1]])
        data = dde.data.PDE(room, lambda x, u: laplacian(x, u), walls(room, corner), 1200, 120)
    else:  # the cavity, as in Kovasznay_flow.py
        layers, steps = [50] * 4 + [3], 30_000

        def equation(x, w):
            def momentum(of):
                carried = w[:, :1] * d(w, x, 0, of) + w[:, 1:2] * d(w, x, 1, of)
                return carried + d(w, x, of, 2) - 0.01 * laplacian(x, w, of)

            return [momentum(0), momentum(1), d(w, x, 0, 0) + d(w, x, 1, 1)]

        lid = walls(square, lambda x, y: 4 * x * (1 - x) * np.isclose(y, 1))
        gauge = dde.icbc.PointSetBC(np.zeros((1, 2)), np.zeros((1, 1)), component=2)
        data = dde.data.PDE(square, equation, [lid, walls(square, of=1), gauge], 2601, 400)

    network = dde.nn.FNN([2, *layers], activation, "Glorot normal")
    if transform:
        network.apply_output_transform(transform)
    model = dde.Model(data, network)
    model.compile("adam", lr=1e-3, external_trainable_variables=unknown)
    model.train(iterations=steps)
    if polish:
        model.compile("L-BFGS", external_trainable_variables=unknown)
        model.train()
    seconds = time.perf_counter() - start
    if unknown:
        return {"s": seconds, "error": abs(float(torch.exp(unknown[0])) * PI / 0.01 - 1)}
    at, values = REFERENCES[name]()
    predicted = model.predict(np.column_stack([at["x"], at.get("t", at.get("y"))]))
    return {"s": seconds, "error": relative_l2(predicted.T[: len(values)], values)}
