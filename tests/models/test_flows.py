import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jax.test_util import check_grads
from numpy.testing import assert_allclose

from emulax import nn
from emulax.models import flow
from emulax.models.flow import Affine, Flow, Spline

SPLINE, TINY, KEY = Spline(4, 3.0), {"width": 6, "depth": 1}, jax.random.key(0)


def bijections(size):
    def transformer(inputs, changed, ordered):
        return nn.Transformer(inputs, 2 * changed, 4, 1, heads=2, ordered=ordered, seed=0)

    mask, axes = flow.alternating(size, 1), np.linalg.qr(np.tri(size))[0]
    return {
        "spline coupling": lambda: flow.Coupling(mask, SPLINE, 1, **TINY),
        "affine coupling": lambda: flow.Coupling(np.arange(size) < 2, Affine(), 1, **TINY),
        "spline autoregressive": lambda: flow.Autoregressive(size, SPLINE, 1, **TINY),
        "affine autoregressive": lambda: flow.Autoregressive(size, Affine(), 1, **TINY),
        "attending coupling": lambda: flow.Coupling(
            mask, Affine(), 1, network=transformer(size + 1 - mask.sum(), mask.sum(), 0)
        ),
        "attending autoregressive": lambda: flow.Autoregressive(
            size, Affine(), 1, network=transformer(size + 1, size, size)
        ),
        "linear": lambda: flow.LULinear(size, 1),
        "permutation": lambda: flow.Permutation(np.roll(range(size), 1)),
        "whitening": lambda: flow.Whitening(axes, np.linspace(0.7, 1.2, size)),
    }


def funnels(size):
    own_decoder = Flow([flow.Coupling([True], SPLINE, size, **TINY)])
    return {
        "slice": lambda: flow.slice_funnel(size, size - 1, 1, decoder=own_decoder),
        "mlp": lambda: flow.mlp_funnel(size, size - 1, 1, **TINY),
        "coupling": lambda: flow.coupling_funnel(size, 1, SPLINE, 1, **TINY),
        "autoregressive": lambda: flow.autoregressive_funnel(size, size - 1, Affine(), 1, **TINY),
    }


def shaken(module, seed, by=0.2):
    rng = np.random.default_rng(seed)
    if isinstance(module, flow.Whitening):
        return module
    return jax.tree.map(lambda leaf: leaf + by * rng.normal(size=leaf.shape), module)


@pytest.fixture(autouse=True)
def float64():
    with jax.enable_x64(True):
        yield


@jax.jit
def there_and_back(layer, y, x):
    z, log_det = layer.inverse(y, x)
    slopes = jax.vmap(jax.jacfwd(lambda y, x: layer.inverse(y[None], x[None])[0][0]))(y, x)
    return log_det, slopes, *layer.forward(z, x)


@pytest.mark.parametrize(
    ("name", "size"),
    [*((name, 3) for name in bijections(3)), ("spline coupling", 1), ("spline autoregressive", 1)],
)
@settings(max_examples=10)
@given(seed=st.integers(0, 10**6))
def test_round_trips_log_determinants_and_structure(name, size, seed):
    with jax.enable_x64(True):
        layer, rng = shaken(bijections(size)[name](), seed, 0.5), np.random.default_rng(seed)
        y, x = rng.normal(0, 2, (8, size)), rng.normal(size=(8, 1))
        log_det, slopes, back, again = map(np.asarray, there_and_back(layer, y, x))
    assert_allclose(back, y, rtol=1e-6, atol=1e-6)
    assert_allclose(again, log_det, atol=1e-6)
    assert_allclose(np.linalg.slogdet(slopes)[1], log_det, atol=1e-8)
    if "autoregressive" in name:
        assert not np.triu(slopes, 1).any() and (size == 1 or slopes[:, -1, :-1].any(axis=0).all())


@pytest.mark.parametrize(
    ("name", "size"),
    [
        *((name, 2) for name in bijections(2) | funnels(2)),
        *((name, 3) for name in ("spline coupling", "spline autoregressive", *funnels(3))),
    ],
)
def test_densities_integrate_to_one_and_are_those_of_the_samples(name, size):
    model = Flow([shaken((bijections(size) | funnels(size))[name](), 1, 0.15)])
    x, steps = (
        np.array([0.5]) if model.conditions else None,
        np.linspace(-3.3, 3.3, 200 if size == 2 else 64),
    )
    places = np.stack(np.meshgrid(*[steps] * size), -1).reshape(-1, size)
    points, volumes = np.sinh(places), np.prod(np.cosh(places) * (steps[1] - steps[0]), axis=1)

    @jax.jit
    def found(model, points):
        y, log = model.sample_and_log_prob(20_000, x, key=KEY)
        return jnp.exp(model.log_prob(points, x)), y, log, model.log_prob(y, x)

    density, y, log, again = map(np.asarray, found(model, points))
    assert model.exact and density @ volumes == pytest.approx(1, abs=3e-3)
    assert_allclose(log, again, atol=1e-7)
    for statistic in (np.tanh, np.cos):
        assert_allclose(statistic(y).mean(axis=0), density * volumes @ statistic(points), atol=0.02)


