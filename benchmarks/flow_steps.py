"""Spline flows at equal architecture: an Adam step, log_prob, and autoregressive sampling.

Five layers, each with 8 bins and two hidden layers of 64 ReLUs, in float32. Every contender is
compiled where its library allows, and `first s` is all that its first calls took.
"""

import sys
import time

import numpy as np
from harness import measure, serve, timed

LAYERS, BINS, WIDTH, BOUND = 5, 8, 64, 4.0
BATCH, ROWS, DRAWS, STEPS = 256, 4096, 1024, 20


def data(size):
    return np.random.default_rng(0).normal(size=(ROWS, size)).astype(np.float32)


def figures(kind, steps, log_prob, sample):
    """`steps` takes STEPS of them."""
    jobs = {"step ms": steps, "log_prob ms": log_prob}
    jobs |= {"sample ms": sample} if kind == "autoregressive" else {}
    found = {"first s": 0.0}
    for name, job in jobs.items():
        found["first s"] += timed(job)[1]
        times, end = [], time.perf_counter() + 1
        while not times or time.perf_counter() < end:
            times.append(timed(job)[1])
        found[name] = 1e3 * np.median(times) / (STEPS if job is steps else 1)
    return found


def jax_figures(kind, size, model, log_prob, sample):
    """The peers take their steps in one scan, which spares them Python's overhead."""
    import equinox as eqx
    import jax
    import optax

    y, optimizer = jax.numpy.asarray(data(size)), optax.adam(1e-3)
    weights, rest = eqx.partition(model, eqx.is_inexact_array)
    state = optimizer.init(weights)

    def step(carry, batch):
        slope = jax.grad(lambda own: -log_prob(eqx.combine(own, rest), batch).mean())(carry[0])
        change, state = optimizer.update(slope, carry[1])
        return (optax.apply_updates(carry[0], change), state), None

    batches = y[np.arange(STEPS * BATCH).reshape(STEPS, BATCH) % ROWS]
    steps = jax.jit(lambda *carry, batches: jax.lax.scan(step, carry, batches))
    density, draw, key = eqx.filter_jit(log_prob), eqx.filter_jit(sample), jax.random.key(0)
    return figures(
        kind,
        lambda: jax.block_until_ready(steps(weights, state, batches=batches)),
        lambda: density(model, y).block_until_ready(),
        lambda: draw(model, key).block_until_ready(),
    )


def emulax_flow(kind, size):
    import jax

    from emulax import nn
    from emulax.models import flow

    layers, spline = [], flow.Spline(BINS, BOUND)
    for turn in range(LAYERS):
        own = {"width": WIDTH, "depth": 2, "seed": turn, "activation": jax.nn.relu}
        if kind == "coupling":
            network = nn.MLP(size // 2, size // 2 * spline.size, **own)
            layers.append(flow.Coupling(flow.alternating(size, turn), spline, network=network))
        else:
            layers.append(
                flow.Autoregressive(size, spline, network=nn.MADE(size, spline.size, **own))
            )
            layers.append(flow.Permutation(range(size)[::-1]))
    model = flow.Flow(layers)
    return jax_figures(kind, size, model, flow.Flow.log_prob, lambda m, k: m.sample(DRAWS, key=k))


def flowjax_flow(kind, size):
    import jax
    from flowjax import bijections, distributions, flows

    build = flows.coupling_flow if kind == "coupling" else flows.masked_autoregressive_flow
    model = build(
        jax.random.key(0),
        base_dist=distributions.StandardNormal((size,)),
        transformer=bijections.RationalQuadraticSpline(knots=BINS - 1, interval=BOUND),
        flow_layers=LAYERS,
        nn_width=WIDTH,
        nn_depth=2,
    )
    return jax_figures(
        kind, size, model, lambda m, y: m.log_prob(y), lambda m, k: m.sample(k, (DRAWS,))
    )


def surjectors_flow(kind, size):
    import distrax
    import haiku as hk
    import jax
    import surjectors
    from surjectors.nn import MADE, make_mlp

    each = 3 * BINS + 1

    def spline(parameters):
        return distrax.RationalQuadraticSpline(parameters, -BOUND, BOUND)

    def build():
        layers = []
        for turn in range(LAYERS):
            if kind == "coupling":
                network = hk.Sequential(
                    [make_mlp([WIDTH, WIDTH, size * each], jax.nn.relu), hk.Reshape((size, each))]
                )
                layers.append(
                    surjectors.MaskedCoupling(np.arange(size) % 2 == turn % 2, network, spline)
                )
            else:
                layers.append(
                    surjectors.MaskedAutoregressive(MADE(size, [WIDTH] * 2, each), spline)
                )
                layers.append(surjectors.Permutation(jax.numpy.arange(size)[::-1], 1))
        base = distrax.Independent(distrax.Normal(np.zeros(size, "f"), np.ones(size, "f")), 1)
        return surjectors.TransformedDistribution(base, surjectors.Chain(layers))

    density = hk.transform(lambda y: build().log_prob(y))
    draw = hk.transform(lambda: build().sample(sample_shape=(DRAWS,)))
    weights = density.init(jax.random.key(0), data(size)[:2])
    # Its sampler is unrolled over the dimensions, and at 64 takes too long to compile.
    kind_timed = kind if size <= 8 else "coupling"
    return jax_figures(
        kind_timed, size, weights, lambda w, y: density.apply(w, None, y), draw.apply
    )


def zuko_flow(kind, size):
    import torch
    import zuko

    options = {"transforms": LAYERS, "hidden_features": [WIDTH] * 2}
    if kind == "coupling":
        spline = {"univariate": zuko.transforms.MonotonicRQSTransform}
        model = zuko.flows.NICE(size, shapes=[(BINS,), (BINS,), (BINS - 1,)], **spline, **options)
    else:
        model = zuko.flows.NSF(size, bins=BINS, **options)
    y, optimizer = torch.tensor(data(size)), torch.optim.Adam(model.parameters(), fused=True)

    def steps():
        for _ in range(STEPS):
            optimizer.zero_grad()
            (-model().log_prob(y[:BATCH]).mean()).backward()
            optimizer.step()

    log_prob = torch.no_grad()(lambda: model().log_prob(y))
    return figures(kind, steps, log_prob, lambda: model().sample((DRAWS,)))


if __name__ == "__main__":
    serve(emulax_flow, flowjax_flow, surjectors_flow, zuko_flow)
    for kind in sys.argv[1:] or ("coupling", "autoregressive"):
        for size in (8, 64):
            print(kind, size)
            ours = measure(emulax_flow, kind, size, repeats=1)
            peers = [
                measure(each, kind, size, repeats=1, timeout=300)
                for each in (flowjax_flow, surjectors_flow, zuko_flow)
            ]
            best = {key: min(p.get(key, np.inf) for p in peers if p) for key in ours if "ms" in key}
            print(
                "  fastest peer / emulax:",
                *(f"{k[:-3]} {v / ours[k]:.1f}x" for k, v in best.items()),
            )
