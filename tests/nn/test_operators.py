import direct_kno
import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from problems import diffusion, relative
from scipy.special import ndtr

from emulax.data.fields import Grid, Points
from emulax.nn import operators
from emulax.nn.activations import gelu
from emulax.nn.operators.spectrum import Spectrum, complex_product

RNG = np.random.default_rng(0)
run = eqx.filter_jit(lambda model, x, domain: model(x, domain))


def noise(*shape):
    return RNG.normal(size=shape).astype(np.float32)


def test_gelu_and_its_slope():
    x = np.linspace(-9, 9, 3001)
    with jax.enable_x64(True):
        assert_allclose(gelu(x), x * ndtr(x), atol=3.5e-4)
        differences = (gelu(x + 1e-6) - gelu(x - 1e-6)) / 2e-6
        assert_allclose(jax.vmap(jax.grad(gelu))(x), differences, atol=1e-4)


@pytest.mark.parametrize("shape", [(17,), (12, 7), (9, 5, 11)])
def test_the_spectral_layer_is_a_truncated_fft(shape):
    grid, space = Grid.even(shape, True), tuple(range(len(shape)))
    spectrum = Spectrum.of(grid, 5, 0.0)
    h, weights = noise(*shape, 2, 3), noise(spectrum.size, 3, 6)

    @jax.jit
    def layer(h):
        transform = spectrum.on(grid)
        return transform.inverse(complex_product(transform.forward(h.reshape(-1, 3), 2), weights))

    kept, modes = np.ix_(*spectrum.frequencies), np.fft.rfftn(h, axes=space[::-1])
    mixed, matrices = np.zeros_like(modes), weights[..., :3] + 1j * weights[..., 3:]
    mixed[kept] = modes[kept] @ matrices.reshape(*map(len, spectrum.frequencies), 3, 3)
    expected = np.fft.irfftn(mixed, shape[::-1], axes=space[::-1])
    assert_allclose(layer(h).reshape(h.shape), expected, atol=2e-5)


def test_padding_is_a_share_of_the_domain():
    grid = Grid.even([16])
    h = noise(16, 1) * (np.arange(16) % 15 > 0)[:, None]
    modes = Spectrum.of(grid, 8, 0.25).on(grid).forward(h, 1)[:, :, 0, 0]
    assert_allclose(modes[:, 0] + 1j * modes[:, 1], np.fft.rfft(h[:, 0], 20)[:5] / 20, atol=1e-6)


@pytest.mark.parametrize(
    ("shape", "kernel"), [((13,), "nonstationary"), ((7, 5), "gibbs"), ((5, 3, 4), "spectral")]
)
def test_kno_equals_the_direct_version(shape, kernel):
    grid, x = Grid.even(shape, [True, False, False][: len(shape)]), noise(2, *shape, 2)
    model = operators.KNO(2, 3, grid, width=4, depth=2, kernel=kernel, seed=0)
    assert relative(run(model, x, grid), eqx.filter_jit(direct_kno.on_grid)(model, x, grid)) < 1e-3


@pytest.mark.parametrize("kernel", ["gaussian", "anisotropic", "nonstationary"])
def test_mesh_kno_equals_the_direct_version(kernel):
    mesh, x = Points(RNG.random((60, 2))).weighted(), noise(2, 60, 1)
    model = operators.MeshKNO(1, 2, RNG.random((12, 2)), width=4, depth=2, kernel=kernel, seed=0)
    assert relative(run(model, x, mesh), eqx.filter_jit(direct_kno.on_mesh)(model, x, mesh)) < 2e-3


def test_padding_and_query_points_change_nothing_on_a_mesh():
    mesh, x = Points(RNG.random((60, 2))).weighted(), noise(2, 63, 1)
    model = operators.MeshKNO(1, 1, RNG.random((12, 2)), width=4, depth=1, seed=0)
    points = np.vstack([mesh.points, [[0.5, 0.5], [0.1, 0.9], [np.nan, np.nan]]])
    padded = Points(np.stack([points] * 2), np.stack([np.append(mesh.weights, np.zeros(3))] * 2))
    assert_allclose(run(model, x, padded)[:, :60], run(model, x[:, :60], mesh), atol=1e-4)


@pytest.mark.parametrize("kind", [operators.FNO, operators.AFNO, operators.KNO])
def test_the_same_function_at_another_resolution(kind):
    model = kind(1, 1, Grid.even([64], True), width=8, depth=2, seed=0)
    coarse, fine = (
        run(model, diffusion(3, n)[0][..., None], Grid.even([n], True)) for n in (64, 128)
    )
    assert relative(fine[:, ::2], coarse) < 0.02


@pytest.mark.parametrize("kind", [operators.UNet, operators.DenseED, operators.AFNO])
@pytest.mark.parametrize("shape", [(13,), (11, 6), (5, 7, 3)])
def test_odd_sizes_and_runs_apart(kind, shape):
    grid, x = Grid.even(shape), noise(2, *shape, 2)
    model = kind(2, 3, grid, width=4, depth=1, seed=0)
    y, changed = (
        run(model, x, grid),
        run(model, x * np.float32([1, 2]).reshape(2, *[1] * (x.ndim - 1)), grid),
    )
    assert y.shape == (2, *shape, 3)
    assert_allclose(changed[0], y[0], atol=1e-6)
    assert not jnp.allclose(changed[1], y[1])