@pytest.mark.parametrize(
    "widen", [flow.augment(1, 2, **TINY), flow.generative_funnel(1, 2, Affine(), **TINY)]
)
def test_bounds_lie_below_the_density_that_quadrature_gives(widen):
    widen, inner = shaken(widen, 0), Flow([shaken(flow.Autoregressive(2, SPLINE, **TINY), 1)])
    model, added = Flow([widen, *inner.layers]), np.linspace(-9, 9, 4001)[:, None]

    @jax.jit
    def both(y):
        z, log_det = widen.bijection.inverse(jnp.full_like(added, y), added)
        joint = jnp.exp(inner.log_prob(jnp.hstack([z, added])) + log_det)
        return jnp.trapezoid(joint, added[:, 0]), model.log_prob(jnp.full((40_000, 1), y), key=KEY)

    for y in (-1.0, 0.5):
        exact, bounds = map(np.asarray, both(y))
        assert not model.exact and bounds.mean() < np.log(exact) - 0.005
        assert np.exp(bounds).mean() == pytest.approx(exact, rel=0.03)
    z = np.array([[0.3, -1.0]])
    y, term = widen.forward(z, np.zeros((1, 0)))
    assert_allclose(
        widen.bijection.inverse(y, z[:, 1:])[1] - widen.encoder.log_prob(z[:, 1:], y), term
    )


@pytest.mark.parametrize("direction", [SPLINE.to_latent, SPLINE.to_data])
def test_the_splines_own_gradient_matches_finite_differences(direction):
    rng = np.random.default_rng(0)
    check_grads(
        jax.jit(direction), (rng.normal(size=(11, 30)), rng.normal(0, 2, 30)), order=1, eps=1e-6
    )


@pytest.mark.parametrize("direction", [SPLINE.to_latent, SPLINE.to_data, Affine().to_latent])
def test_values_and_gradients_are_finite_on_knots_on_the_bounds_and_far_beyond(direction):
    y = np.array([-1e15, -3.0001, -3, -1.5, 0, 1.5, 2.9999998, 3, 1e15], np.float32)
    both = jax.jit(jax.value_and_grad(lambda *given: sum(map(jnp.sum, direction(*given))), (0, 1)))
    for scale in (0, 1, 30, 1e4):
        own = scale * np.random.default_rng(0).standard_normal((11, len(y)), np.float32)
        value, slopes = both(own, y)
        assert value.dtype == np.float32 and all(np.isfinite(a).all() for a in (value, *slopes))
        if scale == 0:
            assert_allclose(slopes[1], 1, atol=1e-4)


class Logistic(flow.AbstractDistribution):
    def log_prob(self, y, x=None, *, key=None):
        return jax.scipy.stats.logistic.logpdf(y).sum(axis=1)

    def sample_and_log_prob(self, count, x=None, *, key):
        z = jax.random.logistic(key, (count, self.size))
        return z, self.log_prob(z)


def test_a_base_and_a_network_of_ones_own():
    def network(x):
        return jnp.hstack([3 * x, 0 * x])

    model = Flow([flow.Coupling([True], Affine(), 1, network=network)], Logistic(size=1))
    z, log = model.inverse_and_log_prob(np.array([[7.0]]), np.array([2.0]))
    assert_allclose([z[0, 0], log[0]], [1, -1 - 2 * np.log1p(np.exp(-1))])
    assert model.sample(9000, np.array([2.0]), key=KEY).std() == pytest.approx(np.pi / 3**0.5, 0.05)


def chain():
    return Flow([flow.Permutation([1, 0]), flow.Autoregressive(2, Affine(), 3, **TINY)])


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (
            lambda: Flow([flow.slice_funnel(3, 2), flow.LULinear(3)]),
            r"Layer 1 \(LULinear\) takes 3 d",
        ),
        (lambda: Flow([flow.LULinear(3)], flow.Normal(2)), "The base"),
        (lambda: Flow([flow.LULinear(2, 1), flow.LULinear(2, 2)]), "Layer 0 .* takes 1 conditions"),
        (
            lambda: chain().log_prob(np.ones((5, 2))),
            r"Layer 1 \(Autoregressive\) needs a condition",
        ),
        (lambda: chain().sample(5, np.ones((4, 3)), key=KEY), r"Layer 1 .* got \(4, 3\)"),
        (lambda: chain().log_prob(np.ones((5, 3)), np.ones(3)), "Layer 0 .* rows of 2"),
        (lambda: Flow([flow.augment(1, 2)]).log_prob(np.ones((5, 1))), "Layer 0 .* needs a key"),
        (
            lambda: Flow([flow.slice_funnel(2, 1)]).forward(np.ones((5, 1))),
            "Layer 0 .* needs a key",
        ),
        (lambda: flow.slice_funnel(3, 3), "cannot join"),
        (lambda: flow.Coupling([0, 1], SPLINE, network=nn.MLP(1, 2, seed=0)), "rows of 11"),
        (
            lambda: flow.Autoregressive(2, Affine(), network=nn.MLP(2, 4, seed=0)),
            "later dimensions",
        ),
    ],
)
def test_misfits_are_named(attempt, message):
    with pytest.raises(ValueError, match=message):
        attempt()
